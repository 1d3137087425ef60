"""Fits `auto`, and scores it on problems and generators that the fit has not seen.

With --write, it also rebuilds the weights that codepick ships with.
"""

import pickle
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from accuracy import timeout_of
from common import parser, pools_in

import codepick
from codepick.evaluation import confidence, metrics
from codepick.methods.auto import parameters
from codepick.methods.auto.parameters import Weights
from codepick.pipeline.one_problem import graded_problem
from codepick.pipeline.pools import over_pool
from codepick.settings import PoolSettings
from codepick.training import calibration as refitting

ANY_KIND = "sound order likelihood ranker"
ON_INPUTS = Weights(
    ranking=dict.fromkeys(f"examples tests support support_if_ordered overlap runs reads_arguments {ANY_KIND}".split(), 1),
    confidence=dict.fromkeys("agreement share_alike ways copies passes_examples fails_no_example tests_passed passes_all_tests not_trivial sound ranker".split(), 0),
    intercept=0,
)  # fmt: skip
# Where the fit starts. A signal that no pool varies, such as a ranker's, stays there.
START = {
    "function": ON_INPUTS,
    "stdio": ON_INPUTS,
    "script": Weights(
        ranking=dict.fromkeys(f"support support_if_ordered runs literals {ANY_KIND}".split(), 1),
        confidence=dict.fromkeys("agreement share_alike ways literals ranker".split(), 0),
        intercept=0,
    ),
    "sql": Weights(
        ranking=dict.fromkeys(f"support support_if_ordered runs not_empty no_nulls no_repeats brevity {ANY_KIND}".split(), 1),
        confidence=dict.fromkeys("agreement ways copies not_empty no_nulls no_repeats briefest_alike order ranker".split(), 0),
        intercept=0,
    ),
    "bash": Weights(
        ranking=dict.fromkeys(f"support likeness literals {ANY_KIND}".split(), 1),
        confidence=dict.fromkeys("copies likeness briefest_alike literals ranker".split(), 0),
        intercept=0,
    ),
}  # fmt: skip
WITHOUT_TESTS = ", no tests"


def gather(path, name):
    """Each problem's signals. Folds go by id across all pools, and for Spider by database."""
    problems = list(codepick.read_pool(path))
    if name.endswith(WITHOUT_TESTS):
        problems = [problem.model_copy(update={"tests": []}) for problem in problems]
    work = partial(graded_problem, start=START)
    graded = over_pool(problems, PoolSettings(timeout=timeout_of(path)), work)
    return [
        replace(each, name=problem.database.stem if name.startswith("spider") else problem.id)
        for problem, each in zip(problems, graded, strict=True)
    ]


def generator(name):
    return name.removesuffix(WITHOUT_TESTS).partition("-")[2]


class Fits:
    def __init__(self, pools):
        self.pools = pools
        self.weights = cache(self._weights)

    def _weights(self, kind, fold=None, left_out=None):
        """Without the fold's problems in any pool, and without one generator."""
        # One small pool cannot fit stdio alone, so it starts from what functions graded.
        start = self.weights("function", fold, left_out) if kind == "stdio" else START[kind]
        pools = [n for n in self.pools if generator(n) != left_out and WITHOUT_TESTS not in n]
        graded = [t for n in pools for t in self.pools[n] if t.kind == kind and t.fold != fold]
        return refitting.refit(graded, start) if graded else start

    def held_out(self, name, *, new_generator):
        pool, left_out = self.pools[name], generator(name) if new_generator else None
        return refitting.held_out(pool, lambda fold: self.weights(pool[0].kind, fold, left_out))


def calibration(outcomes):
    found = confidence.summary(outcomes[:, 1], outcomes[:, 2])
    ratio = (1 - found["accuracy_at_half"]) / (1 - found["accuracy"])
    return f"ECE {found['calibration_error']:.3f}, error at half coverage {ratio:.2f} of full"


def report(fits, *, new_generator):
    print("\nNew problems" + " and a new generator" * new_generator)
    by_kind, gaps = {}, []
    for name, pool in fits.pools.items():
        peers = {generator(n) for n, p in fits.pools.items() if START[p[0].kind] is START[pool[0].kind]}  # fmt: skip
        if new_generator and len(peers) == 1:
            continue
        outcomes = fits.held_out(name, new_generator=new_generator)
        floor = np.array([t.whole.correct.mean() for t in pool])
        gain = outcomes[:, 0] - floor
        gap = gain.mean() / (np.mean([t.whole.correct.any() for t in pool]) - floor.mean())
        low, high = metrics.interval(metrics.resampled_means(gain[:, None], 0))
        print(
            f"  {name:32}{100 * outcomes[:, 0].mean():5.1f}  {100 * gain.mean():+5.1f} over random "
            f"({100 * low:+.1f} to {100 * high:+.1f}), gap {gap:.0%}, {calibration(outcomes)}"
        )
        if not name.endswith(WITHOUT_TESTS):
            by_kind.setdefault(pool[0].kind, []).append(outcomes)
            gaps += [gap] * (pool[0].kind == "function")
    print(f"  mean gap closed on functions: {np.mean(gaps):.1%}")
    for kind, outcomes in by_kind.items():
        print(f"  {kind:10}{calibration(np.vstack(outcomes))}")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--write", action="store_true", help="rebuild parameters.json")
    arguments.add_argument("--keep", type=Path, help="a folder that keeps the signals between runs")
    given, pools = arguments.parse_args(), {}
    for path in pools_in(given.data):
        stem = path.name.removesuffix(".jsonl.gz")
        # Only HumanEval's prompts have examples or type hints.
        for name in [stem] + [stem + WITHOUT_TESTS] * stem.startswith("humaneval"):
            kept = given.keep and given.keep / f"{name}.pickle"
            pools[name] = pickle.loads(kept.read_bytes()) if kept and kept.exists() else gather(path, name)  # fmt: skip
            if kept:
                kept.write_bytes(pickle.dumps(pools[name]))
    fits = Fits(pools)
    report(fits, new_generator=False)
    report(fits, new_generator=True)
    if given.write:
        text = parameters.as_text(
            {**parameters.load(), **{kind: fits.weights(kind) for kind in START}}
        )
        Path(parameters.__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
