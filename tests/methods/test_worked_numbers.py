"""Each method on real programs whose results are known beforehand."""

import random
from math import sqrt

import numpy as np
import pytest

import codepick
from codepick.languages import bleu


def passing(*rows):
    """Programs that return these digits on the inputs 0, 1, 2 and so on. An x raises."""
    return [
        f"def f(i):\n    return int({row!r}[i])  + 0 * {number}" for number, row in enumerate(rows)
    ]


def asserts(*repeats):
    return [f"assert f({i}) == 1" for i, count in enumerate(repeats) for _ in range(count)]


def scores(method, candidates, tests=None, **arguments):
    return codepick.rank("", candidates, tests, method=method, **arguments).scores


def test_codet_takes_the_root_of_the_group_and_the_product_reverses_the_order():
    one, other = passing("10", "01")
    candidates, tests = [one] * 31 + [other] * 41, asserts(170, 147)
    rooted, plain = (
        scores("codet", candidates, tests),
        scores("codet:score=product", candidates, tests),
    )
    assert (round(rooted[0], 1), round(rooted[-1], 1)) == (946.5, 941.3)
    assert (plain[0], plain[-1]) == (31 * 170, 41 * 147)


def test_codet_ties_exactly_where_floats_would_not():
    one, other = passing("10", "01")
    assert len(set(scores("codet", [one] * 18 + [other] * 2, asserts(1, 3)))) == 1


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("codet", [3 * sqrt(3)] * 3 + [1, 0]),
        ("codet:score=programs", [3, 3, 3, 1, 0]),
        ("codet:score=tests", [3, 3, 3, 1, 0]),
        ("codet:dedupe=programs", [3 * sqrt(2)] * 3 + [1, 0]),
        ("codet:dedupe=tests", [2 * sqrt(3)] * 3 + [1, 0]),
        ("codet:dedupe=both", [2 * sqrt(2)] * 3 + [1, 0]),
        ("codet:ransac=500", [3 * sqrt(3)] * 3 + [1, 0]),
        ("most-tests", [3, 3, 3, 1, 0]),
        ("first", [5, 4, 3, 2, 1]),
    ],
)
def test_codet_options_and_baselines(method, expected):
    a, b, c, d = passing("110", "110", "001", "000")
    assert scores(method, [a, a + "  # again", b, c, d], asserts(2, 1, 1)) == pytest.approx(
        expected
    )


def test_ransac_scores_only_the_sets_that_it_draws():
    candidates, tests = passing("11", "11x", "10"), asserts(1, 1)
    found = {
        tuple(scores("codet:ransac=1", candidates, tests, seed=seed)) for seed in range(12) if seed
    }
    assert (
        {(sqrt(8), sqrt(8), 0), (0, 0, 1)} <= found <= {(sqrt(8), sqrt(8), 0), (0, 0, 1), (0, 0, 0)}
    )


def test_random_follows_the_seed():
    picks = [
        codepick.rank("", passing(*"12345678"), method="random", seed=seed).best
        for seed in (0, 0, 1, 2, 3)
    ]
    assert picks[0] == picks[1] and len(set(picks)) > 1


def test_the_example_filter_runs_the_method_on_the_survivors():
    found = scores(
        "codet:examples=true",
        passing("110", "110", "101"),
        asserts(1, 1),
        examples=["assert f(2) == 1"],
    )
    assert found[2] == 1 and found[0] == found[1] < 1


def test_the_trivial_filter_drops_constants_and_echoes():
    candidates = (
        ["def f(x): return 4"] * 3 + ["def f(x): return x"] * 3 + ["def f(x): return x * x"]
    )
    tests = ["assert f(2) == 4", "assert f(1) == 1", "assert f(3) == 8"]
    assert codepick.rank("", candidates, tests, method="codet:score=programs").best == 0
    assert (
        codepick.rank("", candidates, tests, method="codet:score=programs:nontrivial=true").best
        == 6
    )


def test_b4():
    found = scores("b4", passing("1100", "1100", "1110", "0001"), asserts(1, 1, 1, 1))
    assert [round(score, 2) for score in found] == [-70.42, -70.42, -65.23, -118.25]


def test_b4_counts_duplicates_unless_told_not_to():
    a, b, c, d = passing("1100", "1100", "1110", "0001")
    candidates, tests = [a, b, c, d, d], asserts(1, 1, 1, 3)
    assert round(scores("b4:dedupe=true", candidates, tests)[2], 2) == -65.23
    assert scores("b4", candidates, tests)[2] < -70


