"""The built languages: verdicts beside published labels, `auto`'s picks, and speed beside a plain loop."""

import gzip
import json
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from common import CODEPICK, machine, parser, timed

import codepick
from codepick.sandbox import Command, Limits, Sandbox, run_command
from codepick.settings import Settings

MULTIPLE = [f"multiple-{name}-codex" for name in ("js", "java", "cpp")]
PACK = [f"humanevalpack-{name}" for name in ("js", "java", "cpp", "go", "rust")]
CONTESTS = "xcodeeval-7lang-gpt35"
ADDED = """
ruby = { file = "main.rb", run = "ruby main.rb" }
php = { file = "main.php", run = "php main.php", readable = ["/etc/php"] }
csharp = { file = "main.cs", build = "mcs -r:System.Numerics main.cs", run = "mono main.exe", readable = ["/etc/mono"] }
"""
# As MultiPL-E's own scripts build and run a sample.
PLAIN = {
    "cpp": ("main.cpp", "g++ -std=c++17 main.cpp -o main && timeout 3 ./main"),
    "java": (
        "Problem.java",
        "javac -cp $JAR Problem.java && timeout 3 java -ea -cp .:$JAR Problem",
    ),
}


def read(given, name):
    with gzip.open(given.data / "pools" / f"{name}.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines][:: given.every]


def graded(problems, tests_of):
    """Each problem with its verdicts on those tests, or with why it has none."""
    pool = [
        problem | {"reference": {"tests": tests_of(problem)}, "examples": []}
        for problem in problems
    ]
    return zip(problems, codepick.check_pool(pool), strict=True)


def plainly(problem, at):
    file, command = PLAIN[problem["language"]]
    with tempfile.TemporaryDirectory() as folder, closing(Sandbox(Settings())) as sandbox:
        parts = problem["prompt"], problem["candidates"][at], "\n", *problem["reference"]["tests"]
        Path(folder, file).write_text("".join(parts))
        shell = ["/bin/sh", "-c", f"JAR=/usr/share/java/javatuples.jar; {command}"]
        return run_command(sandbox, Command(shell, folder, Limits(60))).failure is None


def labels(given, name):
    agreed = total = refuted = 0
    for problem, found in graded(read(given, name), lambda p: p["reference"]["tests"]):
        total += len(marks := problem["reference"]["labels"])
        if isinstance(found, codepick.Failure):
            print(f"  {problem['id']}: {found.error}")
            continue
        for at, (label, verdict) in enumerate(zip(marks, found.verdicts, strict=True)):
            agreed += label == verdict.passed
            if label != verdict.passed and name in MULTIPLE[1:] and plainly(problem, at) != label:
                refuted += 1
            elif label != verdict.passed:
                print(
                    f"  {problem['id']} #{at}: labelled {label}, {verdict.status}: {verdict.message!r:.200}"
                )
    print(
        f"{name}: {agreed} of {total} labels ({agreed / total:.2%}); the plain tools contradict {refuted} more labels"
    )


def contests(given):
    """Its hidden tests are absent. A program that is labelled right must pass the examples, though."""
    right, passed = Counter(), Counter()
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as added:
        print(ADDED, file=added, flush=True)
        os.environ["CODEPICK_LANGUAGES"] = added.name
        problems = []
        for problem in read(given, CONTESTS):
            marked = zip(problem["candidates"], problem["reference"]["labels"], strict=True)
            if kept := [candidate for candidate, label in marked if label]:
                problems.append(problem | {"candidates": kept})
        for problem, found in graded(problems, lambda p: p["examples"]):
            assert not isinstance(found, codepick.Failure), found
            for verdict in found.verdicts:
                right[problem["language"]] += 1
                passed[problem["language"]] += verdict.passed
                if not verdict.passed:
                    print(f"  {problem['id']}: {verdict.feedback!r:.200}")
    print(f"{CONTESTS}: {passed.total()} of {right.total()} right programs pass their examples")
    print("  " + ", ".join(f"{name} {passed[name]} of {right[name]}" for name in right))


def show_picks(name, problems):
    found = codepick.evaluate(problems, ["auto"])
    figures = ", ".join(
        f"{method} {100 * of['pass@1']:.1f}" for method, of in found.methods.items()
    )
    low, high = found.gain_intervals["auto"]["pass@1"]
    error = found.confidence["auto"]["calibration_error"]
    print(
        f"{name}: {figures}; gain {100 * low:+.1f} to {100 * high:+.1f}; "
        f"calibration error {error:.3f}; {len(found.errors)} errors",
        flush=True,
    )


def picks(given, name):
    show_picks(name, [problem | {"examples": []} for problem in read(given, name)])


def contest_picks(given, language):
    show_picks(language, [p for p in read(given, CONTESTS) if p["language"] == language])


def speed(given, name):
    problems = [p | {"reference": {"tests": p["reference"]["tests"]}} for p in read(given, name)]
    programs = [(problem, at) for problem in problems for at in range(len(problem["candidates"]))]
    start = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        list(threads.map(plainly, *zip(*programs, strict=True)))
    plain = time.perf_counter() - start
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as pool:
        print(*map(json.dumps, problems), sep="\n", file=pool, flush=True)
        ours = timed([*CODEPICK, "check", pool.name, "--json"]).seconds
    print(
        f"{name}, {len(programs)} samples: {plain:.0f} s plainly, {ours:.1f} s here, {plain / ours:.1f} times as fast"
    )


def main():
    flags = parser(__doc__)
    flags.add_argument("part", choices=["labels", "contests", "picks", "contest-picks", "speed"])
    flags.add_argument("pools", nargs="*", help="or languages; by default, all the part is for")
    flags.add_argument("--every", type=int, default=1, help="take only every Nth problem")
    given = flags.parse_args()
    print(machine())
    if given.part == "contests":
        contests(given)
    parts = {
        "labels": (labels, PACK + MULTIPLE),
        "picks": (picks, MULTIPLE),
        "contest-picks": (contest_picks, ["cpp", "c", "go", "rust"]),
        "speed": (speed, MULTIPLE[1:]),
    }
    if given.part in parts:
        measure, usual = parts[given.part]
        for name in given.pools or usual:
            measure(given, name)


if __name__ == "__main__":
    main()
