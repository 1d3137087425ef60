"""The files that a problem's database lies in."""

import os
from pathlib import Path

from ..problem import Problem

# Where SQLite and DuckDB keep changes that have not reached the file itself yet.
LOGS = ("-wal", ".wal")


def database_paths(problem: Problem) -> list[Path] | None:
    """None for a database that is not in files, and so may change unseen."""
    given = problem.database
    named = [] if given is None else list(given.values()) if isinstance(given, dict) else [given]
    paths = [path for path in named if isinstance(path, Path)]
    return paths if len(paths) == len(named) else None


def parts(path: Path) -> dict[str, Path]:
    """The file and its logs, by what they add to its name."""
    real = os.path.realpath(path)
    logs = {suffix: Path(real + suffix) for suffix in LOGS}
    return {"": Path(real)} | {s: p for s, p in logs.items() if p.is_file() and p.stat().st_size}


def stamp(path: Path) -> list[tuple[str, int, int, int]]:
    """Changes whenever the data may have."""
    found = ((str(part), part.stat()) for part in parts(path).values())
    return [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found]
