"""`solve` stops when it is confident, and asks when told to."""

import pytest
from models.fakes import ALSO_RIGHT, DOUBLE, RIGHT, WRONG, FakeModel

import codepick
from codepick.api.solve import solver_for
from codepick.cli.sampling_commands import ask_at_terminal
from codepick.pipeline.questions import ALL_WRONG, NOTHING_TO_ASK

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
PLUS_TWO = "def double(x):\n    return x + 2\n"


def solved(answer, method="auto"):
    asked = []

    def ask(case, outputs):
        asked.append((case, outputs))
        return answer(int(case.removeprefix("double(").removesuffix(")")), outputs)

    model = FakeModel([WRONG, WRONG, WRONG, PLUS_TWO, PLUS_TWO, RIGHT], tests="assert double(2) == 4")  # fmt: skip
    return solver_for(DOUBLE, model, {"n": 6, "method": method}).run(ask), asked


@pytest.mark.parametrize("method", ["auto", "codet"])
def test_the_right_output_overrules_the_majority(method):
    solution, asked = solved(lambda x, outputs: outputs.index(str(2 * x)), method)
    assert solution.code == RIGHT
    assert asked == [("double(1)", ["1", "3", "2"])]


def test_skipping_brings_another_input_and_stopping_keeps_the_pick():
    solution, asked = solved(lambda x, _: "skip" if x == 1 else "stop")
    assert [case for case, _ in asked] == ["double(1)", "double(3)"]
    assert solution.code == WRONG


def test_when_no_output_is_right_there_is_no_confidence():
    solution, _ = solved(lambda *_: "none")
    assert solution.confidence == 0 and ALL_WRONG in solution.warnings


@pytest.mark.parametrize(
    ("typed", "answer"), [("2\n", 1), ("7\nwhat\nNone\n", "none"), ("s\n", "skip"), ("", "stop")]
)
def test_answers_at_the_terminal(monkeypatch, capsys, tmp_path, typed, answer):
    (tmp_path / "typed").write_text(typed)
    with (tmp_path / "typed").open() as keys:
        monkeypatch.setattr("sys.stdin", keys)
        assert ask_at_terminal("f(1)", ["1", "'\x1b[2J'"]) == answer
    shown = capsys.readouterr()
    assert not shown.out and "2) '\\x1b[2J'" in shown.err


def test_sampling_stops_at_the_confidence_asked_for():
    sure = codepick.solve(DOUBLE, FakeModel([RIGHT, ALSO_RIGHT]), n=20, min_confidence=0.6)
    assert (len(sure.scores), sure.abstained) == (5, False)
    never = codepick.solve(DOUBLE, FakeModel([RIGHT, ALSO_RIGHT]), n=20, min_confidence=0.999)
    assert (len(never.scores), never.rounds, never.abstained) == (20, 4, True)


def test_tests_are_asked_about_where_values_cannot_be_compared():
    programs = [f"def double(x):\n    yield {value}\n" for value in ("x", "x", "2 * x")]
    arguments = {"n": 3, "tests": ["assert next(double(1)) == 1", "assert next(double(1)) == 2"]}

    def ask(test, outcomes):
        return outcomes.index("it should pass" if test.endswith("2") else "it should fail")

    assert solver_for(DOUBLE, FakeModel(programs), arguments).run(ask).best == 2
    alike = solver_for(DOUBLE, FakeModel([RIGHT, ALSO_RIGHT], name="other"), {"n": 2}).run(
        pytest.fail
    )
    assert alike.warnings == (NOTHING_TO_ASK,)
