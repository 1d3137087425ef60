"""Fits `auto`, and scores it on problems and generators that the fit has not seen.

With --write, it rebuilds all the weights that codepick ships with: those for programs that are run,
for `--no-run`, for patches and for the judge.
"""

import pickle
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import judge
import no_run as with_models
import numpy as np
import patches
from common import best_source, marking_unvaried, parser, pools_in, timeout_of

import codepick
from codepick.evaluation import confidence, metrics
from codepick.methods.auto import parameters
from codepick.methods.auto.parameters import NO_RUN, Weights
from codepick.pipeline.one_problem import graded_problem
from codepick.pipeline.pools import over_pool
from codepick.settings import PoolSettings
from codepick.training import calibration as refitting

# The fit starts from 1 for a ranking's other signals, and pulls each weight towards its start.
STRONG = {"asked_order": 3, "fast": 3, "scored": 3}


def start(ranking, confidence, **known):
    ranked = [*ranking.split(), "sound", "order", "likelihood", "ranker"]
    return Weights(
        ranking={name: STRONG.get(name, 1) for name in ranked},
        confidence=dict.fromkeys([*confidence.split(), "ranker"], 0) | known,
        intercept=0,
    )


ON_INPUTS = "examples tests support support_if_ordered overlap runs reads_arguments fast"
ON_TESTS = "passes_examples fails_no_example tests_passed passes_all_tests not_trivial sound"
START = {
    "function": start(
        ON_INPUTS, f"agreement share_alike ways copies lead likeness fast {ON_TESTS}"
    ),
    "stdio": start(
        f"{ON_INPUTS} large_runs likeness",
        f"share_alike copies share_passing contenders_alike lead likeness fast large_runs {ON_TESTS}",
        # Every contest here has examples and no tests, so these start from what functions gave.
        passes_examples=1.7,
        fails_no_example=1.3,
        tests_passed=0.3,
        passes_all_tests=0.6,
        not_trivial=1.1,
        sound=0.7,
    ),
    "script": start(
        "support support_if_ordered runs literals uses_setup likeness_with_setup",
        "agreement share_alike ways literals uses_setup",
    ),
    "sql": start(
        "support support_if_ordered overlap runs not_empty no_nulls no_repeats brevity "
        "asked_columns stored_literals rival_literals asked_order no_join_repeats unrounded",
        "agreement ways not_empty no_nulls no_repeats briefest_alike order asked_columns stored_literals",
    ),
    "bash": start("support likeness literals shortness", "copies likeness briefest_alike literals"),
}
ON_TEXT = {
    "function": "reads_arguments uses_setup brevity substance",
    "stdio": "brevity substance",
    "script": "uses_setup brevity substance",
    "sql": "asked_columns asked_order brevity substance",
    "bash": "shortness",
}
START |= {
    kind + NO_RUN: start(
        f"{own} literals likeness nearest copies scored",
        "share_sound sound likeness nearest copies brevity literals order",
    )
    for kind, own in ON_TEXT.items()
}


def in_folds(path, graded):
    """Folds go by id across all pools, for Spider by database, and for DS-1000 by its groups."""
    for problem, each in zip(codepick.read_pool(path), graded, strict=True):
        group = (problem.meta or {}).get("split_group", problem.id)
        if not isinstance(each, codepick.Failure):
            name = problem.database.stem if "spider" in path.name else group
            yield replace(each, name=name), [candidate.source for candidate in problem.candidates]


def gather(path, no_run):
    settings = PoolSettings(timeout=timeout_of(path), no_run=no_run)
    return list(in_folds(path, over_pool(path, settings, partial(graded_problem, start=START))))


def fits_of(given, no_run):
    pools = {}
    for path in pools_in(given.data):
        name = path.name.removesuffix(".jsonl.gz")
        kept = given.keep and given.keep / f"{name}{'.no-run' * no_run}.pickle"
        if kept and kept.exists():
            pools[name] = pickle.loads(kept.read_bytes())
            continue
        pools[name] = gather(path, no_run)
        if kept:
            kept.write_bytes(pickle.dumps(pools[name]))
    return Fits(pools)


