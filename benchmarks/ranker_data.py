"""Which problems each ready ranker is trained, validated and tested on."""

import random
from functools import cache
from typing import NamedTuple

import numpy as np
from common import timeout_of
from own_samples import MBPP_PROBLEMS, own_pool

import codepick
from codepick.evaluation.metrics import interval, resampled_means
from codepick.training.splits import split

TESTED_ON = 20
OWN = "-smollm360m"
HUMANEVAL = ["humaneval-codegen16b", "humaneval-ministral8b", "humaneval-gpt4o"]
MBPP = ["mbpp-llama8b", "mbpp-ministral8b", "mbpp-gpt35"]


class Sources(NamedTuple):
    pools: dict[str, int]
    """Each, with the most distinct candidates of one problem that are taken from it."""
    problems: int | None = None
    held_out: float = 0


FUNCTIONS = Sources({f"mbpp{OWN}": 20} | dict.fromkeys(MBPP, 2), MBPP_PROBLEMS)
FUNCTIONS_WITH_TESTS = Sources(dict.fromkeys(MBPP, 6))
QUERIES = Sources(dict.fromkeys(["spider-gpt4", "spider-picard", "spider-resdsql"], 4), None, 0.5)
SCRIPTS = Sources({"gsm8k-codex": 6}, None, 0.5)


def among(problem, places):
    reference = problem.reference
    if reference.labels is not None:
        reference = reference.model_copy(update={"labels": [reference.labels[at] for at in places]})
    candidates = [problem.candidates[at] for at in places]
    return problem.model_copy(update={"candidates": candidates, "reference": reference})


def _drawn(problem, most):
    distinct = list({each.text: at for at, each in enumerate(problem.candidates)}.values())
    return among(problem, random.Random(0).sample(distinct, min(len(distinct), most)))


def _parted(problems, share):
    """Pools of one benchmark are split alike, and Spider by database."""
    return [[problems[at] for at in side] for side in split(problems, share, seed=0)]


class Graded(NamedTuple):
    problem: codepick.Problem
    verdicts: list[codepick.Verdict]

    @property
    def outcomes(self):
        """Which candidates pass, and which run."""
        statuses = np.array([verdict.status for verdict in self.verdicts])
        return np.array([statuses == "pass", np.isin(statuses, ["pass", "wrong"])])

    def is_mixed(self, metrics=1):
        """Where all candidates fare alike, so does any pick, and nothing need be ranked."""
        return any(0 < row.mean() < 1 for row in self.outcomes[:metrics])

    def picked(self, scores=None):
        """pass@1 and exec@1 in percent. Without scores, those of a random pick."""
        top = slice(None) if scores is None else np.array(scores) == max(scores)
        return 100 * self.outcomes[:, top].mean(axis=1)


class Data:
    def __init__(self, folder, work):
        self._folder, self._work = folder, work
        self.test = cache(self._test)

    def _path(self, name):
        if name.endswith(OWN):
            return own_pool(name.removesuffix(OWN), self._folder, self._work)
        return self._folder / "pools" / f"{name}.jsonl.gz"

    def options(self, name):
        return {"timeout": timeout_of(self._folder / name)}

    def training(self, sources):
        """The pools to train on, and those to validate on."""
        sides = [], []
        for name, most in sources.pools.items():
            problems = list(codepick.read_pool(self._path(name)))[: sources.problems]
            parts = _parted(_parted(problems, sources.held_out)[0], 0.25)
            for side, own in zip(sides, parts, strict=True):
                side.append([_drawn(problem, most) for problem in own])
        return sides

    def _test(self, name, samples=TESTED_ON):
        """The first samples of the problems that no ranker here is trained or validated on."""
        problems = list(codepick.read_pool(self._path(name)))
        if name.startswith(("spider", "gsm8k")):
            problems = _parted(problems, 0.5)[1]
        problems = problems[MBPP_PROBLEMS:] if name in MBPP else problems
        # Each of these imports pandas, and is slow to run.
        problems = problems[::4] if name.startswith("ds1000") else problems
        problems = [among(p, range(len(p.candidates))[:samples]) for p in problems]
        found = zip(problems, codepick.check_pool(problems, **self.options(name)), strict=True)
        return [Graded(p, own.verdicts) for p, own in found if isinstance(own, codepick.Grading)]

    def rankings(self, name, graded, method, metrics=1, **options):
        """None stands for a random pick, where a problem is not mixed or cannot be ranked."""
        mixed = [each.problem for each in graded if each.is_mixed(metrics)]
        ranked = list(codepick.rank_pool(mixed, method, **self.options(name), **options))
        found = (own if isinstance(own, codepick.Ranking) else print(own.error) for own in ranked)
        return [next(found) if each.is_mixed(metrics) else None for each in graded]

    def figures(self, name, graded, method, **options):
        """A random pick counts as its mean. Only what its filter rejects has a score below 0."""
        scores = [own and own.scores for own in self.rankings(name, graded, method, **options)]
        if method.startswith("random"):
            scores = [own and [score >= 0 for score in own] for own in scores]
        return np.array([each.picked(own) for each, own in zip(graded, scores, strict=True)])


def gain(own, other):
    """The mean difference over problems, with its paired interval."""
    low, high = interval(resampled_means((own - other)[:, None], seed=0)[:, 0])
    return f"{(own - other).mean():+.1f} ({low:+.1f} to {high:+.1f})".replace("-", "\N{MINUS SIGN}")


def row(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )
