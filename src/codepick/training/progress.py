"""What a training run tells of itself as it goes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..rankers.labelled import Corpus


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
