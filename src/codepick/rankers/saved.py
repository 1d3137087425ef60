"""A ranker's folder, and the description of its training. Reading that needs no torch."""

import functools
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError, explain
from .hyperparameters import AnyHParams

# Raise this when a saved model would be read differently, or be given other tokens.
FORMAT_VERSION = 3
READY = "ready"
_SHIPPED = Path(__file__).with_name(READY)
DESCRIPTION, BACKBONE, HEADS, UNFINISHED = (
    "ranker.json",
    "backbone",
    "heads.safetensors",
    "unfinished",
)


class Description(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    format_version: int = FORMAT_VERSION
    identity: str
    """A digest of the weights and the hyperparameters, under which predictions are cached."""
    hparams: AnyHParams = Field(discriminator="method", alias="recipe")
    seed: int
    classes: tuple[str, ...]
    versions: dict[str, str]
    pools: list[str]
    kinds: list[str]
    languages: list[str] = []
    """Versions 1 and 2 did not note them."""
    training_problems: int
    validation_problems: int
    labels: dict[str, int]
    """How many distinct training candidates had each."""
    steps: int
    chosen_step: int
    history: list[dict[str, float]]
    """The loss and the validation figures at each checkpoint."""
    seen_problems: frozenset[str]
    seen_databases: frozenset[str]

    def as_json(self) -> str:
        fields = self.model_dump(mode="json", by_alias=True)
        for name in ("seen_problems", "seen_databases"):
            fields[name].sort()
        return json.dumps(fields, indent=1) + "\n"


@dataclass(frozen=True)
class SavedRanker:
    given: str
    folder: Path
    description: Description

    def is_called(self, name: str) -> bool:
        return Path(name) in (Path(self.given), Path(self.folder.name))


def ranker_parts(folder: Path) -> list[Path]:
    """What training writes in a folder, which may hold other files too."""
    return [folder / name for name in (DESCRIPTION, BACKBONE, HEADS, UNFINISHED)]


def ready_ranker(method: str, kind: str) -> SavedRanker | None:
    """The one that codepick ships for this method and kind."""
    folder = _SHIPPED / f"{method}-{kind}"
    return replace(_opened(folder), given=READY) if folder.is_dir() else None


@functools.cache
def _opened(folder: Path) -> SavedRanker:
    return open_ranker(folder)


def open_ranker(given: str | os.PathLike[str]) -> SavedRanker:
    name = os.fspath(given)
    folder = Path(os.path.abspath(os.path.expanduser(name)))
    path = folder / DESCRIPTION
    if not path.is_file():
        if (folder / UNFINISHED).is_dir():
            raise InputError(f"the training of {name} is unfinished: run it again to resume it")
        cause = f"it has no {DESCRIPTION}" if folder.is_dir() else "it is no folder"
        raise InputError(f"{name} is no ranker: {cause}. `codepick train` makes one")
    try:
        fields = json.loads(path.read_bytes())
        version = fields["format_version"]
        if version <= FORMAT_VERSION:
            _migrate(fields["recipe"])
            return SavedRanker(name, folder, Description.model_validate(fields))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else repr(error)
        raise InputError(f"{path} is damaged: {cause}") from None
    raise InputError(f"{name} is in ranker format {version}, newer than this codepick; upgrade it")


def _migrate(recipe: dict[str, Any]) -> None:
    """Version 2 had two losses that are gone. Neither played any part in a prediction."""
    recipe.pop("length_weight", None)
    if recipe.get("frozen_layers") and recipe["method"] == "rankef":
        recipe["feedback_weight"] = 0
