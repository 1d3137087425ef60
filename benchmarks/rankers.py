"""Trains small stand-ins for CodeRanker, RankEF and LEVER, and scores them on held-out problems.

Half of each benchmark is held out, Spider by database. A part of the other half chooses
LEVER's checkpoint. Finished runs and scores are kept in --work, so the script resumes.
"""

import json
import random
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import machine, parser

import codepick
from codepick.evaluation.metrics import interval, resampled_means
from codepick.training.splits import split

HUMANEVAL, GSM8K, SPIDER = "humaneval-codegen16b", "gsm8k-codex", "spider-chatgpt"
# The limit that this pool's authors graded with.
TIMEOUTS = {HUMANEVAL: 0.1}
SCORER = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
VALIDATION_SHARE, VALIDATION_CANDIDATES = 0.2, 30
# What counts, and the lowest score that is picked. Tied picks count as their mean.
METRICS = {
    "pass@1": ("pass", np.max),
    "exec@1": ("exec", np.max),
    "top ten": ("pass", lambda scores: np.unique(scores)[-10:][0]),
    "upper half": ("pass", np.median),
}


class Run(NamedTuple):
    method: str
    pools: list[str]
    """The first also gives the validation problems."""
    options: dict


class Row(NamedTuple):
    run: str | None
    pool: str
    method: str
    rival: "Row | None" = None
    scorer: str | None = None


SMALL = {"freeze_embeddings": True, "pooling": "mean", "comments": False, "balance": True}
MINILM = SMALL | {"backbone": "sentence-transformers/all-MiniLM-L6-v2"}
T5 = SMALL | {"backbone": "google-t5/t5-small"}
# 82 problems are too few to learn what a task means from, or to spare any for validation.
FUNCTIONS = {"layers": 1, "samples": 32, "max_length": 160, "task_length": 1, "validation": 0}
CODERANKER = MINILM | FUNCTIONS | {"epochs": 8, "batch_size": 8, "learning_rate": 3e-4}
RANKEF = T5 | FUNCTIONS | {"epochs": 5, "batch_size": 4, "learning_rate": 1e-3}
DEEP = CODERANKER | {"layers": None, "max_length": 176, "task_length": 48}
DEEP |= {"epochs": 2.5, "batch_size": 4, "learning_rate": 1e-4}
MBPPS = ["mbpp-gpt35", "mbpp-llama8b", "mbpp-ministral8b"]
LEVER = MINILM | {
    "layers": 3,
    "samples": 4,
    "batch_size": 4,
    "checkpoints": 3,
    "learning_rate": 3e-4,
}
WORDS = LEVER | {"max_length": 160, "steps": 120}
QUERIES = LEVER | {"max_length": 128, "steps": 150}
SPIDERS = [SPIDER, "spider-gpt4", "spider-picard", "spider-resdsql"]

RUNS = {
    "coderanker-ternary": Run("coderanker", [HUMANEVAL], CODERANKER),
    "coderanker-binary": Run("coderanker", [HUMANEVAL], CODERANKER | {"task": "binary"}),
    "coderanker-deep": Run("coderanker", [HUMANEVAL, *MBPPS], DEEP),
    "rankef-hard": Run("rankef", [HUMANEVAL], RANKEF),
    "rankef-no-feedback": Run("rankef", [HUMANEVAL], RANKEF | {"feedback_weight": 0}),
    "lever-spider": Run("lever", SPIDERS, QUERIES),
    "lever-spider-no-result": Run("lever", SPIDERS, QUERIES | {"result": False}),
    "lever-gsm8k": Run("lever", [GSM8K], WORDS),
    "lever-gsm8k-no-result": Run("lever", [GSM8K], WORDS | {"result": False}),
    "lever-gsm8k-250": Run("lever", [GSM8K], WORDS | {"problems": 250}),
}


def over_vote(run, pool, options="", scorer=None):
    return Row(run, pool, f"lever{options}", Row(None, pool, "vote"), scorer)


ROWS = [
    *(Row(name, HUMANEVAL, run.method) for name, run in RUNS.items() if run.method != "lever"),
    Row("rankef-hard", HUMANEVAL, "rankef", Row("rankef-no-feedback", HUMANEVAL, "rankef")),
    *(over_vote(name, run.pools[0]) for name, run in RUNS.items() if run.method == "lever"),
    *(
        over_vote(run, pool, options)
        for run, pool in (("lever-gsm8k", GSM8K), ("lever-spider", SPIDER))
        for options in (":aggregate=false", ":combine=reject")
    ),
    Row("lever-gsm8k-250", GSM8K, "lever", Row("lever-gsm8k", GSM8K, "lever")),
    Row("coderanker-ternary", "humaneval-ministral8b", "coderanker"),
    Row("coderanker-ternary", "mbpp-llama8b", "coderanker"),
    over_vote("lever-gsm8k", "svamp-codex"),
    over_vote("lever-spider", SPIDER, scorer=SCORER),
    over_vote("lever-spider", SPIDER, ":normalize=true", SCORER),
]


