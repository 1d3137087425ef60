"""The options that every call and command shares."""

from __future__ import annotations

import math
import os
import re
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from .cache.location import locate
from .errors import InputError
from .models.loader import ModelOptions, ModelSettings
from .sandbox.cores import usable_cores
from .sandbox.interpreter import Interpreter, open_interpreter, own_interpreter

SandboxMode = Literal["auto", "landlock", "bubblewrap", "container", "none"]
_Path = str | os.PathLike[str]

USUAL_CONFIDENCE = 0.8
"""What counts as confident, where `min_confidence` does not say."""

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_LEAST_MEMORY = 16 << 20
_MOST_MEMORY = 1 << 50
_LONGEST_TIMEOUT = 86_400
_PATH_LISTS = ("path", "hide", "context")
_UNSET_BY_DEFAULT = ("python", *_PATH_LISTS, "allow_superuser", "min_confidence", "calibration")
_FRESH_SECONDS = 2.0
_looking = threading.Lock()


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
    """By default programs are confined or not run. "container" and "none" give less safety."""
    python: _Path | None
    """The interpreter or virtual environment that runs programs. The default is this one."""
    path: _Path | Iterable[_Path] | None
    """Projects, packages or files that programs may read and import, less secrets and tests."""
    hide: _Path | Iterable[_Path] | None
    """More paths or name patterns to leave out of those."""
    context: _Path | Iterable[_Path] | None
    """Files that show a model the API that it is to use."""
    allow_superuser: bool
    """Run queries on PostgreSQL even under a role that can reach the server's files."""
    exhaustive: bool
    """Give every test the full limit when ranking, even where that cannot change the lead."""
    rule: str | None
    """Compare every problem's results by this rule, such as "spider" or "bird"."""
    strict: bool
    """Refuse tests whose verdict a candidate could forge, instead of marking the verdict."""
    repair: bool
    """Add missing imports, accept a renamed function, and drop broken code behind a body."""
    min_confidence: float | None
    """Abstain where the pick's confidence is lower. `solve` stops sampling once it is reached."""
    calibration: _Path | None
    """A file from `codepick calibrate`, in place of the parameters that `auto` ships with."""


@dataclass(frozen=True)
class Settings:
    workers: int
    timeout: float = 3.0
    memory: int = 1 << 30
    seed: int = 0
    cache: bool = True
    cache_dir: str | os.PathLike[str] | None = None
    sandbox: SandboxMode = "auto"
    python: str | None = None
    path: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    allow_superuser: bool = False
    exhaustive: bool = False
    rule: str | None = None
    strict: bool = False
    repair: bool = False
    min_confidence: float | None = None
    calibration: _Path | None = None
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
        for name in values.keys() & _PATH_LISTS:
            values[name] = listed_paths(name, values[name])
        if values.get("python") is not None:
            [values["python"]] = listed_paths("python", [values["python"]])
        models = ModelSettings.taken_from(values)
        return cls(**values, models=models)

    def signature(self) -> dict[str, Any]:
        """What an evaluation's figures depend on."""
        aside = ("workers", "cache", "cache_dir", "models")
        own = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in aside}
        own["calibration"] = self.calibration and os.fspath(self.calibration)
        if not (self.python or self.path):
            own["hide"] = ()
        for name in _UNSET_BY_DEFAULT:
            if own[name] is None or own[name] is False or own[name] == ():
                del own[name]
        return own | self.models.signature()

    def interpreter(self) -> Interpreter:
        """With the project's files as they were a moment ago, for callers that live long."""
        if not (self.python or self.path):
            return own_interpreter()
        with _looking:
            found: Interpreter | None
            stale_at, found = vars(self).get("_interpreter", (0.0, None))
            if found is None or time.monotonic() > stale_at:
                started = time.monotonic()
                folder = locate(self.cache_dir).folder
                cache = [os.path.abspath(folder)] if folder else []
                found = open_interpreter(self.python, self.path, [*self.hide, *cache])
                rest = max(_FRESH_SECONDS, 50 * (time.monotonic() - started))
                vars(self)["_interpreter"] = time.monotonic() + rest, found
        return found

    def __getstate__(self) -> dict[str, Any]:
        """Another machine must look at its own files."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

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
        if self.sandbox not in (modes := get_args(SandboxMode)):
            raise InputError(f"sandbox must be one of {', '.join(modes)}, not {self.sandbox!r}")
        least = self.min_confidence
        if least is not None and not (isinstance(least, int | float) and 0 <= least <= 1):
            raise InputError(f"min_confidence must be a number from 0 to 1, not {least!r}")


def listed_paths(option: str, given: Any) -> tuple[str, ...]:
    listed = [given] if isinstance(given, str | os.PathLike) else given or ()
    try:
        return tuple(os.path.expanduser(path) for path in listed)
    except TypeError:
        raise InputError(f"{option} must be a path or a list of paths, not {given!r}") from None


def parse_size(size: int | float | str) -> int:
    """Bytes, from a number or from text such as "512MB" or "1.5 GiB". A kilobyte is 1024."""
    if isinstance(size, int | float) and math.isfinite(size):
        return int(size)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)(?:i?b)?", str(size).strip().lower())
    if match is None:
        raise InputError(f"memory must be a size such as 512MB or 2GB, not {size!r}")
    return int(float(match[1]) * _UNITS[match[2]])
