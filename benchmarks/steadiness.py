"""Whether verdicts and picks hold under misbehaving candidates, under load, and from run to run."""

import gzip
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from common import CODEPICK, machine, parser, timed

MISBEHAVING = Path(__file__).resolve().parent.parent / "tests" / "misbehaving.py"
FLAGS = ("--json", "--timeout", "0.1")


def crowd(_, problems):
    count = problems or 200
    with tempfile.TemporaryDirectory() as scratch:
        run = timed([sys.executable, MISBEHAVING, count, 0.05], TMPDIR=scratch)
        left = run.json() | {"files after exit": len(os.listdir(scratch))}
    print(f"{50 * count:,} misbehaving among {10 * count:,} honest, {run.seconds:.0f} s: {left}")
    return not any(left.values())


@contextmanager
def busy_processes(count):
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(process.kill)
        yield


def load(pool, _):
    quiet = timed([*CODEPICK, "check", pool, *FLAGS])
    with busy_processes(4):
        loaded = timed([*CODEPICK, "check", pool, *FLAGS])
    statuses = [
        [verdict["status"] for line in run.json_lines() for verdict in line["verdicts"]]
        for run in (quiet, loaded)
    ]
    same, total = sum(a == b for a, b in zip(*statuses, strict=True)), len(statuses[0])
    print(
        f"{same:,} of {total:,} verdicts ({same / total:.3%}) are the same beside four busy "
        f"processes; {quiet.seconds:.0f} s quiet, {loaded.seconds:.0f} s loaded"
    )
    return same >= 0.999 * total


def picks(pool, _):
    runs = [timed([*CODEPICK, "rank", pool, "--method", "codet", *FLAGS]) for _ in range(2)]
    pairs = list(zip(*(run.json_lines() for run in runs), strict=True))
    same, scores = (sum(a[key] == b[key] for a, b in pairs) for key in ("best", "scores"))
    print(f"of {len(pairs)} problems, two runs give {same} the same pick, {scores} the same scores")
    return same == len(pairs)


def interrupt(pool, _):
    """codepick waits for its workers, and each of them removes its folder last."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [*CODEPICK, "rank", pool, "--method", "codet", "--json", "--no-cache"]
        with subprocess.Popen(
            command,
            env=os.environ | {"TMPDIR": scratch},
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            json.loads(process.stdout.readline())
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.communicate()
        seconds, left = time.perf_counter() - start, os.listdir(scratch)
    print(f"Ctrl-C ends it in {seconds:.2f} s, with status {process.returncode}; left: {left}")
    return seconds < 2 and process.returncode == 130 and not left


PARTS = {part.__name__: part for part in (crowd, load, picks, interrupt)}


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options.add_argument("--problems", type=int, help="only so many, for a trial")
    given = options.parse_args()
    print(machine())
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as pool:
        if given.parts != ["crowd"]:
            with gzip.open(given.data / "pools" / "humaneval-codegen16b.jsonl.gz") as lines:
                pool.writelines(islice(lines, given.problems))
            pool.flush()
        missed = [name for name in given.parts if not PARTS[name](pool.name, given.problems)]
    sys.exit(f"missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
