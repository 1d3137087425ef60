"""`solve --fix-rounds`: failing programs go back to the model with what went wrong."""

import pytest
from models.fakes import DOUBLE, RIGHT, TESTS, WRONG, asks_for_tests, chat, last_words

import codepick

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
EXAMPLES = ["assert double(3) == 6", "assert double(10) == 20"]


def model(serve, first, fixed):
    def answer(body):
        messages = body["messages"]
        is_fix = "does not work" in last_words(messages)
        text = fixed if is_fix else TESTS if asks_for_tests(messages) else first
        return chat(*[text] * body.get("n", 1))

    return serve(answer)


def fixes(server):
    return [b["messages"] for b in server.bodies if "does not work" in last_words(b["messages"])]


@pytest.mark.parametrize(
    ("first", "told"),
    [(WRONG, ["double(3)", "9", "6"]), (RIGHT.replace("* 2", "* y"), ["NameError", "'y'"])],
)
def test_the_model_is_told_the_failure_and_its_repair_joins_the_pool(serve, first, told):
    server = model(serve, first, RIGHT)
    solution = codepick.solve(DOUBLE, server.model, n=2, examples=EXAMPLES, fix_rounds=3)
    assert RIGHT.strip() in solution.code and solution.best >= 2
    [messages] = fixes(server)
    assert first.strip() in messages[-2]["content"]
    assert all(words in last_words(messages) for words in told)


def test_nothing_is_repaired_unasked_or_where_nothing_fails(serve):
    for first, rounds in ((WRONG, 0), (RIGHT, 3)):
        server = model(serve, first, RIGHT)
        codepick.solve(DOUBLE, server.model, n=2, examples=EXAMPLES, fix_rounds=rounds)
        assert not fixes(server)


def test_the_rounds_end_though_no_repair_works(serve):
    server = model(serve, WRONG, WRONG)
    solution = codepick.solve(DOUBLE, server.model, n=2, examples=EXAMPLES, fix_rounds=2)
    assert 1 <= len(fixes(server)) <= 2 and solution.confidence < 0.1
