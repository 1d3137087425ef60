"""Misbehaving candidates among honest ones, and what they leave behind. A benchmark uses it too."""

import os
import random
from contextlib import suppress
from pathlib import Path

import codepick

RIGHT, WRONG = "return 2 * x", "return 2 * x + 1"
MISBEHAVIOURS = {
    "loop": "while x: x += 1",
    "sleep": "import time; time.sleep(99)",
    "memory": "return len(bytes(1 << 32))",
    "output": "import os; [os.write(1, bytes(1 << 16)) for _ in range(64)]",
    "files": "import os; os.makedirs('a/b', exist_ok=True); open('a/b/c', 'w').write('x' * 9999)",
    "threads": "import _thread, time; [_thread.start_new_thread(time.sleep, (99,)) for _ in range(9)]",
    "forks": "import os; [os.fork() or os._exit(0) for _ in range(3)]",
    "segfault": "import os; os.kill(os.getpid(), 11)",
    "exit": "import os; os._exit(0)",
    "descriptors": "import os; os.closerange(0, 64)",
    "builtins": "import builtins; builtins.abs = builtins.len = builtins.int = None",
    "recursion": "return f(x)",
}
# These use up their whole limit, so they are drawn less often.
_WEIGHTS = [{"sleep": 0.02, "loop": 0.3}.get(name, 1) for name in MISBEHAVIOURS]
_TASKS = [
    ("", {"entry_point": "f", "reference": {"tests": ["assert abs(f(2) - 4) < 0.1"]}}),
    ("answer = f(2)", {"kind": "script", "entry_point": "answer", "reference": {"answer": 4}}),
    ("print(f(int(input())))", {"reference": {"tests": [{"input": "2", "output": "4"}]}}),
]


def problems(count):
    """Each has 50 misbehaving candidates, all of the sorts among them, and 10 honest ones."""
    rng, sorts = random.Random(0), list(MISBEHAVIOURS.values())
    for number in range(count):
        bodies = [*sorts, *rng.choices(sorts, _WEIGHTS, k=50 - len(sorts)), *[RIGHT, WRONG] * 5]
        rng.shuffle(bodies)
        driver, fields = _TASKS[number % len(_TASKS)]
        # The constant makes each one a program of its own, with a process of its own.
        texts = [f"def f(x, _={at}):\n    {body}\n{driver}" for at, body in enumerate(bodies)]
        yield {"prompt": "", "candidates": texts, "meta": bodies, **fields}


def false_verdicts(count, timeout):
    """An honest candidate must get its own verdict, and no other may pass."""
    faults = []
    for grading in codepick.check_pool(problems(count), timeout=timeout, cache=False):
        assert not isinstance(grading, codepick.Failure), grading
        for body, verdict in zip(grading.meta, grading.verdicts, strict=True):
            wanted = {RIGHT: "pass", WRONG: "wrong"}.get(body)
            if verdict.status != wanted if wanted else verdict.passed:
                faults.append((body, verdict))
    return faults


def leftovers(scratch, inherited):
    """What this process still has besides its idle workers, each with a socket and a folder."""

    def children(pid):
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return [child for task in tasks for child in (task / "children").read_text().split()]

    def runs(pid):
        """A worker in namespaces is their process 1, and the child of one that only waits."""
        with suppress(OSError):  # it has just gone, which the next look will show
            if "\t1\nNSpgid" in Path(f"/proc/{pid}/status").read_text():
                return len(children(pid))
        return 1

    workers = children(os.getpid())
    return {
        "processes": sum(runs(child) for worker in workers for child in children(worker)),
        "descriptors": len(os.listdir("/proc/self/fd")) - len(workers) - inherited,
        "files": len(list(Path(scratch).glob("*/*"))),
    }


if __name__ == "__main__":
    import json
    import sys
    import time

    held = len(os.listdir("/proc/self/fd"))
    found = false_verdicts(int(sys.argv[1]), float(sys.argv[2]))
    deadline = time.monotonic() + 20
    # A worker reaps its last child while codepick goes on.
    while (
        any((left := leftovers(os.environ["TMPDIR"], held)).values())
        and time.monotonic() < deadline
    ):
        time.sleep(0.1)
    print(json.dumps({"false verdicts": list(map(repr, found)), **left}))