@cache
def parts(data, name):
    """Pools of one benchmark are all split as its first is."""
    problems = list(codepick.read_pool(data / "pools" / f"{name}.jsonl.gz"))
    first = next((p for p in (HUMANEVAL, SPIDER) if p.split("-")[0] == name.split("-")[0]), name)
    if first == name:
        rest, test = ([problems[i] for i in side] for side in split(problems, 0.5, seed=0))
        fit, validation = ([rest[i] for i in side] for side in split(rest, VALIDATION_SHARE, 0))
        validation = list(map(thinned, validation))
        return {"train": fit, "validation": validation, "all but test": rest, "test": test}
    ids = {part: {p.id for p in found} for part, found in parts(data, first).items()}
    return {part: [p for p in problems if p.id in wanted] for part, wanted in ids.items()}


def thinned(problem):
    count = min(len(problem.candidates), VALIDATION_CANDIDATES)
    return problem.model_copy(
        update={"candidates": random.Random(0).sample(problem.candidates, count)}
    )


def pool_options(name):
    return {"timeout": TIMEOUTS.get(name, 3)}


def trained(arguments, name):
    run, folder = RUNS[name], arguments.work / name
    if not (folder / "ranker.json").exists():
        given = [parts(arguments.data, pool) for pool in run.pools]
        if run.options.get("validation") == 0:
            pools, validation = [part["all but test"] for part in given], ()
        else:
            pools, validation = [part["train"] for part in given], given[0]["validation"]
        options = run.options | pool_options(run.pools[0])
        codepick.train(run.method, pools, folder, validate=validation, **options)
    return folder


@cache
def outcomes(data, pool):
    """For each held-out problem, which candidates pass and which run."""
    found = []
    for grading in codepick.check_pool(parts(data, pool)["test"], **pool_options(pool)):
        statuses = np.array([verdict.status for verdict in grading.verdicts])
        found.append({"pass": statuses == "pass", "exec": np.isin(statuses, ["pass", "wrong"])})
    return found


def scored(arguments, row):
    """Each held-out problem's figures. Where all candidates fare alike, so does any pick."""
    path = arguments.work / f"{row.run}.{row.pool}.{row.method}{'.scorer' * bool(row.scorer)}.json"
    if not path.exists():
        options = pool_options(row.pool) | {"scorer": row.scorer}
        options |= {"ranker": trained(arguments, row.run)} if row.run else {}
        problems, known = (
            parts(arguments.data, row.pool)["test"],
            outcomes(arguments.data, row.pool),
        )
        metrics = list(METRICS) if problems[0].kind == "function" else ["pass@1"]
        figures = [{m: good[METRICS[m][0]].mean() for m in metrics} for good in known]
        mixed = [i for i, own in enumerate(figures) if any(0 < v < 1 for v in own.values())]
        if row.method != "random":
            rankings = codepick.rank_pool([problems[i] for i in mixed], row.method, **options)
            for index, ranking in zip(mixed, rankings, strict=True):
                scores = np.array(ranking.scores)
                for metric in metrics:
                    outcome, least = METRICS[metric]
                    figures[index][metric] = known[index][outcome][scores >= least(scores)].mean()
        path.write_text(
            json.dumps({metric: [own[metric] for own in figures] for metric in metrics})
        )
    return {
        metric: 100 * np.array(values) for metric, values in json.loads(path.read_text()).items()
    }


def against(ours, theirs):
    low, high = interval(resampled_means((ours - theirs)[:, None], seed=0)[:, 0])
    return f"{ours.mean():.1f} | {(ours - theirs).mean():+.1f} ({low:+.1f}, {high:+.1f})"


def main():
    made = parser(__doc__)
    made.add_argument(
        "--work", type=Path, default=Path("build/rankers"), help="keeps rankers and scores"
    )
    made.add_argument("runs", nargs="*", help=f"only these of: {', '.join(RUNS)}")
    arguments = made.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", codepick.CodepickWarning)
    print(machine())
    print("| Ranker | Pool | Method | Against |", *(f"{m} | Gain (95%) |" for m in METRICS))
    for row in ROWS:
        if row.run in (arguments.runs or RUNS):
            rival = row.rival or Row(None, row.pool, "random")
            ours, theirs = scored(arguments, row), scored(arguments, rival)
            method = row.method + " with a scorer" * bool(row.scorer)
            cells = [row.run, row.pool, method, rival.run or rival.method]
            cells += [against(ours[metric], theirs[metric]) for metric in ours]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
