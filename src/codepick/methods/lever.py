"""LEVER (Ni et al., 2023): a verifier's probability times the generator's, summed by result.

It costs one run of each distinct program on each input, and one pass of the verifier over it.
"""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..arrays import Flags, Numbers, Vector
from ..errors import OptionError
from ..evidence.gathering import Evidence
from ..rankers import joint
from .base import Scores
from .fault_aware import Trained

NO_RESULTS = "no inputs, so lever judges the programs without their results"
NO_COUNTS = "the candidates lack a token_count, so lever does not normalize their logprob"


class Lever(Trained):
    name = "lever"

    aggregate: bool = True
    """Sum the scores of programs with equal results."""
    normalize: bool | None = None
    """Take a program's mean log-probability for each token. By default, for all but SQL."""
    prior: Literal["auto", "share", "logprob"] = "auto"
    """p(program): auto takes a scorer's or the candidates' log-probabilities, if there are any."""
    combine: Literal["product", "reject", "verifier"] = "product"
    """In place of the product: p(program) among those that the verifier accepts, or it alone."""
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The least that it accepts."""

    def _likelihoods(self, evidence: Evidence) -> tuple[Vector | None, str | None]:
        if self.prior == "share":
            return None, None
        normalize = evidence.kind.name != "sql" if self.normalize is None else self.normalize
        if evidence.has_scorer:
            sums, counts = np.array(evidence.likelihoods("coder"), dtype=float).T
            return sums / np.maximum(counts, 1) if normalize else sums, None
        if (own := joint.own_likelihoods(evidence.samples, normalize=normalize)) is not None:
            return own, None
        if (own := joint.own_likelihoods(evidence.samples, normalize=False)) is not None:
            return own, NO_COUNTS
        if self.prior == "logprob":
            raise OptionError(
                "lever:prior=logprob needs a logprob for every candidate, or a model to score "
                "them: add --scorer local:NAME, or --scorer NAME@URL"
            )
        return None, None

    def score_all(self, evidence: Evidence) -> Scores:
        found, table, programs = self._diagnoses(evidence), evidence.outputs(), evidence.programs
        chances = np.array([diagnosis.probability for diagnosis in found])
        groups = (
            joint.same_results(table, programs) if self.aggregate else joint.same_programs(programs)
        )
        warning = None
        if self.combine == "verifier":
            values = joint.logs(chances)
        else:
            likelihoods, warning = self._likelihoods(evidence)
            masses = joint.masses(programs, likelihoods)
            if self.combine == "product":
                values = joint.summed(masses + joint.logs(chances), groups)
            else:
                values = _gated(masses, groups, chances >= self.threshold)
        return Scores(values, None, table or None, True, warning if table else NO_RESULTS, found)


def _gated(masses: Vector, groups: Numbers, accepted: Flags) -> Vector:
    """The rejected are ranked among themselves, below the rest."""
    values = joint.summed(masses, 2 * groups + accepted)
    return np.where(accepted, values, values - np.ptp(values) - 1)
