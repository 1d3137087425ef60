"""Arrays with an entry for each candidate."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]


def numbered(items: Iterable[Hashable]) -> Numbers:
    """Equal items get equal numbers."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.intp)


def row_groups(matrix: NDArray[np.generic]) -> tuple[Numbers, Numbers]:
    """For each row, the number of its group of equal rows; and for each group, its first row."""
    groups = numbered(row.tobytes() for row in matrix)
    return groups, np.unique(groups, return_index=True)[1]


def group_sums(groups: Numbers, weights: ArrayLike | None = None) -> Vector:
    """Each member gets its group's size, or the sum of its weights."""
    return np.bincount(groups, weights).astype(float)[groups]


def side_by_side(columns: Iterable[ArrayLike], size: int) -> Vector:
    """A single number stands for a whole column."""
    whole = [np.broadcast_to(column, size) for column in columns]
    return np.array(whole, dtype=float).reshape(-1, size).T
