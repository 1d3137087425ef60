"""With `no_run`, auto goes by the programs' text alone."""

import pytest
from graded_pools import QUERY
from models.fakes import FakeModel

import codepick

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
RIGHT = ["def f(xs):\n    return max(xs)", "def f(values):\n    return max(values)"]
FLAWED = ["def f(xs):\n    pass", "def f(xs):\n    return maxi(xs)", "def f(xs) return 1"]


def test_nothing_runs_and_visible_flaws_lose(started):
    ranking = codepick.rank(
        "Write f(xs).", FLAWED * 45 + RIGHT, ["assert f([1]) == 1"], no_run=True
    )
    assert ranking.code.strip() in RIGHT and 0 < ranking.confidence < 1 and not started


def test_a_query_that_names_what_the_schema_lacks_loses():
    queries = [QUERY["candidates"][1]] * 2 + [QUERY["candidates"][2]]
    assert codepick.rank(QUERY["prompt"], queries, schema=QUERY["schema"], no_run=True).best == 2


def test_a_scorer_s_likelihood_counts():
    scorer = FakeModel(judge=lambda passage: -1.0 if "min" in passage.text else -5.0)
    candidates = [RIGHT[0], RIGHT[0].replace("max", "min")]
    assert codepick.rank("Write f(xs).", candidates, no_run=True, scorer=scorer).best == 1


def test_a_method_that_must_run_programs_is_refused():
    with pytest.raises(codepick.InputError, match="cannot be used with --no-run"):
        codepick.rank("", RIGHT, method="vote", no_run=True)
