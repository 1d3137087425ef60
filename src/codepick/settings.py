"""The options that every call and command shares."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from .errors import InputError
from .models.settings import ModelOptions, ModelSettings

SandboxMode = Literal["auto", "none"]

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_LEAST_MEMORY = 16 << 20
_MOST_MEMORY = 1 << 50
_LONGEST_TIMEOUT = 86_400


class Options(ModelOptions, total=False):
    """Keyword arguments of every call that runs programs."""

    workers: int | None
    """Programs run at once. The default is one more than the usable cores."""
    timeout: float
    """The most CPU seconds for one test. The default is 3."""
    memory: int | str
    """The most memory for one program: bytes, or text such as "512MB". The default is 1 GB."""
    seed: int
    """Seeds sampling, generated inputs and intervals. The default is 0."""
    cache: bool
    """Whether to read and write the cache of runs. The default is True."""
    cache_dir: str | os.PathLike[str] | None
    """Where it is kept. The default is CODEPICK_CACHE_DIR, or else the user's cache folder."""
    sandbox: SandboxMode
    """"auto" confines programs or refuses to run them. "none" keeps only the limits."""
    exhaustive: bool
    """Give every test the full limit when ranking, even where that cannot change the lead."""
    rule: str | None
    """Compare every problem's results by this rule, such as "spider" or "bird"."""
    strict: bool
    """Refuse tests whose verdict a candidate could forge, instead of marking the verdict."""
    repair: bool
    """Add missing imports, accept a renamed function, and drop broken code behind a body."""


@dataclass(frozen=True)
class Settings:
    workers: int
    timeout: float = 3.0
    memory: int = 1 << 30
    seed: int = 0
    cache: bool = True
    cache_dir: str | os.PathLike[str] | None = None
    sandbox: SandboxMode = "auto"
    exhaustive: bool = False
    rule: str | None = None
    strict: bool = False
    repair: bool = False
    models: ModelSettings = field(default_factory=ModelSettings)

    @classmethod
    def of(cls, options: Options) -> Settings:
        known = list(Options.__annotations__)
        for name in options.keys() - set(known):
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(known)}")
        values: dict[str, Any] = dict(options)
        if values.get("workers") is None:
            # A run spends part of its time waiting for codepick, which would leave a core idle.
            values["workers"] = usable_cores() + 1
        if "memory" in values:
            values["memory"] = parse_size(values["memory"])
        models = ModelSettings.taken_from(values)
        return cls(**values, models=models)

    def signature(self) -> dict[str, Any]:
        """What an evaluation's figures depend on."""
        aside = ("workers", "cache", "cache_dir", "models")
        return {n: v for n, v in vars(self).items() if n not in aside} | self.models.signature()

    def __post_init__(self) -> None:
        if not isinstance(self.workers, int) or self.workers < 1:
            raise InputError(f"workers must be a whole number from 1 up, not {self.workers!r}")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(
                f"timeout must be over 0 and at most {_LONGEST_TIMEOUT} seconds, "
                f"not {self.timeout!r}"
            )
        if self.memory < _LEAST_MEMORY:
            raise InputError(
                f"memory must be at least 16MB, not {self.memory} bytes; give a unit, as in 512MB"
            )
        if self.memory > _MOST_MEMORY:
            raise InputError("memory must be at most 1024TB")
        if not isinstance(self.seed, int):
            raise InputError(f"seed must be a whole number, not {self.seed!r}")
        if self.sandbox not in ("auto", "none"):
            raise InputError(f"sandbox must be 'auto' or 'none', not {self.sandbox!r}")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parse_size(size: int | float | str) -> int:
    """Bytes, from a number or from text such as "512MB" or "1.5 GiB". A kilobyte is 1024."""
    if isinstance(size, int | float) and math.isfinite(size):
        return int(size)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)(?:i?b)?", str(size).strip().lower())
    if match is None:
        raise InputError(f"memory must be a size such as 512MB or 2GB, not {size!r}")
    return int(float(match[1]) * _UNITS[match[2]])
