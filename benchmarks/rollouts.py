"""Rollouts rewarded a second, beside verl's local scorer and the floor.

A row has ten trivial tests and eight rollouts, which are all distinct and right, so every test
runs. The floor is a bare Python that forks once for each function, or for each test of a contest
program, and runs it there. verl's scorer has no sandbox, and gets only the programs written below.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import psutil

GROUP, TESTS = 8, 10
CORES = len(os.sched_getaffinity(0))
STARTER = "class Solution:\n    def total(self, xs):\n        "
PROGRAMS = {
    "functions": "def total(xs):\n    return sum(xs) + 0 * {}",
    "methods of Solution": STARTER + "return sum(xs) + 0 * {}",
    "methods of Solution, with starter code": STARTER + "return sum(xs) + 0 * {}",
    "contest programs": "input()\nprint(sum(map(int, input().split())) + 0 * {})",
    "contest programs that import sys": (
        "import sys\n\ndef main():\n    xs = sys.stdin.read().split()[1:]\n"
        "    print(sum(map(int, xs)) + 0 * {})\n\nmain()"
    ),
}
WHOLE = [work for work in PROGRAMS if work.startswith("contest")]
ROWS = {"codepick": (64, 8), "floor": (128, 16), "verl": (8, 8)}
"""For each scorer, the rows of functions and of contest programs that take it a second or so."""
FLOOR = """
import marshal, os, sys
for text, given in marshal.loads(sys.stdin.buffer.read()):
    code = compile(text, "program", "exec")
    for each in given if type(given[0]) is bytes else [None]:
        if each:
            reader, writer = os.pipe()
            os.write(writer, each), os.close(writer), os.dup2(reader, 0), os.close(reader)
        if not (child := os.fork()):
            exec(code, names := {})
            total = names["Solution"]().total if "Solution" in names else names.get("total")
            sys.stdout.flush() if each else [total(xs) for xs in given]
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
"""


def rollouts(work, rows):
    """Each is a program and the lists that it has to add up."""
    lists = [[[row, test, 7] for test in range(TESTS)] for row in range(rows)]
    return [(PROGRAMS[work].format(n), lists[n // GROUP]) for n in range(rows * GROUP)]


def as_input(xs):
    return f"{len(xs)}\n{' '.join(map(str, xs))}\n"


def in_a_reply(program):
    return f"Here is the program.\n\n```python\n{program}\n```\n"


def codepick_scorer(work):
    from codepick.rewards import HiddenTests

    reward = HiddenTests()
    prompt = "Add up the numbers." + f"\n```python\n{STARTER}\n```" * ("starter" in work)

    def test(xs):
        if work == "functions":
            return f"assert total({xs}) == {sum(xs)}"
        if work not in WHOLE:
            return f"assert Solution().total({xs}) == {sum(xs)}"
        return {"input": as_input(xs), "output": f"{sum(xs)}\n"}

    def score(batch):
        replies = [in_a_reply(program) for program, _ in batch]
        tests = [list(map(test, lists)) for _, lists in batch]
        assert set(reward([prompt] * len(batch), replies, tests=tests)) == {1}

    return score


def floor_scorer(work):
    import marshal

    def score(batch):
        if work in WHOLE:
            batch = [(text, [as_input(xs).encode() for xs in lists]) for text, lists in batch]
        command, pipes = [sys.executable, "-IS", "-c", FLOOR], (-1, subprocess.DEVNULL)
        workers = [subprocess.Popen(command, 0, None, *pipes) for _ in range(CORES)]
        for number, worker in enumerate(workers):
            with worker.stdin:
                worker.stdin.write(marshal.dumps(batch[number::CORES]))
        assert {worker.wait() for worker in workers} == {0}

    return score


def verl_score(work, program, lists):
    if work not in WHOLE:
        tests = {"fn_name": "total", "inputs": list(map(str, lists))}
    else:
        tests = {"inputs": list(map(as_input, lists))}
    tests["outputs"] = [f"{sum(xs)}\n" for xs in lists]
    return sys.modules["prime_code"].compute_score(in_a_reply(program), tests, continuous=True)[0]


def verl_scorer(work):
    """It is loaded without the rest of verl, whose torch would slow each of its forks."""
    folder = os.path.join(
        os.path.dirname(PathFinder.find_spec("verl").origin), "utils/reward_score"
    )
    spec = PathFinder.find_spec("prime_code", [folder])
    spec.loader.exec_module(sys.modules.setdefault("prime_code", module_from_spec(spec)))

    def score(batch):
        with ProcessPoolExecutor(CORES + 1) as pool:
            assert all(pool.map(verl_score, [work] * len(batch), *zip(*batch, strict=True)))

    return score


def cpu_seconds():
    """Of this process and all below it, whether or not they have ended."""
    own = psutil.Process()
    while True:
        try:
            return sum(sum(each.cpu_times()[:4]) for each in [own, *own.children(recursive=True)])
        except psutil.NoSuchProcess:
            continue


def measure(scorer, work):
    """Runs in a process of its own. A trainer's first batch, which starts workers, is not timed."""
    score = globals()[f"{scorer}_scorer"](work)
    score(rollouts(work, 2))
    batch = rollouts(work, ROWS[scorer][work != "functions"])
    cpu, start = cpu_seconds(), time.perf_counter()
    score(batch)
    wall = time.perf_counter() - start
    print(json.dumps([len(batch) / wall, 1000 * (cpu_seconds() - cpu) / len(batch)]))


def main():
    # This imports numpy, which would slow the forks of a scorer that `measure` runs.
    from common import machine

    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--verl", metavar="PYTHON", help="a Python with verl==0.9.1 and psutil")
    arguments.add_argument("--beside", metavar="SRC", help="the src folder of another codepick")
    arguments.add_argument("--rounds", type=int, default=3)
    given = arguments.parse_args()
    sides = {"codepick": (sys.executable, "codepick", {}), "floor": (sys.executable, "floor", {})}
    if given.beside:
        sides[given.beside] = sys.executable, "codepick", {"PYTHONPATH": given.beside}
    if given.verl:
        sides["verl"] = given.verl, "verl", {}
    print(f"{machine()}; the median of {given.rounds} rounds, and their range")
    for work in PROGRAMS:
        found = {name: [] for name in sides}
        for _ in range(given.rounds):
            for name, (python, scorer, variables) in sides.items():
                command = [python, __file__, "measure", scorer, work]
                output = subprocess.check_output(command, env=os.environ | variables)
                found[name].append(json.loads(output))
        print(work)
        for name, rounds in found.items():
            rates, costs = zip(*rounds, strict=True)
            print(
                f"  {name:20}{statistics.median(rates):6.0f} a second ({min(rates):.0f} to "
                f"{max(rates):.0f}), {statistics.median(costs):.2f} ms of CPU each",
                flush=True,
            )


if __name__ == "__main__":
    measure(*sys.argv[2:]) if sys.argv[1:2] == ["measure"] else main()
