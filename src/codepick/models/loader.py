"""The options of every call that may use a language model."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

from ..errors import InputError
from .local_model import LocalModel
from .protocol import Model, Request, Usage
from .server_model import ServerModel

if TYPE_CHECKING:
    from ..rankers.saved import SavedRanker

_NAME = re.compile(
    r"(?P<local>local:)?(?P<base>base:)?(?P<name>.*?)(?:@(?P<url>https?://.*))?", re.S
)


class ModelOptions(TypedDict, total=False):
    scorer: str | Model | None
    """The model that scores text for `coder`, `reviewer` and `coder-reviewer`."""
    ranker: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
    """The folder that `codepick train` saved a ranker in, or several."""
    demos: str | os.PathLike[str] | None
    """A pool whose first solved problems are shown to the model as demonstrations."""
    shots: int
    """How many of them. The default is 3."""
    templates: str | os.PathLike[str] | None
    """A folder of Jinja templates that replace the built-in prompts."""
    replies: str | os.PathLike[str] | bool
    """The file that saves models' replies, or False to save none and reuse none."""
    concurrency: int
    """The most requests in flight. The default is 8."""
    budget: int | None
    """The most tokens to spend, prompts included."""
    on_usage: Callable[[Usage], object] | None
    """Called with the running total whenever it changes, from any thread."""


@dataclass(frozen=True)
class ModelSettings:
    scorer: Model | None = None
    rankers: tuple[SavedRanker, ...] = ()
    demos: str | os.PathLike[str] | None = None
    shots: int = 3
    templates: str | os.PathLike[str] | None = None
    replies: str | os.PathLike[str] | bool = True
    concurrency: int = 8
    budget: int | None = None
    on_usage: Callable[[Usage], object] | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> ModelSettings:
        """Removes its own from the options."""
        own = {name: options.pop(name) for name in ModelOptions.__annotations__ if name in options}
        if own.get("scorer") is not None:
            own["scorer"] = open_model(own["scorer"])
        if own.get("replies") == "none":
            own["replies"] = False
        if folders := own.pop("ranker", None):
            from ..rankers.saved import open_rankers

            own["rankers"] = open_rankers(folders)
        return cls(**own)

    def __post_init__(self) -> None:
        require_count("shots", self.shots, 0)
        require_count("concurrency", self.concurrency, 1)
        if self.budget is not None:
            require_count("budget", self.budget, 1)
        if self.templates is not None and not os.path.isdir(self.templates):
            raise InputError(f"templates: {os.fspath(self.templates)} is no folder")

    def signature(self) -> dict[str, Any]:
        """What an evaluation's figures depend on."""
        found: dict[str, Any] = {}
        if self.rankers:
            found["rankers"] = {
                ranker.given: ranker.description.identity for ranker in self.rankers
            }
        if self.scorer is not None:
            paths = {"demos": self.demos, "templates": self.templates}
            found["scorer"] = self.scorer.name
            found |= {name: os.fspath(path) for name, path in paths.items() if path}
            found |= {"shots": self.shots} if self.demos else {}
        return found


class SamplingOptions(TypedDict, total=False):
    n: int
    """Programs to sample. The default is 10."""
    temperature: float
    """The default is 0.8."""
    top_p: float
    """The default is 0.95."""
    max_tokens: int
    """The longest reply, its reasoning included. The default is 2048."""
    greedy: bool
    """Put one more sample first, drawn at temperature 0."""
    test_model: str | Model | None
    """The model that writes tests, if not the one that writes programs."""
    test_samples: int
    """Replies to ask for tests. The default is 5."""
    tests_per_sample: int
    """The most tests to take from one reply. The default is 5."""
    strip_examples: bool
    """Keep the task's worked examples from the model."""


@dataclass(frozen=True)
class Sampling:
    model: Model
    n: int = 10
    temperature: float = Request.temperature
    top_p: float = Request.top_p
    max_tokens: int = Request.max_tokens
    greedy: bool = False
    test_model: Model | None = None
    test_samples: int = 5
    tests_per_sample: int = 5
    strip_examples: bool = False

    @classmethod
    def taken_from(cls, model: str | Model, options: dict[str, Any]) -> Sampling:
        """Removes its own from the options, and loads a model that is named twice only once."""
        own = {key: options.pop(key) for key in SamplingOptions.__annotations__ if key in options}
        opened = {model: open_model(model)} if isinstance(model, str) else {}
        for given, role in ((own, "test_model"), (options, "scorer")):
            if isinstance(name := given.get(role), str):
                given[role] = opened.setdefault(name, open_model(name))
            elif name is not None:
                open_model(name)
        return cls(opened[model] if isinstance(model, str) else open_model(model), **own)

    def __post_init__(self) -> None:
        require_count("n", self.n, 0)
        require_count("max_tokens", self.max_tokens, 1)
        require_count("test_samples", self.test_samples, 0)
        require_count("tests_per_sample", self.tests_per_sample, 1)
        if not isinstance(self.temperature, int | float) or not 0 <= self.temperature < math.inf:
            raise InputError(f"temperature must be 0 or more, not {self.temperature!r}")
        require_share("top_p", self.top_p)


def require_share(name: str, value: object) -> None:
    if not isinstance(value, int | float) or not 0 < value <= 1:
        raise InputError(f"{name} must be over 0 and at most 1, not {value!r}")


def require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")


def open_model(model: str | Model) -> Model:
    """From `[local:][base:]NAME[@URL]`. Nothing is loaded or contacted yet."""
    if not isinstance(model, str):
        # Looked up on the class, since reading a property may load the model.
        if all(hasattr(type(model), name) for name in ("sample", "score")):
            return model
        raise InputError(
            f"a model is a name or a codepick.models.Model, not {type(model).__name__}"
        )
    parts = _NAME.fullmatch(model.strip())
    if not parts or not parts["name"]:
        raise InputError("a model is given as NAME, NAME@URL or local:NAME, and this has no name")
    if not parts["local"]:
        return ServerModel(parts["name"], base_url=parts["url"], chat=not parts["base"])
    if parts["url"]:
        raise InputError("a local model has no URL: give either local:NAME or NAME@URL")
    return LocalModel(parts["name"], chat=False if parts["base"] else None)
