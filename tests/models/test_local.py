"""The local back end on tiny models of several architectures, against plain forward passes."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from models.fakes import DOUBLE, RIGHT, WRONG
from models.reference import assert_scores_match

import codepick
from codepick import ModelError
from codepick.errors import CancelledError
from codepick.models import LocalModel, Passage, Request

CONTEXT = "def add(a, b):\n    '''Add two numbers.'''\n"
PASSAGES = [
    Passage(CONTEXT, "    return a + b"),
    Passage(CONTEXT, "    return a"),
    Passage(CONTEXT + "    total = a\n", "    return total + b  # é, 数" * 4),
    Passage(CONTEXT, "    return a + b"),
    Passage(CONTEXT + "    ret", "urn b"),
]
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "head_dim": 8}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 256}
ARCHITECTURES = {
    "llama": SIZES,
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 256},
    "mistral": SIZES | {"sliding_window": 5},
    "gemma2": SIZES | {"sliding_window": 5, "final_logit_softcapping": 2.0},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
}


@pytest.fixture(scope="module")
def tiny(with_torch, tmp_path_factory):
    import tokenizers
    import torch
    import transformers

    trained = tokenizers.ByteLevelBPETokenizer()
    text = [passage.context + passage.text for passage in PASSAGES]
    trained.train_from_iterator(text, 300, special_tokens=["<end>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(trained.to_str()), eos_token="<end>"
    )

    def save(name="llama", folder=None, seed=0, dtype="float32"):
        folder = folder or tmp_path_factory.mktemp(name)
        common = {"vocab_size": len(tokenizer), "eos_token_id": 0, "bos_token_id": 0}
        config = transformers.AutoConfig.for_model(
            name, initializer_range=0.3, **common, **ARCHITECTURES[name]
        )
        torch.manual_seed(seed)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return LocalModel(folder, device="cpu", dtype=dtype)

    return save


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scores_equal_a_plain_forward_pass(tiny, architecture):
    model = tiny(architecture)
    # The later calls continue from a part of a kept prefix, from all of one, and from none.
    shorter = [Passage(CONTEXT[:20], " more"), Passage(CONTEXT[:20] + "x y z", " w")]
    assert_scores_match(model, PASSAGES, shorter, PASSAGES[2:3], [Passage("x", "y"), *shorter])


def test_shared_text_is_read_once_and_only_scored_tokens_get_logits(tiny):
    model, read, projected = tiny(), [], []
    network = model._network.model
    network.get_input_embeddings().register_forward_hook(lambda _, x, y: read.append(x[0].numel()))
    network.get_output_embeddings().register_forward_hook(
        lambda _, x, y: projected.append(y.shape[:-1].numel())
    )
    passages = [Passage(CONTEXT * 5, f"    return {digit}") for digit in (1, 2, 3, 3)]
    scored = model.score(passages)
    own = len(scored[0].logprobs)
    assert read == [scored[0].prompt_tokens - own - 1, 3 * own]
    assert projected == [3 * own]
    model.score(passages[:1])
    assert read[2:] == [own]


def test_demonstrations_are_read_once_however_problems_interleave(tiny):
    model, read = tiny(), []
    embeddings = model._network.model.get_input_embeddings()
    embeddings.register_forward_hook(lambda _, x, y: read.append(x[0].numel()))
    views = [view + CONTEXT * 4 for view in "abc"]
    for view in views:
        model.score([Passage(view + "0 = ", "x")])
    whole = read[0]
    read.clear()
    for view in views:
        for problem in "123":
            model.score([Passage(f"{view}{problem} = ", "x")])
    assert max(read) < whole / 4


def test_edges_of_a_passage(tiny):
    first, nothing, spelled = tiny().score(
        [Passage("", "x"), Passage("x", ""), Passage("x", "<end>")]
    )
    assert (len(first.logprobs), len(nothing.logprobs)) == (1, 0)
    assert len(spelled.logprobs) > 1


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "mamba"])
def test_each_sample_s_log_probability_is_that_of_its_own_tokens(tiny, architecture):
    import torch

    from codepick.models.torch import decoding

    network = tiny(architecture)._network
    request = Request(prompt=CONTEXT, n=6, max_tokens=40, temperature=2, stop=tuple("aeiou"))
    prompt, own = network.tokenizer(CONTEXT).input_ids, decoding.Decoding(network, request)
    while not own.is_over:
        decoding.advance([own])
    rows = own._rows
    with torch.inference_mode():
        assert len({len(row.tokens) for row in rows}) > 1
        for row in rows:
            logprobs = network.model(torch.tensor([prompt + row.tokens])).logits[0].log_softmax(-1)
            expected = [logprobs[len(prompt) - 1 + at, t].item() for at, t in enumerate(row.tokens)]
            assert row.logprobs == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("top_p", [0.9, 1])
def test_tokens_are_drawn_as_often_as_the_nucleus_has_them_however_long_it_is(with_torch, top_p):
    import torch

    from codepick.models.torch.decoding import _choose

    logprobs = torch.linspace(0, -0.01, 1000).log_softmax(0).expand(4000, -1)
    request = Request(prompt="", temperature=1, top_p=top_p)
    drawn = _choose(logprobs, request, torch.Generator().manual_seed(0)).float()
    assert (drawn.mean(), drawn.max()) == pytest.approx((500 * top_p, 1000 * top_p), abs=15)


@pytest.mark.parametrize("architecture", ["llama", "mistral"])
def test_in_int8_scores_stay_close_and_requests_in_flight_share_passes(tiny, architecture):
    model, widths = tiny(architecture, dtype="int8"), []
    exact, rounded = (each.score(PASSAGES[:1])[0] for each in (tiny(architecture), model))
    assert exact != rounded and rounded.logprobs == pytest.approx(exact.logprobs, abs=0.5)
    requests = [Request(prompt=CONTEXT[:end], n=2, max_tokens=60) for end in (5, 12, 30)]
    alone = list(map(model.sample, requests))
    model._network.model.register_forward_pre_hook(lambda _, given: widths.append(len(given[0])))
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(model.sample, requests)) == alone
    assert (max(widths) > 2) == (architecture == "llama")


def test_sampling_follows_its_seed_and_its_limits(tiny):
    model = tiny()

    def texts(**how):
        replies = model.sample(Request(prompt=CONTEXT, n=4, max_tokens=8, **how)).replies
        assert all(reply.token_count == 8 for reply in replies if reply.cut_off)
        return [reply.text for reply in replies]

    assert texts(seed=1) == texts(seed=1) != texts(seed=2)
    assert texts(top_p=1e-6) == texts(temperature=0) == texts(temperature=0)[:1] * 4
    whole = texts(seed=1)[0]
    stop = next(character for character in whole if character.isascii())
    assert texts(seed=1, stop=(stop,))[0] == whole.partition(stop)[0]
    cancelled = threading.Event()
    cancelled.set()
    with pytest.raises(CancelledError):
        texts(cancelled=cancelled)


def test_scores_are_cached_until_the_checkpoint_changes(tiny, tmp_path):
    def rank():
        spent = []
        ranking = codepick.rank(
            DOUBLE,
            [RIGHT, WRONG],
            method="coder",
            scorer=f"local:{tmp_path}",
            on_usage=spent.append,
        )
        return ranking.scores, len(spent)

    tiny(folder=tmp_path)
    first, requests = rank()
    assert (requests, rank()) == (1, (first, 0))
    tiny(folder=tmp_path, seed=1)
    assert rank()[0] != first


def test_what_cannot_be_done_is_said(tiny, tmp_path):
    import transformers

    model = tiny()
    with pytest.raises(ModelError, match="at most 256 tokens"):
        model.score([Passage("x", " y" * 300)])
    with pytest.raises(ModelError, match="no chat template"):
        codepick.solve(DOUBLE, LocalModel(model.name, chat=True))
    with pytest.raises(ModelError, match="CODEPICK_DEVICE"):
        LocalModel(model.name, device="abacus").score([])
    with pytest.raises(ModelError, match="is no folder"):
        LocalModel(tmp_path / "absent").score([])
    transformers.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="left to right"):
        LocalModel(tmp_path).score([])


def test_a_checkpoint_s_own_code_is_not_run(with_torch, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "x", "auto_map": {"AutoConfig": "x.C"}}')
    (tmp_path / "x.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="no code of its own"):
        LocalModel(tmp_path).score([])
    assert not (tmp_path / "ran").exists()


def test_without_torch_the_error_gives_the_install_command():
    script = "import sys; sys.modules['torch'] = None; from codepick.cli import main; main()"
    arguments = [sys.executable, "-c", script, "solve", DOUBLE, "--model", "local:some/model"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install '.[local]'" in done.stderr
