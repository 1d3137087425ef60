"""Makes, saves and loads a ranker's network. Weights are only ever safetensors."""

import hashlib
import os
import shutil
from pathlib import Path

import safetensors.torch
import transformers

from ...errors import UnusableModelError
from ...hashing import digest
from ...models.torch.loading import first_line, usable_device
from ..hyperparameters import AnyHParams
from ..inputs import RankerInput
from ..saved import BACKBONE, HEADS
from .backbone import Backbone, quietly
from .heads import Ranker, network_on


def fresh(hparams: AnyHParams, seed: int) -> Ranker:
    transformers.set_seed(seed % 2**32)
    backbone = Backbone(hparams.backbone, hparams.layers)
    backbone.add_marks()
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
        network.backbone.save_pretrained(folder / BACKBONE)
        network.source.tokenizer.save_pretrained(folder / BACKBONE)
    safetensors.torch.save_model(network.heads, str(folder / HEADS))
    sums = []
    for path in [folder / HEADS, *sorted((folder / BACKBONE).glob("*.safetensors"))]:
        with path.open("rb") as file:
            sums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(sums)


def load(folder: Path, hparams: AnyHParams) -> Ranker:
    device = usable_device(os.environ.get("CODEPICK_DEVICE") or None)
    if not any((folder / BACKBONE).glob("*.safetensors")):
        raise UnusableModelError(f"the ranker {folder} is damaged: its backbone has no weights")
    network = network_on(Backbone(str(folder / BACKBONE)), hparams)
    try:
        safetensors.torch.load_model(network.heads, folder / HEADS)
    except Exception as error:
        raise UnusableModelError(f"the ranker {folder} is damaged: {first_line(error)}") from None
    network.to(device)
    return network
