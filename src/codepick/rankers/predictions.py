"""A saved ranker's view of a problem's candidates, from the cache or from its network."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..cache.store import Cache
from ..errors import (
    CancelledError,
    CodepickWarning,
    InputError,
    ModelError,
    OptionError,
    UnusableModelError,
    needs_extra,
)
from ..hashing import digest
from ..kinds.base import Kind
from ..languages.cases import Program
from ..results import Diagnosis, Verdict
from .hyperparameters import AnyHParams
from .inputs import Listing, RankerInput
from .labels import EXECUTION, Prediction, error_in, feedback_target, in_own_numbering, outcome_of
from .saved import READY, SavedRanker, ready_ranker

if TYPE_CHECKING:
    from .torch.ranker import Ranker

# Enough to fill batches, and few enough that an interrupted run loses little.
_READ_TOGETHER = 128
_KEPT_LOADED = 4
_USUAL_METHOD = "coderanker"
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_network_in_use = threading.Lock()


@contextmanager
def needing_torch() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UnusableModelError(
            f"{needs_extra('trained rankers need', 'local')} ({error})"
        ) from None


@lru_cache(_KEPT_LOADED)
def _network(folder: Path, hparams: AnyHParams, identity: str) -> Ranker:
    """Kept between calls. The identity tells a ranker from one that was saved over it."""
    with needing_torch():
        from .torch.storage import load
    return load(folder, hparams)


class Rankers:
    """Those that one call was given, and the ones that codepick ships."""

    def __init__(
        self, saved: Sequence[SavedRanker], cache: Cache, cancelled: threading.Event, *, ready: bool
    ) -> None:
        """With `ready`, a shipped one serves even where no method is named."""
        self._saved, self._cache, self._cancelled, self._ready = saved, cache, cancelled, ready
        self.used: dict[Path, SavedRanker] = {}

    def find(self, method: str | None, name: str | None, kind: Kind) -> SavedRanker | None:
        """The first of this method and name, where None stands for any, or else the ready one."""
        for ranker in self._saved:
            if method in (None, ranker.description.hparams.method):
                if name is None or ranker.is_called(name):
                    return ranker
        if method is None:
            found = ready_ranker(_USUAL_METHOD, kind.name) if self._ready else None
            if self._ready and not found:
                _warn(f"no ranker is used, since none is ready for the kind {kind.name}")
            return found
        if name == READY or (name is None and (self._ready or not self._saved)):
            if found := ready_ranker(method, kind.name):
                return found
            raise InputError(
                f"{method} has no ready ranker for the kind {kind.name}: add --ranker FOLDER, "
                f"which `codepick train {method}` makes"
            )
        given = ", ".join(f"{r.given} is for {r.description.hparams.method}" for r in self._saved)
        called = f" called {name}" if name else ""
        raise OptionError(
            f"no ranker{called} was given for {method}: {given or 'add --ranker FOLDER'}"
        )

    def diagnoses(
        self,
        ranker: SavedRanker,
        kind: Kind,
        programs: Sequence[Program],
        read: Sequence[tuple[RankerInput, Listing]],
        *,
        feedback: bool,
    ) -> list[Diagnosis]:
        about, name = ranker.description, ranker.given
        self.used[ranker.folder] = ranker
        writes, language = getattr(about.hparams, "feedback_weight", 0), kind.language.name
        if feedback and not writes:
            raise UnusableModelError(f"the ranker {name} was not trained to write feedback")
        is_foreign = language not in (about.languages or [language])
        if kind.name not in about.kinds:
            trained = " and ".join(about.kinds)
            _warn(f"the ranker {name} was trained on the kind {trained}, and not on {kind.name}")
        elif is_foreign:
            trained = " and ".join(about.languages)
            _warn(f"the ranker {name} was trained on {trained}, and not on {language}")
        predicted = self._predictions(ranker, [shown for shown, _ in read], feedback)
        if any(each.is_cut for each in predicted.values()):
            _warn(
                f"the ranker {name} reads {about.hparams.max_length} tokens of a task and its "
                "program, and has not seen the end of a longer one"
            )
        diagnoses = []
        for program, (shown, listing) in zip(programs, read, strict=True):
            found = predicted[shown]
            if is_foreign or found.is_cut or not shown.lines:
                found = found._replace(line=None, feedback=None)
            found = _held_to_the_parser(found, program, listing) if writes else found
            diagnoses.append(_diagnosis(found, listing, about.classes))
        return diagnoses

    def _predictions(
        self, ranker: SavedRanker, read: list[RankerInput], feedback: bool
    ) -> dict[RankerInput, Prediction]:
        about = ranker.description
        keys = {r: digest("prediction", about.identity, feedback, *r) for r in dict.fromkeys(read)}
        found = {
            r: Prediction(*stored) for r, key in keys.items() if (stored := self._cache.get(key))
        }
        missing = [shown for shown in keys if shown not in found]
        for start in range(0, len(missing), _READ_TOGETHER):
            some = missing[start : start + _READ_TOGETHER]
            with _network_in_use:
                if self._cancelled.is_set():
                    raise CancelledError
                network = _network(ranker.folder, about.hparams, about.identity)
                network.keep_states(self._cache, training=False)
                found.update(zip(some, network.predict(some, feedback=feedback), strict=True))
            if not all(0 <= found[shown].chances[0] <= 1 for shown in some):
                raise ModelError(f"the ranker {ranker.given} gave scores that are not numbers")
            self._cache.put({keys[shown]: found[shown] for shown in some})
        return found


def _warn(message: str) -> None:
    warnings.warn(message, CodepickWarning, stacklevel=1)


def _held_to_the_parser(found: Prediction, program: Program, listing: Listing) -> Prediction:
    """Whether and where a program fails to parse is known, so no guess may say otherwise."""
    if known := program.syntax_error():
        verdict = Verdict(
            status="error",
            fault="syntax-error",
            error=known.error,
            message=known.message,
            line=known.line,
        )
        return found._replace(feedback=feedback_target(verdict, listing))
    is_refuted = program.parses and error_in(found.feedback or "") in _SYNTAX_ERRORS
    return found._replace(feedback=None) if is_refuted else found


def _diagnosis(found: Prediction, listing: Listing, classes: tuple[str, ...]) -> Diagnosis:
    likeliest = classes[found.chances.index(max(found.chances))]
    raises = EXECUTION in (likeliest, outcome_of(likeliest))
    line = listing.numbers[found.line] if raises and found.line is not None else None
    feedback = found.feedback
    if feedback:
        feedback, line = in_own_numbering(feedback, listing)
    fault = likeliest if len(classes) > 2 else None
    error = error_in(feedback) if feedback else None
    return Diagnosis(
        probability=found.chances[0], fault=fault, error=error, line=line, feedback=feedback
    )