def generator(name):
    """A pool of several models is its own, but for two that have the same ones."""
    model = name.rpartition("-")[2]
    return name.replace("codeforces", "lcb-v6") if model == "mixed" else model


class Fits:
    def __init__(self, pools):
        self.pools = {name: [graded for graded, _ in pool] for name, pool in pools.items()}
        self.best_source = {
            name: best_source([(sources, graded.whole.correct) for graded, sources in pool])
            for name, pool in pools.items()
        }
        self.weights = cache(self._weights)

    def _weights(self, kind, fold=None, left_out=None):
        """Without the fold's problems in any pool, and without one generator."""
        pools = (pool for name, pool in self.pools.items() if generator(name) != left_out)
        graded = [t for pool in pools for t in pool if t.kind == kind and t.fold != fold]
        return refitting.refit(graded, marking_unvaried(graded, START[kind])) if graded else None

    def held_out(self, name, left_out=None):
        """Each problem's pass@1, confidence and verdict, or None with no other generator."""
        fitted = [(t.whole, self.weights(t.kind, t.fold, left_out)) for t in self.pools[name]]
        return np.array([t.outcome(weights) for t, weights in fitted]) if fitted[0][1] else None


def calibration(outcomes):
    found = confidence.summary(outcomes[:, 1], outcomes[:, 2])
    ratio = (1 - found["accuracy_at_half"]) / (1 - found["accuracy"])
    return f"{found['calibration_error']:.3f} | {ratio:.2f}"


def report(fits):
    columns = "Random | Best source | pass@1 | Over random (95%) | Oracle | Gap | ECE | Half"
    print(f"| Pool | {columns} | New generator |")
    by_kind, gaps = {}, []
    for name, pool in fits.pools.items():
        seen, new = fits.held_out(name), fits.held_out(name, generator(name))
        floor = np.array([t.whole.correct.mean() for t in pool])
        gain, oracle = seen[:, 0] - floor, np.mean([t.whole.correct.any() for t in pool])
        gaps.append(gain.mean() / (oracle - floor.mean()))
        low, high = metrics.interval(metrics.resampled_means(gain[:, None], 0))
        print(
            f"| `{name}` | {100 * floor.mean():.1f} | {100 * fits.best_source[name]:.1f} "
            f"| {100 * seen[:, 0].mean():.1f} "
            f"| {100 * gain.mean():+.1f} ({100 * low:+.1f} to {100 * high:+.1f}) "
            f"| {100 * oracle:.1f} | {gaps[-1]:.0%} | {calibration(seen)} "
            f"| {'' if new is None else f'{100 * new[:, 0].mean():.1f}'} |"
        )
        for at, each in enumerate(pool):
            both = by_kind.setdefault(each.kind, ([], []))
            both[0].append(seen[at])
            both[1].extend([] if new is None else [new[at]])
    print(
        f"Mean gap closed: {np.mean(gaps):.1%}\n| Kind | ECE | Half | New generator: ECE | Half |"
    )
    for kind, both in by_kind.items():
        print(f"| `{kind}` |", *(f"{calibration(np.array(own))} |" for own in both if own))


def write(given):
    """A kind for which the folder has no pool keeps its weights."""
    weights = dict(parameters.load())
    for no_run in False, True:
        report(fits := fits_of(given, no_run))
        weights |= {kind: fitted for kind in START if (fitted := fits.weights(kind))}
    if (given.data / "pools" / "mbpp-gpt35.jsonl.gz").exists():
        weights[with_models.KIND] = with_models.fitted(given.data, weights[with_models.KIND])
    weights["patch"] = patches.fitted(given) or weights["patch"]
    Path(parameters.__file__).with_suffix(".json").write_text(parameters.as_text(weights))
    # The judge's weights are fitted beside the scores that the new ones give.
    parameters._shipped.cache_clear()
    if (given.data / "verified").exists():
        judge.write_weights(given)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--no-run", action="store_true", help="the weights for --no-run")
    arguments.add_argument("--write", action="store_true", help="rebuild the shipped weights")
    arguments.add_argument("--keep", type=Path, help="a folder that keeps the signals between runs")
    if (given := arguments.parse_args()).write:
        write(given)
    else:
        report(fits_of(given, given.no_run))


if __name__ == "__main__":
    main()
