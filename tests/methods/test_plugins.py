import numpy as np
import pytest

from codepick import CodepickError, InputError, rank
from codepick.methods import Scores
from codepick.methods.baselines import First

PACKAGE = """
import numpy as np
from codepick.methods import Method, Scores

class Shortest(Method):
    name = "shortest"
    sign: int = -1

    def score_all(self, evidence):
        return Scores(np.array([self.sign * float(len(p.code)) for p in evidence.programs]))
"""
ENTRY_POINTS = """
[codepick.methods]
shortest = their_methods:Shortest
first = their_methods:Shortest
absent = their_other_methods:Longest
numpy = their_methods:np
"""
TASK = "def f(x):\n", ["    return x + 0\n", "    return x\n", "    return y\n"]


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "their_methods.py").write_text(PACKAGE)
    record = tmp_path / "their_methods-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: their-methods\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)


def test_another_packages_method_has_options_and_filters():
    assert rank(*TASK, method="shortest:sign=1").best == 0
    scores = rank(*TASK, inputs=["f(1)"], method="shortest:executable=true").scores
    assert scores[1] > scores[0] > scores[2]


def test_it_cannot_replace_a_built_in_method():
    assert rank(*TASK, method="first").best == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("shortets", "Did you mean shortest"),
        ("absent", "cannot be loaded from their_other_methods:Longest: ModuleNotFoundError"),
        ("numpy", "no subclass of codepick.methods.Method"),
    ],
)
def test_a_mistake_is_named(name, message):
    with pytest.raises(InputError, match=message):
        rank(*TASK, method=name)


@pytest.mark.parametrize("made", ["np.zeros(3)", "Scores([1.0])", "Scores([1, 2, float('nan')])"])
def test_a_method_that_returns_the_wrong_thing_is_named(made, monkeypatch):
    monkeypatch.setattr(First, "score_all", lambda *_: eval(made, {"np": np, "Scores": Scores}))
    with pytest.raises(CodepickError, match=r"First\.score_all must return Scores"):
        rank(*TASK, method="first")


def test_a_list_will_do_for_scores(monkeypatch):
    monkeypatch.setattr(First, "score_all", lambda *_: Scores([1, 3, 2]))
    assert rank(*TASK, method="first").best == 1
