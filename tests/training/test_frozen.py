"""Training on a CPU: frozen layers, mutants, and the rankers that codepick ships."""

import random
from pathlib import Path

import pytest
from graded_pools import FUNCTIONS, QUERY, SCRIPTS
from harness import lacking

import codepick
from codepick.languages.python.mutation import mutant
from codepick.rankers import saved
from codepick.rankers.saved import open_ranker

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
HEADS_ONLY = {"frozen_layers": 1, "head_width": 16, "learning_rate": 1e-2}
CODE = "def f(xs, n):\n    # first\n    total = sum(xs) + 1\n    return total < n\n"


def picks(method, pool, **options):
    return [ranking.best for ranking in codepick.rank_pool(pool, method, **options)]


@pytest.mark.parametrize("method", ["coderanker", "lever"])
def test_a_head_learns_on_a_frozen_backbone(trained, method):
    options = HEADS_ONLY | {"samples": 3, "batch_size": 2, "ranking_weight": 1}
    assert picks(method, FUNCTIONS, ranker=trained(method, **options)) == [2, 2]


@pytest.mark.parametrize("layers", [1, 2])
def test_frozen_layers_read_each_program_once_over_all_steps_and_runs(
    backbone, tmp_path, monkeypatch, layers
):
    from backbones import BACKBONES, QUICK

    from codepick.rankers.torch import frozen

    backbone("encoder")
    packed, kept = frozen.packed, []
    monkeypatch.setattr(frozen, "packed", lambda values: kept.append(values) or packed(values))
    options = (
        QUICK
        | HEADS_ONLY
        | {"backbone": BACKBONES["encoder"], "layers": layers, "learning_rate": 1e-3}
    )
    codepick.train("coderanker", FUNCTIONS, tmp_path / "first", **options)
    # Six programs, and the one that each run tries its backbone on.
    assert len(kept) == 7
    codepick.train("coderanker", FUNCTIONS, tmp_path / "second", seed=1, **options)
    assert len(kept) == 8


def test_mutants_are_run_for_their_labels(trained):
    labels = [
        open_ranker(trained("coderanker", mutants=count)).description.labels for count in (0, 4)
    ]
    assert sum(labels[1].values()) > sum(labels[0].values())


@pytest.mark.parametrize("subtle", [True, False])
def test_a_mutant_parses_and_keeps_the_text_before_its_fault(subtle):
    made = {mutant(CODE, random.Random(seed), subtle=subtle) for seed in range(40)}
    for code in made:
        compile(code, "mutant", "exec")
        assert code != CODE and code.startswith("def f(xs, n):\n    # first\n")
    assert any(code.endswith("total <= n\n") for code in made) == subtle


READY = {
    "coderanker": [FUNCTIONS[0]],
    "rankef": [FUNCTIONS[0]],
    "lever": [FUNCTIONS[0], QUERY, SCRIPTS[0]],
}


@pytest.mark.xdist_group("real-model")
@pytest.mark.parametrize("method", READY)
def test_a_ready_ranker_needs_no_flag(torch, method):
    try:
        found = list(codepick.rank_pool(READY[method], method))
    except codepick.ModelError as error:
        lacking(f"the backbone cannot be fetched: {error}")
    assert all(len({each.probability for each in ranking.diagnoses}) > 1 for ranking in found)
    assert found[0].scores[2] > found[0].scores[1], "a stub must lose"
    if method == "rankef":
        assert (found[0].diagnoses[0].error, found[0].diagnoses[0].line) == ("NameError", 5)


def test_auto_says_where_it_has_no_ready_ranker():
    with pytest.warns(codepick.CodepickWarning, match="none is ready for the kind stdio"):
        codepick.rank("Echo.", ["print(input())", "1"], kind="stdio", no_run=True, ranker="ready")


def test_no_ready_ranker_has_seen_humaneval_and_each_names_its_backbone_s_commit():
    folders = list(Path(saved.__file__).with_name(saved.READY).iterdir())
    assert len(folders) == sum(map(len, READY.values()))
    for about in (open_ranker(folder).description for folder in folders):
        assert len(about.hparams.revision) == 40 and "humaneval" not in str(about.pools)


@pytest.mark.xdist_group("real-model")
def test_a_rankef_that_learned_only_the_feedbacks_words_still_gives_its_scores(torch):
    """The folder and the scores are from the release that wrote version 2."""
    folder = Path(__file__).parents[1] / "releases" / "frozen-rankef"
    try:
        [found] = codepick.rank_pool(FUNCTIONS[:1], "rankef", ranker=folder)
    except codepick.ModelError as error:
        lacking(f"the backbone cannot be fetched: {error}")
    assert found.scores == pytest.approx([0.02367, 0.00880, 0.93127], abs=1e-3)