def test_srank():
    # Clusters of 2, 1 and 1 valid programs pass 2/3, 1/3 and 1/3 of the tests, so their weights
    # are 1/3, 1/12 and 1/12. The first overlaps each other by 2/3 and 0; those two by 1/3.
    candidates, tests = passing("112", "112", "102", "001", "111"), asserts(1, 1, 1)
    first, second, third = 1 / 3 + 2 / 3 / 12, 2 / 3 / 3 + 1 / 12 + 1 / 36, 1 / 36 + 1 / 12
    assert scores("srank", candidates, tests) == pytest.approx([first, first, second, third, 0])
    assert scores("srank:overlap=false:features=size", candidates, tests) == [
        0.5,
        0.5,
        0.25,
        0.25,
        0,
    ]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("vote", [2, 2, 1, 0, 0, 0, 0]),
        ("mbr-exec", [2, 2, 1, 0, 0, 0, 0]),
        ("alphacode", [2, 2, 1, 2, 2, 0, 0]),
        ("mbr-exec:match=mean:invent=0", [7 / 14, 7 / 14, 6 / 14, 5 / 14, 5 / 14, 0, 0]),
    ],
)
def test_agreement(method, expected):
    candidates = passing("12", "12", "13", "1x", "1x", "xx", "xx")
    assert scores(method, candidates, inputs=[[0], "f(1)"]) == pytest.approx(expected)


def test_an_input_that_most_programs_refuse_counts_against_none():
    assert scores("vote", passing("1x", "1x", "25"), inputs=[[0], [1]]) == [2, 2, 1]


def test_mbr_exec_breaks_ties_by_log_probability_and_vote_by_beam_order():
    texts = passing("1", "2", "2", "1", "3")
    candidates = [
        {"text": text, "logprob": p} for text, p in zip(texts, (-3, -4, -2, -5, -1), strict=True)
    ]
    assert codepick.rank("", candidates, inputs=[[0]], method="mbr-exec").best == 2
    beam = scores("vote", texts, inputs=[[0]], ordered=True)
    assert beam[0] == beam[3] > beam[1] == beam[2] > beam[4]


def test_values_agree_as_python_compares_them_and_nan_agrees_with_nan():
    returned = [
        "{'a': 1, 'b': 0.1 + 0.2}",
        "{'b': 0.3, 'a': 1.0}",
        "float('nan')",
        "-float('nan')",
        "(1,)",
        "[1]",
        "object()",
        "object()",
    ]
    assert scores("vote", [f"def f(): return {value}" for value in returned], inputs=[[]]) == [
        2,
        2,
        2,
        2,
        1,
        1,
        0,
        0,
    ]


def test_mbr_bleu():
    # "abcde" and "abcdx" share 4/5, 3/4, 2/3 and 1/2 of their n-grams, and none with "zzzzz".
    near = (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    found = scores("mbr-bleu", ["abcde", "abcde", "abcdx", "zzzzz"], kind="bash")
    assert found == pytest.approx([2 + near, 2 + near, 1 + 2 * near, 1])


@pytest.mark.parametrize(
    "method", ["auto", "codet", "b4", "srank", "alphacode", "mbr-exec", "vote", "most-tests"]
)
def test_no_evidence_gives_ties_and_a_warning(method):
    with pytest.warns(codepick.CodepickWarning, match="candidates tie"):
        assert scores(method, passing("1", "2", "2")) == [0, 0, 0]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("codex", "Did you mean codet"),
        ("oracle", "no method"),
        ("codet:rounds=3", "options are"),
        ("b4:beta=-1", "beta: should be greater"),
        ("codet:score", "score=VALUE"),
    ],
)
def test_a_bad_method_is_explained(spec, cause):
    with pytest.raises(codepick.InputError, match=cause):
        scores(spec, passing("1"))


@pytest.mark.parametrize(
    ("template", "results", "compare"),
    [
        ("def f(x): return {}", ["[9]", "[1, 2]", "[2, 1]"], {"rule": "unordered"}),
        ("def f(x): return {}", ["[9]", "[1, 1]", "[1]"], {"rule": "set"}),
        ("def f(x): return {}", ["[9.0]", "[3.1416]", "[3.14159]"], {"atol": 1e-3}),
        ("def f(x): return {}", ["7", "1234", "1234.2"], {"rtol": 0.01}),
        ("answer = {}", ["1e-7", "3e-7", "3.00001e-7"], {"rtol": 1e-3}),
    ],
)
def test_votes_go_by_the_problem_s_own_comparison(template, results, compare):
    how = {"inputs": [[0]]} if template.startswith("def") else {"kind": "script"}
    candidates = list(map(template.format, results))
    ranked = [
        codepick.rank("", candidates, method="vote", compare=c, **how).scores for c in (compare, {})
    ]
    assert ranked[0] == [1, 2, 2] != ranked[1]


def test_bleu_against_all_at_once_is_sacrebleu_s_pair_by_pair():
    rng = random.Random(0)
    texts = [bleu.Grams(rng.choices("abc ", k=rng.randrange(12))) for _ in range(50)]
    weights = rng.choices([1, 2, 3], k=50)
    pairs = [[bleu.bleu(bleu.statistics(a, b), smooth=True) for b in texts] for a in texts]
    assert bleu.summed_bleu(texts, weights) == pytest.approx(np.array(pairs) @ weights, abs=1e-4)
