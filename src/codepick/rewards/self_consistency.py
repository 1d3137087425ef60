"""Rewards without labels: a rollout is right as far as the others of its prompt agree with it."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from ..formats import trainer_rows
from ..pipeline.rewards import Rollouts
from ..settings import Validated
from .base import Reward, log


class _Groups(Validated):
    group_size: Annotated[int, Field(ge=2, strict=True)] | None


class Agreement(Reward):
    """1 for the largest set of a prompt's rollouts that give the same values, and else 0.

    If `fractional`, the share of the other rollouts that give the same values. `group_size` is
    the trainer's number of rollouts for each prompt. The other arguments are `HiddenTests`'.
    """

    __name__ = "agreement"
    FIELDS = ("tests", *trainer_rows.TASK)

    def __init__(self, *, group_size: int | None = None, **arguments: Any) -> None:
        self._group_size = _Groups.of({"group_size": group_size}).group_size
        self._warned = False
        super().__init__(**arguments)

    def _validate(self, groups: Sequence[Rollouts], columns: Mapping[str, Any]) -> None:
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
