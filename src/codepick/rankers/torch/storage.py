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
from ..hyperparameters import AnyHParams
from ..inputs import RankerInput
from ..saved import BACKBONE, HEADS
from .backbone import Backbone, quietly
from .heads import Ranker, network_on


def _pretrained(hparams: AnyHParams) -> Backbone:
    backbone = Backbone(hparams.backbone, hparams.layers, hparams.revision)
    # A frozen backbone must come out the same whenever it is made.
    backbone.add_marks(torch.Generator().manual_seed(0) if hparams.frozen_layers else None)
    return backbone


def is_named(network: Ranker) -> bool:
    """Whether the hub has its backbone just as it is, so that its name is enough to save."""
    return network.is_heads_only and bool(network.hparams.revision)


def fresh(hparams: AnyHParams, seed: int) -> Ranker:
    transformers.set_seed(seed % 2**32)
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
    with quietly():
        for part in () if is_named(network) else (network.backbone, network.source.tokenizer):
            part.save_pretrained(folder / BACKBONE)
    safetensors.torch.save_model(network.heads, str(folder / HEADS))
    sums = []
    for path in [folder / HEADS, *sorted((folder / BACKBONE).glob("*.safetensors"))]:
        with path.open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(sums)


def load(folder: Path, hparams: AnyHParams) -> Ranker:
    device = usable_device(os.environ.get("CODEPICK_DEVICE") or None)
    is_saved = any((folder / BACKBONE).glob("*.safetensors"))
    network = None
    if is_saved or hparams.revision:
        network = network_on(
            Backbone(str(folder / BACKBONE)) if is_saved else _pretrained(hparams), hparams
        )
    if network is None or not (is_saved or is_named(network)):
        raise UnusableModelError(f"the ranker {folder} is damaged: its backbone has no weights")
    try:
        safetensors.torch.load_model(network.heads, folder / HEADS)
    except Exception as error:
        raise UnusableModelError(f"the ranker {folder} is damaged: {first_line(error)}") from None
    network.to(device)
    return network
