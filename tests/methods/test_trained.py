"""The methods' arithmetic and errors. Given probabilities stand in for a verifier's."""

import json
import subprocess
import sys
from math import exp, log

import numpy as np
import pytest
from graded_pools import FUNCTIONS
from support import codepick, write_pool

from codepick import Diagnosis, InputError, rank_pool
from codepick.evidence.gathering import Gatherer
from codepick.models.protocol import Scored

CHANCES = [0.2, 0.2, 0.4, 0.9, 0.5, 0.5]
PROGRAMS = ["answer = 1", "answer = 1", "answer = 2 - 1", "answer = 2", "answer = x", "answer = y"]
LOGPROBS, COUNTS = [-2, -2, -8, -3, -1, -1], [2, 2, 4, 1, 1, 2]


@pytest.fixture
def lever(monkeypatch):
    given = [Diagnosis(probability=chance) for chance in CHANCES]
    monkeypatch.setattr(Gatherer, "_diagnoses", lambda *_, **__: given)

    def lever(options="", scorer=None, **fields):
        rows = zip(PROGRAMS, *fields.values(), strict=True)
        candidates = [dict(zip(["text", *fields], row, strict=True)) for row in rows]
        problem = {
            "prompt": "",
            "kind": "script",
            "entry_point": "answer",
            "candidates": candidates,
        }
        [ranking] = rank_pool([problem], f"lever{options}", scorer=scorer)
        return ranking

    return lever


def test_lever_sums_shares_over_equal_results_and_leaves_failures_alone(lever):
    assert np.exp(lever().scores) * 6 == pytest.approx([0.8, 0.8, 0.8, 0.9, 0.5, 0.5])
    assert np.exp(lever(":aggregate=false").scores) * 6 == pytest.approx(
        [0.4, 0.4, 0.4, 0.9, 0.5, 0.5]
    )
    assert lever(":prior=share", logprob=LOGPROBS).scores == lever().scores


def test_lever_counts_a_repeated_programs_likelihood_once(lever):
    one, given = log(0.2 * exp(-1) + 0.4 * exp(-2)), {"logprob": LOGPROBS, "token_count": COUNTS}
    rest = [log(0.9) - 3, log(0.5) - 1, log(0.5) - 0.5]
    assert lever(**given).scores == pytest.approx([one] * 3 + rest)
    summed = lever(":normalize=false", **given)
    assert summed.scores[0] == pytest.approx(log(0.2 * exp(-2) + 0.4 * exp(-8)))
    uncounted = lever(logprob=LOGPROBS)
    assert uncounted.scores == summed.scores
    assert "lack a token_count" in uncounted.warnings[0]
    with pytest.raises(InputError, match="needs a logprob"):
        lever(":prior=logprob")


class ByCharacter:
    """A scorer to which each character is a token, and as likely as any other."""

    name = identity = "by-character"
    sample = None

    def score(self, passages):
        return [Scored([-0.5] * len(passage.text), len(passage.text)) for passage in passages]


def test_lever_prefers_a_scorer_to_the_candidates_own_likelihoods(lever):
    found = lever(scorer=ByCharacter(), logprob=LOGPROBS).scores
    assert found == pytest.approx(np.log([0.6, 0.6, 0.6, 0.9, 0.5, 0.5]) - 0.5)
    assert lever(":normalize=false", ByCharacter()).scores[3] == pytest.approx(log(0.9) - 5)


def test_lever_can_only_reject_or_go_by_the_verifier(lever):
    scores = lever(":combine=reject:threshold=0.3").scores
    assert np.exp(scores[2:]) == pytest.approx([1 / 6] * 4)
    assert scores[0] == scores[1] < scores[2]
    assert lever(":combine=reject:threshold=1").best == 0
    assert np.exp(lever(":combine=verifier").scores) == pytest.approx(CHANCES)


@pytest.mark.parametrize("method", ["coderanker", "rankef", "lever"])
def test_a_kind_without_a_ready_ranker_fails_alone_and_is_told_how_to_train_one(method):
    problem = {"kind": "stdio", "prompt": "Double it.", "inputs": ["2"], "candidates": ["x", "y"]}
    found = list(rank_pool([problem, problem | {"kind": "bash", "inputs": []}], method))
    assert len(found) == 2
    assert all(f"add --ranker FOLDER, which `codepick train {method}`" in f.error for f in found)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has no ranker.json"),
        ("{", "is damaged"),
        (json.dumps({"format_version": 1, "recipe": {}}), "identity: this field is required"),
        (json.dumps({"format_version": 4}), "newer than this codepick"),
    ],
)
def test_a_folder_that_is_no_ranker_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "ranker.json").write_text(content)
    with pytest.raises(InputError, match=message):
        rank_pool(FUNCTIONS, "coderanker", ranker=tmp_path)


def test_the_command_needs_torch_only_to_train(tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", *FUNCTIONS)
    hidden = "import sys; sys.modules['torch'] = sys.modules['accelerate'] = None; import codepick.__main__"
    command = [sys.executable, "-c", hidden, "train", "lever", pool, "-o", tmp_path / "ranker"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "need the extra `local`" in done.stderr) == (2, True)
    done = codepick("rank", pool, "-m", "lever", "--ranker", tmp_path / "ranker")
    assert (done.returncode, "is no ranker" in done.stderr) == (2, True)
