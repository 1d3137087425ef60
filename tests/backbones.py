"""Small real backbones, and rankers that are trained on them."""

import importlib.util
import os

import pytest
from graded_pools import FUNCTIONS

from codepick import ModelError, train

BACKBONES = {
    "encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "encoder-decoder": "google-t5/t5-small",
    "decoder": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
QUICK = {
    "layers": 1,
    "freeze_embeddings": True,
    "pooling": "mean",
    "validation": 0,
    "checkpoints": 1,
    "steps": 20,
    "batch_size": 6,
    "learning_rate": 1e-3,
}


@pytest.fixture(scope="session")
def torch():
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "accelerate"))):
        pytest.skip("needs the local extra: pip install -e '.[local]'")
    module = importlib.import_module("torch")
    threads = module.get_num_threads()
    # Other tests run beside these, and torch's threads wait for each other by spinning.
    module.set_num_threads(1)
    yield module
    module.set_num_threads(threads)


@pytest.fixture(scope="session")
def backbone(torch, tmp_path_factory):
    """The folder of a real model's first layer, by its architecture."""
    from codepick.rankers.torch.backbone import Backbone

    folders = {}

    def backbone(architecture):
        if architecture not in folders:
            try:
                loaded = Backbone(BACKBONES[architecture], layers=1)
            except ModelError as error:
                if os.environ.get("CI"):
                    raise
                pytest.skip(f"the model cannot be fetched: {error}")
            folders[architecture] = tmp_path_factory.mktemp(architecture)
            loaded.model.save_pretrained(folders[architecture])
            loaded.tokenizer.save_pretrained(folders[architecture])
        return str(folders[architecture])

    return backbone


@pytest.fixture(scope="session")
def trained(backbone, tmp_path_factory):
    """Each distinct ranker is trained once."""
    folders, runs = {}, tmp_path_factory.mktemp("runs")

    def trained(method, architecture="encoder", pool=FUNCTIONS, **options):
        key = repr((method, architecture, pool, sorted(options.items())))
        if key not in folders:
            given = QUICK | {"backbone": backbone(architecture), "cache_dir": runs} | options
            folders[key] = train(method, pool, tmp_path_factory.mktemp(method), **given)
        return folders[key]

    return trained
