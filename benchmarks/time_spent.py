"""Where the CPU time of `eval --method codet` goes, against the floor that no harness can go below.

The floor is one bare fork for each distinct program, plus the programs' own running time. That is
what their processes took, less what as many processes and calls take for an empty function.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter

import psutil
from common import machine, parser
from speed import CODEGEN

import codepick
from codepick.pipeline.engine import Engine, tune_interpreter
from codepick.problem import Task
from codepick.sandbox import Process, worker_pool
from codepick.sandbox.worker import Worker
from codepick.settings import Settings

BARE_FORKS = """
import os
for _ in range(1000):
    os.waitpid(os.fork() or os._exit(0), 0)
"""
tally = Counter()


def watch_children():
    """Counts processes and calls, and reads each worker's CPU time just before it is ended."""
    start, collect, disconnect = Process.__init__, Process._collect, Worker.disconnect

    def starting(process, worker, *given):
        tally[worker.service] += 1
        start(process, worker, *given)

    def collecting(process, *given, **how):
        lines, ending = collect(process, *given, **how)
        tally[f"{process.service} calls"] += len(lines)
        return lines, ending

    def disconnecting(worker):
        if worker.alive:
            times = psutil.Process(worker.pid).cpu_times()
            tally[f"{worker.service} seconds"] += times.children_user + times.children_system
            if worker._order.get("preload"):
                tally["libraries"] += times.user + times.system
        disconnect(worker)

    Process.__init__, Process._collect, Worker.disconnect = starting, collecting, disconnecting


def measured(work):
    def seconds(who):
        return sum(resource.getrusage(who)[:2])

    tally.clear()
    start = time.perf_counter(), seconds(resource.RUSAGE_SELF), seconds(resource.RUSAGE_CHILDREN)
    work()
    worker_pool._workers.close()  # a worker's time, and its children's, is counted once it has ended
    end = time.perf_counter(), seconds(resource.RUSAGE_SELF), seconds(resource.RUSAGE_CHILDREN)
    spans = (after - before for before, after in zip(start, end, strict=True))
    return Counter(tally) + Counter(dict(zip(("wall", "own", "others"), spans, strict=True)))


def empty_programs(calls, count=2000):
    """The seconds that the process of a function which does nothing takes, on so many inputs."""
    programs = [f"def f(xs, n):\n    return {number}" for number in range(count)]
    inputs = [[[1, 2, 3], number] for number in range(calls)]
    found = measured(lambda: codepick.rank("", programs, inputs=inputs, method="vote", cache=False))
    return found["function seconds"] / found["function"]


def main():
    path = parser(__doc__).parse_args().data / CODEGEN
    tune_interpreter()
    watch_children()
    with tempfile.TemporaryDirectory() as cache:
        run = measured(lambda: codepick.evaluate(path, "codet", timeout=0.1, cache_dir=cache))
    child = empty_programs(1)
    call = (empty_programs(41) - child) / 40
    forking = measured(lambda: subprocess.run([sys.executable, "-S", "-c", BARE_FORKS], check=True))
    distinct, engine = 0, Engine(Settings(cache=False))
    for problem in codepick.read_pool(path):
        kind = engine.kind(Task.of(problem))
        distinct += len({kind.extract(candidate.text).key for candidate in problem.candidates})

    forks, passing = distinct * forking["others"] / 1000, run["function calls"] * call
    running = run["function seconds"] - run["function"] * child - passing
    parts = {
        f"floor: {distinct:,} bare forks": forks,
        "floor: the programs' own running, small imports and time-outs": running,
        "importing large libraries, in workers that programs share": run["libraries"],
        f"loading each program and passing values, for {run['function calls']:,} calls": passing,
        f"test code, in {run['tester']:,} testers": run["tester seconds"],
    }
    rest = run["others"] - sum(parts.values())
    parts[f"the rest of starting, confining and ending {run['function']:,} processes"] = rest
    parts["codepick's own process"] = run["own"]
    print(f"{machine()}: {run['wall']:.0f} s, of {sum(parts.values()):.0f} CPU seconds")
    for name, seconds in parts.items():
        print(f"{seconds:6.1f} s  {name}")


if __name__ == "__main__":
    main()
