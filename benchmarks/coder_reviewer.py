"""Every Coder-Reviewer variant against a random pick, on published samples.

    python benchmarks/coder_reviewer.py [--scorer MODEL] [--problems N] [POOL ...]

Scores go to codepick's cache as they come, so all variants share them and a second run resumes.
"""

from __future__ import annotations

import random
import sys
import tempfile
import time
from pathlib import Path

from common import machine, parser

import codepick
from codepick import Evaluation, Problem
from codepick.models import Model
from codepick.models.loader import open_model

NAMES = ("humaneval-codegen16b", "spider-chatgpt", "nl2bash-seq2seq", "wikitq-gpt35")
SAMPLES = 10
SHOTS = 3
VARIANTS = (
    "coder",
    "coder:normalize=true",
    "reviewer",
    "reviewer:normalize=true",
    "coder-reviewer",
    "coder-reviewer:normalize=true",
    "coder-reviewer:objective=alternate",
    "coder-reviewer:objective=alternate:normalize=true",
    "coder:reject=false",
    "coder-reviewer:reject=false",
    "coder-reviewer:canonical=false",
)
FILTER = ":executable=true"


def read(folder: Path, name: str) -> list[Problem]:
    problems = list(codepick.read_pool(folder / "pools" / f"{name}.jsonl.gz"))
    return [problem for problem in problems if isinstance(problem, Problem)]


def held_out(problems: list[Problem], count: int) -> tuple[list[Problem], list[Problem]]:
    """Random problems to score, and demonstrations that share no problem or database with them."""
    shuffled = random.Random(0).sample(problems, len(problems))
    demos = shuffled[:SHOTS]
    shown = {demo.database for demo in demos} - {None}
    rest = [problem for problem in shuffled[SHOTS:] if problem.database not in shown]
    # Problems of one database share most of their prompt, which is then read once.
    return sorted(rest[:count], key=lambda problem: str(problem.database)), demos


def measure(problems: list[Problem], variants: tuple[str, ...], **options: object) -> Evaluation:
    methods = [*variants, *(variant + FILTER for variant in ("random", *variants))]
    started, done = time.monotonic(), iter(range(1, len(problems) + 1))

    def progress() -> None:
        if (count := next(done)) % 10 == 0:
            print(f"{count}/{len(problems)} in {time.monotonic() - started:.0f} s", file=sys.stderr)

    return codepick.evaluate(problems, methods, progress=progress, workers=1, **options)


def rejection_alone(problems: list[Problem]) -> Evaluation:
    """With equal log-probabilities, `coder` picks at random among those it does not reject."""

    def levelled(problem: Problem) -> Problem:
        candidates = [c.model_copy(update={"logprob": 0.0}) for c in problem.candidates]
        return problem.model_copy(update={"candidates": candidates})

    return measure([levelled(problem) for problem in problems], ("coder",))


def run(name: str, problems: list[Problem], scorer: Model, count: int) -> None:
    if name.startswith("wikitq"):
        found = measure(problems, ("coder",))
    elif name.startswith("humaneval"):
        problems = [p.model_copy(update={"candidates": p.candidates[:SAMPLES]}) for p in problems]
        found = measure(problems, VARIANTS, scorer=scorer)
    else:
        problems, demos = held_out(problems, count)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "demos.jsonl")
            path.write_text("".join(demo.model_dump_json(by_alias=True) + "\n" for demo in demos))
            found = measure(problems, VARIANTS, scorer=scorer, demos=path, shots=SHOTS)
    oracle = 100 * found.methods["oracle"]["pass@1"]
    print(f"\n{name}: {found.problems} problems, oracle {oracle:.1f}\n")
    print("| Method | Nothing executed | With `executable=true` |\n|---|---|---|")
    print(row("`random`", found, "random"))
    print(row("rejection alone", rejection_alone(problems), "coder"))
    for method in filter(found.methods.__contains__, VARIANTS):
        print(row(f"`{method}`", found, method), flush=True)
    for failure in found.errors:
        print(failure.error, file=sys.stderr)


def row(label: str, evaluation: Evaluation, method: str) -> str:
    def cell(method: str) -> str:
        figure = f"{100 * evaluation.methods[method]['pass@1']:.1f}"
        if method == "random":
            low, high = evaluation.intervals[method]["pass@1"]
            return f"{figure} ({100 * low:.1f} to {100 * high:.1f})"
        low, high = evaluation.gain_intervals[method]["pass@1"]
        gain = evaluation.gains[method]["pass@1"]
        return f"{figure}, {100 * gain:+.1f} ({100 * low:+.1f}, {100 * high:+.1f})"

    return f"| {label} | {cell(method)} | {cell(method + FILTER)} |"


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("pools", nargs="*", default=NAMES, metavar="POOL")
    flags.add_argument("--scorer", default="local:HuggingFaceTB/SmolLM2-135M-Instruct")
    flags.add_argument("--problems", type=int, default=300, help="of Spider, and of NL2Bash")
    arguments = flags.parse_args()
    print(f"{arguments.scorer} on {machine()}")
    scorer = open_model(arguments.scorer)
    for name in arguments.pools:
        run(name, read(arguments.data, name), scorer, arguments.problems)


if __name__ == "__main__":
    main()
