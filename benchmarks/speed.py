"""Wall time and memory from a cold cache with the sandbox on, beside a peer where there is one.

EvalPlus runs programs unconfined, so it is started inside bubblewrap, with no network and nothing
writable but its own folder. Install evalplus==0.3.1 in a separate environment, and name its Python.
"""

import gzip
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from common import CODEPICK, machine, parser, timed

import codepick

AUTHORS_SECONDS = 505  # CodeT's own code on this pool, on two cores, as published with the pool
CODEGEN = "pools/humaneval-codegen16b.jsonl.gz"


def report(name, run, remark=""):
    print(f"{name:46}{run.seconds:7.1f} s {run.megabytes:6.0f} MB  {remark}", flush=True)


def passes(run):
    return {r["id"]: [v["passed"] for v in r["verdicts"]] for r in run.json_lines()}


def agreement(ours, theirs):
    pairs = [pair for name in theirs for pair in zip(ours[name], theirs[name], strict=True)]
    only_ours, only_theirs = (
        sum(a and not b for a, b in side) for side in (pairs, map(reversed, pairs))
    )
    share = 1 - (only_ours + only_theirs) / len(pairs)
    return f"{share:.2%} agree ({only_ours} pass only here, {only_theirs} only there)"


def read_gzip(path):
    return gzip.decompress(path.read_bytes()).decode()


def codet(given):
    run = timed(
        [*CODEPICK, "eval", given.data / CODEGEN, "-m", "codet", "--timeout", 0.1, "--json"]
    )
    methods = run.json()["methods"]
    figures = [methods["codet"][f"pass@{k}"] for k in (1, 2, 10)] + [
        methods[m]["pass@1"] for m in ("random", "oracle")
    ]
    remark = "pass@1, 2, 10: {:.1%} {:.1%} {:.1%}; random {:.1%}; oracle {:.1%}".format(*figures)
    report("eval codet, --timeout 0.1", run, f"{AUTHORS_SECONDS / run.seconds:.1f}x; {remark}")


def rank(given):
    report("rank, with every default", timed([*CODEPICK, "rank", given.data / CODEGEN, "--json"]))


def verdicts(given):
    run = timed([*CODEPICK, "check", given.data / CODEGEN, "--timeout", 0.1, "--json"])
    expected = json.loads(read_gzip(given.data / "expected/humaneval-codegen16b.verdicts.json.gz"))
    theirs = {name: [word == "pass" for word in words] for name, words in expected.items()}
    report("check, --timeout 0.1", run, agreement(passes(run), theirs))


def vote(given):
    for name in ("spider-gpt4", "svamp-codex"):
        run = timed(
            [*CODEPICK, "eval", given.data / f"pools/{name}.jsonl.gz", "-m", "vote", "--json"]
        )
        report(f"eval vote, {name}", run, f"pass@1 {run.json()['methods']['vote']['pass@1']:.1%}")


def latency(given):
    """One problem of 20 distinct candidates and 20 distinct tests."""
    candidates = [f"def f(xs):\n    return sum(x for x in xs if x > {n})" for n in range(20)]
    tests = [f"assert f([{n}, {n + 5}]) == {2 * n + 5}" for n in range(20)]
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for attempt in range(22):
            os.environ["CODEPICK_CACHE_DIR"] = folder
            start = time.perf_counter()
            codepick.rank("", [f"{text} + 0 * {attempt}" for text in candidates], tests)
            times.append(time.perf_counter() - start)
        pool = Path(folder, "pool.jsonl")
        pool.write_text(json.dumps({"prompt": "", "candidates": candidates, "tests": tests}))
        command = statistics.median(timed([*CODEPICK, "rank", pool]).seconds for _ in range(7))
    print(
        f"{'20 x 20, in a warm process (median of 21)':46}{1000 * statistics.median(times[1:]):7.0f} ms"
    )
    print(f"{'20 x 20, from the command line (median of 7)':46}{command:7.2f} s")


def awkward(given):
    for pool in sorted(Path(__file__).with_name("awkward").glob("*.jsonl")):
        report(pool.stem, timed([*CODEPICK, "rank", pool, "--json"]))


