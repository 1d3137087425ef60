"""Makes, saves and loads a ranker's network. Weights are only ever safetensors."""

import hashlib
import os
import shutil
from pathlib import Path

import safetensors.torch
import torch
import transformers

from ...errors import UnusableModelError
from ...hashing import digest
from ...models.torch.loading import first_line, usable_device
from ..hyperparameters import AnyHParams, LeverHParams
from ..inputs import RankerInput
from ..saved import BACKBONE, HEADS
from .backbone import Backbone
from .heads import network_on
from .ranker import Ranker
from .reader import reader_of
from .surprisal import SurprisalRanker


def _pretrained(hparams: AnyHParams) -> Backbone:
    backbone = Backbone(hparams.backbone, hparams.layers, hparams.revision)
    # A frozen backbone must come out the same whenever it is made.
    backbone.add_marks(torch.Generator().manual_seed(0) if hparams.frozen_layers else None)
    return backbone


def _on_reader(hparams: AnyHParams, name: str, revision: str | None) -> Ranker:
    assert not isinstance(hparams, LeverHParams)
    return SurprisalRanker(reader_of(name, revision, hparams.max_length), hparams)


def fresh(hparams: AnyHParams, seed: int) -> Ranker:
    transformers.set_seed(seed % 2**32)
    if hparams.surprisal:
        return _on_reader(hparams, hparams.backbone, hparams.revision)
    backbone = _pretrained(hparams)
    if hparams.freeze_embeddings:
        backbone.model.get_input_embeddings().requires_grad_(False)
    network = network_on(backbone, hparams)
    # Finds a length that is too short, or a model that takes no text, before any labelling.
    network.predict([RankerInput("python", "task", ("program",))])
    return network


def save(network: Ranker, folder: Path) -> str:
    """Gives a digest of the weights."""
    if (folder / BACKBONE).exists():
        shutil.rmtree(folder / BACKBONE)
    network.save_backbone(folder / BACKBONE)
    safetensors.torch.save_model(network.heads, str(folder / HEADS))
    sums = []
    for path in [folder / HEADS, *sorted((folder / BACKBONE).glob("*.safetensors"))]:
        with path.open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(sums)


def _unloaded(folder: Path, hparams: AnyHParams) -> Ranker | None:
    saved = str(folder / BACKBONE) if any((folder / BACKBONE).glob("*.safetensors")) else None
    if saved and hparams.surprisal:
        return _on_reader(hparams, saved, None)
    if saved:
        return network_on(Backbone(saved), hparams)
    if not hparams.revision:
        return None
    if hparams.surprisal:
        return _on_reader(hparams, hparams.backbone, hparams.revision)
    network = network_on(_pretrained(hparams), hparams)
    return network if network.is_named else None


def load(folder: Path, hparams: AnyHParams) -> Ranker:
    device = usable_device(os.environ.get("CODEPICK_DEVICE") or None)
    if (network := _unloaded(folder, hparams)) is None:
        raise UnusableModelError(f"the ranker {folder} is damaged: its backbone has no weights")
    try:
        lacking, _ = safetensors.torch.load_model(network.heads, folder / HEADS, strict=False)
    except Exception as error:
        raise UnusableModelError(f"the ranker {folder} is damaged: {first_line(error)}") from None
    if lacking:
        raise UnusableModelError(f"the ranker {folder} is damaged: it lacks {min(lacking)}")
    network.to(device)
    return network
