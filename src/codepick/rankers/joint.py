"""LEVER's arithmetic, which both ranks and chooses the verifier's checkpoint. All is in logs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Numbers, Vector, numbered
from ..evidence.result_table import FAILED, Table
from ..kinds.base import Program
from ..problem import Sample

_LEAST_PROBABILITY = 1e-300


def same_programs(programs: Sequence[Program]) -> Numbers:
    return numbered([program.key for program in programs])


def same_results(table: Table, programs: Sequence[Program]) -> Numbers:
    """A failed run equals nothing, so such a program is alone with its own copies."""
    if not table:
        return same_programs(programs)
    keys = zip(table.valid_behaviours, programs, strict=True)
    return numbered([program.key if FAILED in row else row.tobytes() for row, program in keys])


def own_likelihoods(samples: Sequence[Sample], *, normalize: bool) -> Vector | None:
    """The generator's log-probabilities, where every sample has what that takes."""
    values = []
    for sample in samples:
        count = sample.token_count if normalize else 1
        if sample.logprob is None or count is None:
            return None
        values.append(sample.logprob / max(count, 1))
    return np.array(values)


def masses(programs: Sequence[Program], likelihoods: Vector | None) -> Vector:
    """Each candidate's part of p(program): copies split a likelihood, and add up to a share."""
    if likelihoods is None:
        return np.full(len(programs), -np.log(len(programs)))
    texts = numbered([program.code for program in programs])
    split: Vector = likelihoods - np.log(np.bincount(texts)[texts])
    return split


def logs(probabilities: ArrayLike) -> Vector:
    found: Vector = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    return found


def summed(values: Vector, groups: Numbers) -> Vector:
    """Each member gets its group's total."""
    totals = np.full(groups.max() + 1, -np.inf)
    # In one order, so that groups of equal values tie exactly.
    order = np.argsort(values)
    np.logaddexp.at(totals, groups[order], values[order])
    return totals[groups]
