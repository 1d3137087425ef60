"""Rewards without labels: a rollout is right as far as the others of its prompt agree with it."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ..errors import InputError
from ..evidence.gathering import Evidence
from ..methods.agreement import Vote
from ..pipeline.engine import Engine
from ..settings import Validated
from . import trainer_data
from .base import Group, Mark, Reward, log

# Programs that ignore their input agree all too easily, and training would soon find that out.
_METHOD = Vote(nontrivial=True)


class _Groups(Validated):
    group_size: Annotated[int, Field(ge=2, strict=True)] | None


class Agreement(Reward):
    """1 for the largest set of a prompt's rollouts that give the same values, and else 0.

    If `fractional`, the share of the other rollouts that give the same values. `group_size` is
    the trainer's number of rollouts for each prompt. The other arguments are `HiddenTests`'.
    """

    __name__ = "agreement"
    FIELDS = trainer_data.TASK

    def __init__(self, *, group_size: int | None = None, **arguments: Any) -> None:
        self._group_size = _Groups.of({"group_size": group_size}).group_size
        self._warned = False
        super().__init__(**arguments)

    def _validate(self, groups: Sequence[Group], columns: Mapping[str, Any]) -> None:
        sizes = sorted({len(group.texts) for group in groups})
        if self._group_size:
            doubtful = any(size % self._group_size for size in sizes)
        else:
            uneven = any(size == 1 or size % sizes[0] for size in sizes)
            doubtful = uneven or os.environ.get("WORLD_SIZE", "1") not in ("", "1")
        if doubtful and not self._warned:
            self._warned = True
            log.warning(
                "a prompt's rollouts may be split across devices (this one has groups of %s), and "
                "codepick compares only those that it sees. Make each device's batch a multiple "
                "of the rollouts for one prompt, and give that number as group_size",
                ", ".join(map(str, sizes)),
            )

    def _marks(self, group: Group, engine: Engine) -> Sequence[Mark]:
        if len(group.texts) < 2:
            raise InputError("a prompt has one rollout here, so there is nothing to agree with")
        problem = trainer_data.problem_of(
            group.prompt, group.texts, trainer_data.fields_of(group.row)
        )
        with self._executor(problem, engine) as executor:
            scores = _METHOD.rank(Evidence(executor))
        if not scores.basis:
            if not any(program.parses for program in executor.programs):
                return [0.0] * len(group.texts)
            raise InputError("there are no inputs to compare on: add `inputs`, or type hints")
        # Nothing is easier to agree on than no output, or no rows.
        silent = [all(executor.kind.oddities(r).empty for r in row) for row in scores.basis.rows]
        others = np.where(silent, 0, scores.values - 1).clip(min=0)
        if self._fractional:
            return [float(count) / (len(others) - 1) for count in others]
        return [float(0 < count == others.max()) for count in others]
