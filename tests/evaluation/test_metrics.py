from itertools import combinations

import numpy as np
import pytest

import codepick
from codepick.evaluation.metrics import pass_at_k, ranked_pass_at_k


@pytest.mark.parametrize(
    ("total", "correct", "k"), [(6, 2, 1), (6, 2, 3), (6, 0, 2), (6, 5, 2), (3, 1, 10)]
)
def test_pass_at_k_is_the_share_of_subsets_with_a_correct_sample(total, correct, k):
    subsets = list(combinations(range(total), min(k, total)))
    assert pass_at_k(total, correct, k) == pytest.approx(
        sum(min(s) < correct for s in subsets) / len(subsets)
    )


def test_ranked_picks_are_dealt_to_the_tiers_in_turn():
    scores, correct = np.array([2.0] * 2 + [1.0] * 5), np.array([1, 0, 1, 0, 0, 0, 0], dtype=bool)
    assert [ranked_pass_at_k(scores, correct, k) for k in (1, 2, 3)] == pytest.approx(
        [0.5, 0.6, 0.8]
    )


def test_candidates_outside_every_group_get_no_pick_unless_there_is_no_group():
    scores, correct = np.array([1.0, 0, 0]), np.array([False, True, False])
    assert ranked_pass_at_k(scores, correct, 2, np.array([True, False, False])) == 0
    assert ranked_pass_at_k(scores * 0, correct, 2, np.zeros(3, dtype=bool)) == pytest.approx(2 / 3)


RIGHT, WRONG, BROKEN = "def f(x): return 2 * x", "def f(x): return x + 2", "def f(x): return y"


def problem(*candidates):
    return {
        "prompt": "",
        "candidates": candidates,
        "tests": ["assert f(3) == 6"],
        "reference": {"tests": ["assert f(5) == 10"]},
    }


def test_an_evaluation_with_its_paired_difference():
    pool = (
        [problem(BROKEN, WRONG, WRONG, RIGHT)] * 10
        + [problem(WRONG, BROKEN)] * 10
        + [{"prompt": "", "candidates": [RIGHT]}]
    )
    found = codepick.evaluate(pool, "codet,first,random", k=[3])
    assert (found.problems, len(found.errors)) == (20, 1)
    assert {name: figures["pass@1"] for name, figures in found.methods.items()} == {
        "codet": 0.5,
        "first": 0,
        "random": 0.125,
        "oracle": 0.5,
    }
    assert found.methods["random"]["pass@3"] == 0.375
    assert (found.methods["first"]["exec@1"], found.methods["random"]["exec@1"]) == (0.5, 0.625)
    assert found.gains["codet"]["pass@1"] == 0.375
    # Ten wins in twenty: the binomial's middle 95% runs from 6 to 14 of them.
    assert found.intervals["codet"]["pass@1"] == pytest.approx((0.3, 0.7))
    assert found.gain_intervals["codet"]["pass@1"] == pytest.approx((0.75 * 0.3, 0.75 * 0.7))
    assert codepick.evaluate(pool, "codet,first,random", k=[3]) == found


def test_the_reference_changes_no_score():
    seen = problem(WRONG, RIGHT) | {"tests": ["assert f(2) == 4"]}
    methods = "auto,codet,b4,srank,vote,mbr-exec:match=mean"
    picks = [
        codepick.evaluate([seen | {"reference": {"tests": [test]}}], methods).methods
        for test in ("assert f(5) == 10", "assert f(5) == 7")
    ]
    assert all(picks[0][m]["pass@1"] + picks[1][m]["pass@1"] == 1 for m in methods.split(","))
