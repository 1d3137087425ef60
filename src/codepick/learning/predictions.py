"""A saved ranker's view of a problem's candidates, from the cache or from its network."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CodepickWarning, ModelError, UnusableModelError, needs_extra
from ..hashing import digest
from ..results import Diagnosis
from ..sandbox import CancelledError
from .labels import EXECUTION, in_own_numbering, outcome_of
from .listing import Listing
from .readings import Reading, readings
from .recipes import AnyRecipe, RankEFRecipe
from .records import Prediction
from .saved import SavedRanker

if TYPE_CHECKING:
    from ..evidence.engine import Engine
    from ..evidence.gathering import Gatherer
    from .torch.networks import Ranker

# Enough to fill batches, and few enough that an interrupted run loses little.
_READ_TOGETHER = 128
_KEPT_LOADED = 4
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
def _network(folder: Path, recipe: AnyRecipe, identity: str) -> Ranker:
    """Kept between calls. The identity tells a ranker from one that was saved over it."""
    with needing_torch():
        from .torch.storage import load
    return load(folder, recipe)


def diagnoses(ranker: SavedRanker, gatherer: Gatherer, *, feedback: bool) -> list[Diagnosis]:
    about, kind = ranker.description, gatherer.bench.kind.name
    if feedback and not (isinstance(about.recipe, RankEFRecipe) and about.recipe.feedback_weight):
        raise UnusableModelError(f"the ranker {ranker.given} was not trained to write feedback")
    if kind not in about.kinds:
        trained = " and ".join(about.kinds)
        message = f"the ranker {ranker.given} was trained on the kind {trained}, and not on {kind}"
        warnings.warn(message, CodepickWarning, stacklevel=1)
    read = readings(gatherer, about.recipe)
    found = _predictions(ranker, [reading for reading, _ in read], gatherer.bench.engine, feedback)
    return [_diagnosis(found[reading], listing, about.classes) for reading, listing in read]


def _predictions(
    ranker: SavedRanker, read: list[Reading], engine: Engine, feedback: bool
) -> dict[Reading, Prediction]:
    about = ranker.description
    keys = {r: digest("prediction", about.identity, feedback, *r) for r in dict.fromkeys(read)}
    found = {r: Prediction(*stored) for r, key in keys.items() if (stored := engine.cache.get(key))}
    missing = [reading for reading in keys if reading not in found]
    for start in range(0, len(missing), _READ_TOGETHER):
        some = missing[start : start + _READ_TOGETHER]
        with _network_in_use:
            if engine.sandbox.cancelled.is_set():
                raise CancelledError
            network = _network(ranker.folder, about.recipe, about.identity)
            found.update(zip(some, network.predict(some, feedback=feedback), strict=True))
        if not all(0 <= found[reading].chances[0] <= 1 for reading in some):
            raise ModelError(f"the ranker {ranker.given} gave scores that are not numbers")
        engine.cache.put({keys[reading]: found[reading] for reading in some})
    return found


def _diagnosis(found: Prediction, listing: Listing, classes: tuple[str, ...]) -> Diagnosis:
    likeliest = classes[found.chances.index(max(found.chances))]
    raises = EXECUTION in (likeliest, outcome_of(likeliest))
    line = listing.numbers[found.line] if raises and found.line is not None else None
    feedback = found.feedback
    if feedback:
        feedback, line = in_own_numbering(feedback, listing)
    fault = likeliest if len(classes) > 2 else None
    return Diagnosis(probability=found.chances[0], fault=fault, line=line, feedback=feedback)
