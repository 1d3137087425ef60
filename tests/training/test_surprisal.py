"""Rankers on a frozen language model's states and surprisal."""

import json

import pytest
from graded_pools import FUNCTIONS, QUERY
from support import write_pool
from tasks import bound_kind
from typer.testing import CliRunner

import codepick
from codepick.cli import application
from codepick.rankers.inputs import RankerInput, continuing_input
from codepick.rankers.saved import open_ranker

pytestmark = [
    pytest.mark.filterwarnings("ignore::codepick.CodepickWarning"),
    pytest.mark.xdist_group("surprisal"),
]
QUICK = {"surprisal": True, "validation": 0, "checkpoints": 1, "steps": 60, "batch_size": 2}
STUB = 'def f(x):\n    """Doubles."""\n'


@pytest.fixture
def train(backbone, tmp_path):
    def train(method, pool=FUNCTIONS, **options):
        given = QUICK | {"backbone": backbone("decoder"), "learning_rate": 1e-2} | options
        return codepick.train(method, pool, tmp_path / "ranker", **given)

    return train


@pytest.mark.parametrize(
    ("reply", "numbers"),
    [
        ("    y = x  # a copy\n\n    return 2 * y\n", (3, 5)),
        (
            '```python\ndef f(x):\n    """Its own words."""\n    y = x\n    return 2 * y\n```',
            (3, 4),
        ),
    ],
)
def test_a_body_and_a_whole_function_read_alike_and_keep_their_own_line_numbers(reply, numbers):
    kind = bound_kind(prompt=STUB, candidates=[reply])
    shown, listing = continuing_input(kind, kind.extract(reply), comments=False)
    assert (shown.task, shown.lines) == (STUB.strip(), ("    y = x", "    return 2 * y"))
    assert listing.numbers == numbers


def test_a_reading_is_the_models_own_whatever_is_read_beside_it(backbone, torch):
    from codepick.models.torch.network import Network
    from codepick.rankers.torch.reader import Reader, text_of

    network = Network(backbone("decoder"), "cpu", "float32")
    bodies = [("    return x",), (), ("    y = x + 1", "    return y")]
    shown = [RankerInput("python", STUB.strip(), lines, (), (False,) * 3) for lines in bodies]
    for one, reading in zip(shown, Reader(network, 512).read(shown), strict=True):
        lead, own = (network.tokenizer(text)["input_ids"] for text in (one.task, text_of(one)))
        with torch.no_grad():
            tokens = torch.tensor([[network.opening(), *lead, *own]])
            plain = network.model(tokens, output_hidden_states=True)
            normed = network.model.model.norm(reading.values[:-1, 3:].float())
        logprobs = plain.logits[0, len(lead) : -1].log_softmax(1)
        surprisals = [-float(row[token]) for row, token in zip(logprobs, own, strict=True)]
        assert reading.values[:-1, 0].tolist() == pytest.approx(surprisals, rel=2e-3, abs=1e-3)
        assert torch.allclose(normed, plain.hidden_states[-1][0, len(lead) + 1 :], atol=0.05)


@pytest.mark.parametrize(("task", "line"), [("ternary", None), ("execution-line", 5)])
def test_coderanker_learns_on_it(train, task, line):
    folder = train("coderanker", task=task)
    for ranking in codepick.rank_pool(FUNCTIONS, "coderanker", ranker=folder):
        assert (ranking.best, [found.line for found in ranking.diagnoses]) == (
            2,
            [line, None, None],
        )


@pytest.mark.parametrize("strategy", ["hard", "soft", "intermediate"])
def test_rankef_names_the_error_and_its_line_by_each_strategy(train, strategy):
    steps, rate = (300, 2e-2) if strategy == "intermediate" else (100, 1e-2)
    folder = train("rankef", strategy=strategy, steps=steps, learning_rate=rate)
    [ranking] = codepick.rank_pool(FUNCTIONS[:1], "rankef", ranker=folder)
    raising, _, right = ranking.diagnoses
    assert (ranking.best, raising.error, raising.line, right.feedback) == (2, "NameError", 5, None)
    assert raising.feedback.startswith("Line 5 fails: return z\nError_Message:\nname 'z' is not")
    [explained] = codepick.rank_pool(FUNCTIONS[:1], "rankef:feedback=true", ranker=folder)
    assert explained.scores == pytest.approx(ranking.scores)
    assert explained.diagnoses[2].feedback == "The program is right.\nResult:\nCorrect(0)"


def test_the_command_shows_the_predicted_error_and_line(train, tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", FUNCTIONS[0])
    arguments = ["rank", pool, "-m", "rankef", "--ranker", train("rankef", steps=100)]
    found = json.loads(CliRunner().invoke(application(), [*map(str, arguments), "--json"]).stdout)
    assert (found["diagnoses"][0]["error"], found["diagnoses"][0]["line"]) == ("NameError", 5)


def test_feedback_agrees_with_the_parser_and_is_not_given_on_what_was_not_learned_or_read(train):
    faulty = ["    return (1\n", "    return eval('(')\n", FUNCTIONS[0]["candidates"][-1]]
    folder = train("rankef", [FUNCTIONS[0] | {"candidates": faulty}], max_length=64)

    def diagnoses(prompt, *candidates, **more):
        return codepick.rank(
            prompt, candidates, method="rankef:feedback=true", ranker=folder, **more
        ).diagnoses

    colon, parses = diagnoses(STUB, "    y = 1\n\n    if x\n        return y\n", "    return (1)\n")
    assert (colon.error, colon.line) == ("SyntaxError", 5) and "expected ':'" in colon.feedback
    assert parses.error is None
    with pytest.warns(codepick.CodepickWarning, match="reads 64 tokens"):
        long, short = diagnoses(STUB, "    x += 1\n" * 64 + "    return x\n", "    return x\n")
    assert long.feedback is None and short.feedback
    with pytest.warns(codepick.CodepickWarning, match="trained on python, and not on javascript"):
        [other] = diagnoses(
            "Double it.", "function f(x) { return x; }", language="javascript", no_run=True
        )
    assert other.feedback is None


def test_of_checkpoints_that_rank_alike_the_last_is_kept(train):
    about = open_ranker(train("coderanker", validation=0.5, checkpoints=6)).description
    assert about.history[-2]["pairs"] == about.history[-1]["pairs"] == 1
    assert about.chosen_step == about.steps


def test_it_reads_a_task_that_is_prose(train):
    folder = train("coderanker", [QUERY])
    assert [found.best for found in codepick.rank_pool([QUERY], "coderanker", ranker=folder)] == [2]


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [("lever", {}, "and not of lever"), ("rankef", {"layers": 2}, "layers has no meaning")],
)
def test_options_that_do_not_go_with_it_are_refused(tmp_path, method, options, cause):
    with pytest.raises(codepick.InputError, match=cause):
        codepick.train(method, FUNCTIONS, tmp_path / "ranker", surprisal=True, **options)
