"""Makes, saves and loads a ranker's network. Weights are only ever safetensors."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

import safetensors.torch
import transformers

from ...errors import UnusableModelError
from ...hashing import digest
from ...models.torch.loading import first_line, usable_device
from ..readings import Reading
from ..recipes import AnyRecipe
from ..saved import BACKBONE, HEADS
from .backbone import Backbone, quietly
from .networks import Ranker, network_on


def fresh(recipe: AnyRecipe, seed: int) -> Ranker:
    transformers.set_seed(seed % 2**32)
    backbone = Backbone(recipe.backbone, recipe.layers)
    backbone.add_marks()
    if recipe.freeze_embeddings:
        backbone.model.get_input_embeddings().requires_grad_(False)
    network = network_on(backbone, recipe)
    # Finds a length that is too short, or a model that takes no text, before any labelling.
    network.predict([Reading("python", "task", ("program",))])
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


def load(folder: Path, recipe: AnyRecipe) -> Ranker:
    device = usable_device(os.environ.get("CODEPICK_DEVICE") or None)
    if not any((folder / BACKBONE).glob("*.safetensors")):
        raise UnusableModelError(f"the ranker {folder} is damaged: its backbone has no weights")
    network = network_on(Backbone(str(folder / BACKBONE)), recipe)
    try:
        safetensors.torch.load_model(network.heads, folder / HEADS)
    except Exception as error:
        raise UnusableModelError(f"the ranker {folder} is damaged: {first_line(error)}") from None
    network.to(device)
    return network
