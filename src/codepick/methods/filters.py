"""Tests that a candidate must meet to be ranked with the rest. Those that fail sort below."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..evidence.gathering import Evidence
from ..evidence.table import FAILED, Table

Kept = tuple[NDArray[np.bool_], Table | None]
Filter = Callable[[Evidence], Kept]


def passes_examples(evidence: Evidence) -> Kept:
    """Where none passes them all, those that pass most: a prompt's example can be wrong."""
    table = evidence.examples()
    passes = table.passed.sum(axis=1)
    return passes == passes.max(), table


def executes(evidence: Evidence) -> Kept:
    """Runs on the input that most candidates handle or, with no input to run on, parses."""
    table = evidence.outputs()
    if not table:
        return np.array([program.parses for program in evidence.programs]), None
    return table.passed[:, table.passed.sum(axis=0).argmax()], table


def is_nontrivial(evidence: Evidence) -> Kept:
    """Does more than give one value on every input, or hand its input back."""
    table = evidence.outputs()
    if len(table.cases) < 2:
        return np.ones(len(evidence), dtype=bool), None
    echoes = [evidence.echoes(case) for case in table.cases]
    kept = []
    for row, values in zip(table.rows, table.behaviours, strict=True):
        given = values[values != FAILED]
        echoed = all(r.behaviour in e for r, e in zip(row, echoes, strict=True) if r.behaviour)
        kept.append(len(given) < 2 or not (echoed or (given == given[0]).all()))
    return np.array(kept), None
