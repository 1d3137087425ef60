"""The labelled data of a training run, and what the run tells of itself as it goes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from ..arrays import Numbers, Vector
from ..rankers.labels import Example
from ..results import Failure


@dataclass(frozen=True)
class Labelled:
    """One problem of one pool."""

    kind: str
    examples: list[Example]
    warnings: list[str]
    masses: Vector | None = None
    groups: Numbers | None = None
    """With `masses`, what LEVER needs besides its verifier in order to rank."""


@dataclass
class Corpus:
    training: list[list[Example]] = field(default_factory=list)
    """Each problem's distinct examples, from all pools."""
    validation: list[Labelled] = field(default_factory=list)
    kinds: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)


class Progress:
    """Tells nobody. The command shows each of these."""

    def phase(self, verb: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Gives what to call after each of `total` steps."""
        return _unwatched()

    def labelled(self, corpus: Corpus) -> None:
        pass

    def resumed(self, step: int) -> None:
        pass

    def checkpoint(self, figures: Mapping[str, float], steps: int) -> None:
        pass


@contextmanager
def _unwatched() -> Iterator[Callable[[], None]]:
    yield lambda: None
