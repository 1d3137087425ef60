"""How well a checkpoint ranks the validation problems."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..evaluation.metrics import ranked_pass_at_k
from ..methods import lever
from ..rankers.inputs import RankerInput
from ..rankers.labels import CORRECT
from .progress import Labelled


def _correct(problem: Labelled) -> list[bool]:
    return [example.label == CORRECT for example in problem.examples]


def worth_scoring(problems: Sequence[Labelled]) -> list[RankerInput]:
    """What has to be scored: where all candidates are right, or all wrong, any pick is as good."""
    mixed = (problem for problem in problems if len(set(_correct(problem))) > 1)
    return list(dict.fromkeys(example.shown for problem in mixed for example in problem.examples))


def figures(problems: Sequence[Labelled], chances: Mapping[RankerInput, float]) -> dict[str, float]:
    """`pairs` is the share of a problem's right-and-wrong pairs that the model puts in order."""
    ranked, unranked, pairs = [], [], []
    for problem in problems:
        correct = np.array(_correct(problem))
        unranked.append(correct.mean())
        if correct.all() or not correct.any():
            ranked.append(correct.mean())
            continue
        scores = np.array([chances[example.shown] for example in problem.examples])
        pairs.append((np.sign(scores[correct, None] - scores[~correct]).mean() + 1) / 2)
        if problem.masses is not None and problem.groups is not None:
            scores = lever.summed(problem.masses + lever.logs(scores), problem.groups)
        ranked.append(ranked_pass_at_k(scores, correct, 1))
    found = {"pass@1": ranked, "random": unranked, "pairs": pairs}
    return {name: float(np.mean(values)) for name, values in found.items()}
