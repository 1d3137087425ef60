"""More standard inputs like the known ones. The layout stays, and so do the counts."""

import random
import re
from collections.abc import Sequence

LONGEST_SEED = 2000
_TRIES_FOR_EACH = 6
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})").fullmatch

Grid = list[list[str]]


def invent(seeds: Sequence[str], count: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    grids = [_grid(text) for text in sorted(seeds) if text.strip() and len(text) <= LONGEST_SEED]
    known, made = set(map(_text, grids)), dict[str, None]()
    for _ in range(count * _TRIES_FOR_EACH if grids else 0):
        grid = [list(line) for line in rng.choice(grids)]
        for _ in range(rng.randint(1, 3)):
            _mutate(grid, grids, rng)
        if _text(grid) not in known and len(made) < count:
            made[_text(grid)] = None
    return list(made)


def _grid(text: str) -> Grid:
    return [line.split() for line in text.rstrip().splitlines()]


def _text(grid: Grid) -> str:
    return "".join(" ".join(line) + "\n" for line in grid)


def _may_count(grid: Grid, row: int, column: int) -> bool:
    """Whether the token could be the number of lines, items or letters that follow it."""
    if row == 0 and len(grid) > 1 and _INTEGER(grid[0][column]):
        return True
    line, below = grid[row], grid[row + 1 :]
    sizes = {len(below)} | {
        size for next_ in below[:1] for size in (len(next_), len("".join(next_)))
    }
    if column == 0 and len(line) > 1:
        sizes.add(len(line) - 1)
    return (len(line) <= 3 or column == 0) and line[column] in map(str, sizes - {0})


def _mutate(grid: Grid, grids: list[Grid], rng: random.Random) -> None:
    free = [
        (r, c)
        for r, line in enumerate(grid)
        for c in range(len(line))
        if not _may_count(grid, r, c)
    ]
    if not free:
        return
    row, column = rng.choice(free)
    token = grid[row][column]
    if len(grid[row]) > 3:
        peers = [grid[r][c] for r, c in free if r == row]
    else:
        peers = [grid[r][c] for r, c in free if c == column and len(grid[r]) == len(grid[row])]
    if len(grid) == 1:
        peers += [other[0][column] for other in grids if len(other[0]) == len(grid[0])]
    if _INTEGER(token):
        numbers = [int(peer) for peer in peers if _INTEGER(peer)]
        low, high = min(numbers), max(numbers)
        grid[row][column] = str(rng.randint(low, high if high > low else high + 3))
    else:
        letters, at = [*token], rng.randrange(len(token))
        alike = [c for c in "".join(peers) if c.isdigit() == letters[at].isdigit()]
        is_decimal = re.fullmatch(r"-?\d+\.\d+", token)
        if not is_decimal or letters[at].isdigit():
            letters[at] = rng.choice(alike)
        grid[row][column] = "".join(letters)
