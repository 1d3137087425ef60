"""What a scorer and the ready ranker add to `auto --no-run` on functions, and their two weights.

Each problem is scored by the fit that saw it in no pool. MBPP's are those that the ranker has not
seen. With --write, the weights of the fit to all problems become the shipped ones.
"""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import machine, parser
from own_samples import WORK
from ranker_data import HUMANEVAL, MBPP, Data, gain, row

import codepick
from codepick.methods.auto import parameters
from codepick.models import LocalModel
from codepick.pipeline.one_problem import graded_problem
from codepick.pipeline.pools import over_pool
from codepick.rankers.hyperparameters import SURPRISAL_DEFAULTS
from codepick.settings import PoolSettings
from codepick.training import auto_weights
from codepick.training.calibration import FOLDS

KIND, FITTED = "function" + parameters.NO_RUN, ("scored", "ranker")


def gather(data, name, start):
    """Only mixed problems, since any pick fares alike on the rest."""
    problems = [each.problem for each in data.test(name) if each.is_mixed()]
    scorer = LocalModel(SURPRISAL_DEFAULTS["backbone"], dtype="int8")
    settings = PoolSettings(no_run=True, scorer=scorer, ranker="ready", **data.options(name))
    found = over_pool(problems, settings, partial(graded_problem, start={KIND: start}))
    return [replace(each, name=problem.id) for problem, each in zip(problems, found, strict=True)]


def with_ranking(weights, changes):
    return weights.model_copy(update={"ranking": weights.ranking | changes})


def fit(graded, start):
    """All the other weights stay, since they must also serve where there is no model."""
    rigid = tuple(f"ranking.{name}" for name in start.ranking if name not in FITTED)
    loose = with_ranking(start, {"scored": 3, "ranker": 1}).model_copy(update={"by_hand": rigid})
    found = auto_weights.fit([each.whole for each in graded], loose).ranking
    by_hand = tuple(n for n in start.by_hand if n.removeprefix("ranking.") not in FITTED)
    fitted = with_ranking(start, {name: found[name] for name in FITTED})
    return fitted.model_copy(update={"by_hand": by_hand})


def fitted(folder, start):
    data = Data(folder, WORK)
    pools = {name: gather(data, name, start) for name in (*HUMANEVAL, *MBPP)}
    every = [each for pool in pools.values() for each in pool]
    folds = [fit([each for each in every if each.fold != fold], start) for fold in range(FOLDS)]
    row("Pool", "No model", "The scorer", "The ranker", "Both", "Both, over no model")
    gains = []
    for name, pool in pools.items():
        own = np.zeros((len(data.test(name)), 4))
        for at, each in enumerate(pool):
            for column, unused in enumerate((FITTED, FITTED[1:], FITTED[:1], ())):
                weights = with_ranking(folds[each.fold], dict.fromkeys(unused, 0))
                own[at, column] = 100 * (each.whole.outcome(weights)[0] - each.whole.correct.mean())
        row(f"`{name}`", *own.mean(0), gain(own[:, 3], own[:, 0]))
        gains.append(own.mean(0))
    row("Mean", *np.mean(gains, 0), "")
    return fit(every, start)


def main():
    flags = parser(__doc__)
    flags.add_argument("--write", action="store_true", help="rebuild those two shipped weights")
    given, shipped = flags.parse_args(), parameters.load()
    warnings.simplefilter("ignore", codepick.CodepickWarning)
    print(machine())
    weights = fitted(given.data, shipped[KIND])
    print({name: weights.ranking[name] for name in FITTED})
    if given.write:
        text = parameters.as_text({**shipped, KIND: weights})
        Path(parameters.__file__).with_suffix(".json").write_text(text)


if __name__ == "__main__":
    main()