def bleu(given):
    problems = map(json.loads, read_gzip(given.data / CODEGEN).splitlines())
    texts = list(dict.fromkeys(text for p in problems for text in p["candidates"]))[:1000]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as pool:
        print(
            json.dumps(
                {"kind": "script", "entry_point": "answer", "prompt": "", "candidates": texts}
            ),
            file=pool,
            flush=True,
        )
        report(
            "mbr-bleu, 1,000 candidates",
            timed([*CODEPICK, "rank", pool.name, "-m", "mbr-bleu", "--json"]),
        )


def serial(given):
    """The first process's share of the CPU time, which bounds what more cores can gain."""
    before = os.times()
    with tempfile.TemporaryDirectory() as cache:
        codepick.evaluate(given.data / CODEGEN, "codet", timeout=0.1, workers=16, cache_dir=cache)
    user, system, *others = (
        now - then for then, now in zip(before[:4], os.times()[:4], strict=True)
    )
    share = (user + system) / (user + system + sum(others))
    print(
        f"the first process of 16 workers: {share:.1%} of {user + system + sum(others):.0f} CPU seconds, so at most {1 / (share + (1 - share) / 16):.1f} times on 16 cores"
    )


def evalplus(given):
    """The first 10 samples of each problem, under the same limit: EvalPlus's least is our most."""
    if not given.evalplus:
        print("EvalPlus: skipped, since --evalplus names no Python")
        return
    problems = map(json.loads, read_gzip(given.data / CODEGEN).splitlines())
    samples = [
        {"task_id": p["id"], "completion": text} for p in problems for text in p["candidates"][:10]
    ]
    suites = ("base", ["--base-only"], given.base_limit), ("plus", [], 1.0)
    for name, flags, limit in suites * given.rounds:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            tasks, picks, pool = (
                folder / file for file in ("tasks.jsonl", "samples.jsonl", "pool.jsonl")
            )
            tasks.write_text(read_gzip(given.data / "formats/evalplus/HumanEvalPlus.jsonl.gz"))
            picks.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
            timed([*CODEPICK, "convert", tasks, picks, *flags, "-o", pool])
            ours = timed([*CODEPICK, "check", pool, "--timeout", limit, "--json"])
            jail = [
                "bwrap",
                "--ro-bind",
                "/",
                "/",
                "--dev",
                "/dev",
                "--proc",
                "/proc",
                "--bind",
                folder,
                folder,
            ]
            jail += [
                "--unshare-all",
                "--die-with-parent",
                "--cap-drop",
                "ALL",
                "--clearenv",
                "--chdir",
                folder,
            ]
            for variable, value in (
                ("HOME", folder),
                ("TMPDIR", folder),
                ("HUMANEVAL_OVERRIDE_PATH", tasks),
            ):
                jail += ["--setenv", variable, value]
            options = [
                "--samples",
                picks,
                "--parallel",
                len(os.sched_getaffinity(0)),
                "--min-time-limit",
                limit,
            ]
            theirs = timed(
                [*jail, given.evalplus, "-m", "evalplus.evaluate", "humaneval", *options, *flags]
            )
            graded = json.loads((folder / "samples_eval_results.json").read_text())["eval"]
        sides = ["base_status", f"{name}_status"]
        theirs_passed = {
            task: [all(r[s] == "pass" for s in sides) for r in rs] for task, rs in graded.items()
        }
        report(f"EvalPlus, {name} tests, {limit} s", theirs)
        remark = f"{theirs.seconds / ours.seconds:.1f}x; {agreement(passes(ours), theirs_passed)}"
        report(f"check, {name} tests, {limit} s", ours, remark)


PARTS = {
    part.__name__: part
    for part in (codet, rank, verdicts, vote, latency, awkward, bleu, serial, evalplus)
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    arguments.add_argument("--evalplus", metavar="PYTHON", help="a Python with evalplus==0.3.1")
    arguments.add_argument("--base-limit", type=float, default=1.0, help="seconds a base test")
    arguments.add_argument("--rounds", type=int, default=1, help="of `evalplus`, for its spread")
    given = arguments.parse_args()
    print(machine())
    for part in given.parts or PARTS:
        PARTS[part](given)
