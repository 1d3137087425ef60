"""Samples a small model's programs, which no public pool has with their log-probabilities.

`mbpp` is training data for the rankers, and `humaneval` is for Coder-Reviewer and LEVER. Each takes
about half an hour on one core. Replies are saved as they come, so the script resumes.
"""

import os
import subprocess
from pathlib import Path

from common import CODEPICK, parser

import codepick

MODEL, DTYPE = "HuggingFaceTB/SmolLM2-360M-Instruct", "int8"
MBPP_PROBLEMS = 300
WORK = Path("build/rankers")
SAMPLING = {
    "mbpp": "-n 20 --temperature 0.8 --top-p 0.95 --max-tokens 96",
    # Coder-Reviewer's own temperature and number of samples.
    "humaneval": "-n 25 --temperature 0.4 --top-p 1 --max-tokens 160",
}


def tasks(benchmark, data):
    """HumanEval's keep their worked examples, which the CodeT pool's prompts lack."""
    if benchmark == "humaneval":
        source = data / "formats" / "human-eval" / "HumanEval.jsonl.gz"
        return subprocess.check_output([*CODEPICK, "convert", source, "--all-tasks"], text=True)
    problems = list(codepick.read_pool(data / "pools" / "mbpp-llama8b.jsonl.gz"))[:MBPP_PROBLEMS]
    bare = (
        p.model_dump_json(exclude={"candidates", "tests"}, exclude_unset=True) for p in problems
    )
    return "\n".join(bare)


def own_pool(benchmark, data, work):
    pool = work / f"{benchmark}-smollm360m.jsonl.gz"
    if not pool.exists():
        work.mkdir(parents=True, exist_ok=True)
        flags = ["--model", f"local:base:{MODEL}", "--test-samples", "0", "--concurrency", "16"]
        flags += [*SAMPLING[benchmark].split(), "--replies", work / f"{benchmark}.replies"]
        subprocess.run(
            [*CODEPICK, "generate", "-", "-o", pool, *flags],
            input=tasks(benchmark, data),
            text=True,
            env=os.environ | {"CODEPICK_DTYPE": DTYPE},
            check=True,
        )
    return pool


def with_work(flags):
    flags.add_argument("--work", type=Path, default=WORK, help="keeps the samples and the rankers")
    return flags


if __name__ == "__main__":
    flags = with_work(parser(__doc__))
    flags.add_argument("benchmarks", nargs="+", choices=SAMPLING)
    given = flags.parse_args()
    for name in given.benchmarks:
        print(own_pool(name, given.data, given.work))
