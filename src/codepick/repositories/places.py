"""What a view is made of, whether it is then mounted or copied."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

Changes = dict[str, bytes | None]
"""By path from a folder, what stands in for its files. None leaves out a file or a folder."""


@dataclass
class Place:
    """A folder of the user's that commands may write to, though the writes go nowhere."""

    path: str
    copied: Literal["whole", "around packages", "never"]
    """How much of it a copy holds. The rest is linked to, and cannot be written there."""
    changes: Changes = field(default_factory=dict)


@dataclass
class ViewPlan:
    """Every path is absolute."""

    places: list[Place]
    """The checkout comes first, and none lies within another."""
    readable: list[str]
    """Tools, and what `--path` names."""
    partly_read: list[str]
    """Folders of other projects, of which only some files are `readable`."""
    homes: list[str]
    """Folders that start empty: the user's home first, then any of a tool's that lie elsewhere."""
    settings: dict[str, bytes]
    """The files that the `homes` start with."""
    links: dict[str, str]
    """Other names that the user has for the places."""
    variables: dict[str, str]
    preferred: dict[str, str]
    """By name, the programs that go before all that is on `PATH`."""


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def around(path: str, left_out: Collection[str]) -> Iterator[str]:
    """Yields the path or, if any of `left_out` lies in it, its largest parts without those."""
    real = os.path.realpath(path)
    if not any(is_within(other, real) or is_within(real, other) for other in left_out):
        yield path
    elif not any(is_within(real, other) for other in left_out):
        for entry in os.scandir(path):
            if not entry.is_symlink():
                yield from around(entry.path, left_out)
