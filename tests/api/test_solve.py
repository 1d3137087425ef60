"""`solve`: rounds, budgets, saved replies and each kind."""

import asyncio
import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from models.fakes import ALSO_RIGHT, DOUBLE, RIGHT, WRONG, FakeModel, chat, last_words
from support import codepick as command

import codepick
from codepick import InputError, ModelError
from codepick.errors import SetupError
from codepick.models import Reply

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")


def test_sampled_tests_outvote_a_wrong_majority():
    solution = codepick.solve(DOUBLE, FakeModel([WRONG, WRONG, RIGHT]), n=3, test_samples=2)
    assert (solution.best, solution.code) == (2, RIGHT)
    assert len(solution.problem.tests) == 4
    assert codepick.rank(solution.problem).scores == solution.scores
    assert (solution.usage.requests, solution.usage.total_tokens) == (2, 45)
    assert json.loads(json.dumps(solution.to_dict()))["candidates"][0]["source"] == "fake"


def test_without_asserts_the_calls_in_the_replies_become_inputs():
    shown = RIGHT + "print(double(5), double(x), double(int(input())))\n"
    model = FakeModel([WRONG, shown, ALSO_RIGHT], tests="```python\nprint(double(3))\n```")
    solution = codepick.solve(DOUBLE, model, n=3)
    assert (solution.problem.inputs, solution.best) == (["double(3)", "double(5)"], 1)


def test_tests_may_come_from_another_model_or_from_the_user():
    writer, tester = FakeModel([RIGHT, WRONG], tests=""), FakeModel(name="tester")
    assert codepick.solve(DOUBLE, writer, n=2, test_model=tester).best == 0
    assert codepick.solve(DOUBLE, writer, n=2, tests=["assert double(3) == 9"]).best == 1
    assert (len(writer.requests), len(tester.requests)) == (1, 1)


def test_a_task_in_words_gets_one_signature_for_programs_and_tests():
    model = FakeModel([RIGHT])
    assert codepick.solve("Double a number.", model, n=2).problem.entry_point == "double"
    draft, programs, tests = model.requests
    assert draft.temperature == 0
    assert "def double(x):" in last_words(programs.prompt)
    assert "def double(x):" in last_words(tests.prompt)


@pytest.mark.parametrize(
    "task", ["Write a function double(x).", "Write `double(x)`.", "A function named double."]
)
def test_a_name_in_the_task_needs_no_draft(task):
    model = FakeModel()
    assert codepick.solve(task, model, n=2, method="first").problem.entry_point == "double"
    assert len(model.requests) == 1


def test_the_name_that_the_user_s_tests_call_is_the_one_asked_for():
    model = FakeModel()
    codepick.solve("Twice.", model, n=1, tests=["assert math.isclose(abs(double(1)), 2)"])
    [request] = model.requests
    assert "named `double`" in last_words(request.prompt)


def test_rounds_stop_once_the_candidates_agree():
    model = FakeModel([RIGHT, WRONG, ALSO_RIGHT, RIGHT])
    solution = codepick.solve(DOUBLE, model, n=20, per_round=2, agreement=0.7)
    assert (solution.rounds, len(solution.scores), solution.agreement) == (2, 4, 0.75)


def test_equal_results_agree_though_log_probabilities_break_their_tie():
    model = FakeModel([Reply("answer = 2", -1.0, 3), Reply("answer = 1 + 1", -2.0, 5)])
    solution = codepick.solve("Two.", model, kind="script", per_round=2, method="mbr-exec")
    assert (solution.rounds, solution.agreement) == (1, 1)


@pytest.mark.parametrize("method", ["auto", "vote"])
def test_candidates_that_all_fail_have_not_agreed(method):
    model = FakeModel(["def double(x):\n    raise KeyError\n"])
    solution = codepick.solve(DOUBLE, model, n=5, per_round=2, method=method)
    assert (solution.rounds, len(solution.scores), solution.agreement) == (3, 5, 0)


def test_the_greedy_sample_comes_first():
    model = FakeModel([WRONG, RIGHT, RIGHT])
    solution = codepick.solve(DOUBLE, model, n=2, greedy=True, method="first")
    assert [(r.n, r.temperature) for r in model.requests] == [(1, 0), (2, 0.8)]
    assert solution.problem.candidates[solution.best].source == "fake (greedy)"


def test_a_budget_ends_sampling_and_what_came_is_ranked():
    options = {"n": 100, "max_tokens": 5, "method": "first"}
    solution = codepick.solve(DOUBLE, FakeModel(), budget=300, **options)
    assert 10 < len(solution.scores) < 100
    assert solution.usage.total_tokens <= 300
    assert any("--budget" in warning for warning in solution.warnings)
    with pytest.raises(ModelError, match="--budget"):
        codepick.solve(DOUBLE, FakeModel(name="other"), budget=20, **options)


def test_a_tight_budget_still_buys_tests():
    solution = codepick.solve(DOUBLE, FakeModel([WRONG, RIGHT]), n=100, max_tokens=5, budget=400)
    assert solution.problem.tests
    assert solution.code == RIGHT


def test_saved_replies_are_not_asked_for_again():
    model = FakeModel([RIGHT, WRONG, ALSO_RIGHT])

    def sampled(**options):
        before = sum(request.n for request in model.requests)
        solution = codepick.solve(DOUBLE, model, **{"n": 2, "method": "first"} | options)
        return sum(request.n for request in model.requests) - before, solution.usage.reused

    assert sampled() == (2, 0)
    assert sampled(cache=False) == (0, 2)
    assert sampled(n=3) == (1, 2)
    assert sampled(seed=1) == sampled(temperature=0.2) == (2, 0)
    assert sampled(replies=False) == sampled(replies=False) == (2, 0)


def test_replies_that_were_saved_in_the_first_format_are_still_found(tmp_path):
    (tmp_path / "program.base.jinja").write_text("{{ task.text }}")
    with closing(sqlite3.connect(tmp_path / "replies.sqlite")) as database:
        database.executescript(f"""
            PRAGMA application_id = {0x63705270};
            PRAGMA user_version = 1;
            CREATE TABLE replies (key, slot, value, written, PRIMARY KEY (key, slot));
            INSERT INTO replies VALUES ('da3d180ac11137213c7548d7859796cc', 0,
                '{{"text": "ls", "logprob": -1.0, "token_count": 1, "cut_off": false}}', 0);
        """)
    model = FakeModel(chat=False)
    options = {"templates": tmp_path, "replies": tmp_path / "replies.sqlite", "max_tokens": 9}
    options |= {"temperature": 1, "top_p": 1, "seed": 0}
    assert codepick.solve("List.", model, n=1, kind="bash", **options).code.strip() == "ls"


def test_text_that_is_no_unicode_does_not_reach_a_model():
    model = FakeModel([RIGHT + "    # \ud800\n"])
    codepick.solve("Double \udcff.", model, n=1, entry_point="double", method="coder")
    [request], [passage] = model.requests, model.passages
    assert "Double ?." in last_words(request.prompt)
    assert "# ?" in passage.text


@pytest.mark.parametrize("trouble", ["newer", "foreign", "damaged"])
def test_nothing_is_paid_for_that_could_not_be_saved(tmp_path, trouble):
    path, model = tmp_path / "replies.sqlite", FakeModel()
    if trouble == "newer":
        codepick.solve(DOUBLE, FakeModel(), method="first", replies=path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE mine (x); PRAGMA user_version = 2")
    if trouble == "damaged":
        path.write_text("not a database, though long enough to be taken for one")
    before = path.read_bytes()
    with pytest.raises(SetupError, match="--replies"):
        codepick.solve(DOUBLE, model, replies=path)
    assert (model.requests, path.read_bytes()) == ([], before)


def test_coder_uses_the_samples_own_log_probabilities_or_else_the_generator():
    model = FakeModel([Reply(WRONG, -9.0, 3), Reply(RIGHT, -2.0, 3)])
    assert codepick.solve(DOUBLE, model, n=2, method="coder").scores == [-9, -2]
    assert (len(model.requests), model.passages) == (1, [])
    silent = FakeModel([WRONG, RIGHT], name="silent", judge=lambda p: -1 - ("**" in p.text))
    assert codepick.solve(DOUBLE, silent, n=2, method="coder").scores == [-8, -4]


@pytest.mark.parametrize(
    ("fields", "replies", "tests"),
    [
        (
            {"kind": "stdio"},
            ["print(int(input()) ** 2)", "```python\nprint(2 * int(input()))\n```"],
            "```python\nassert solution('3\\n') == '6'\n```",
        ),
        ({"kind": "script"}, ["answer = 1", "answer = 2", "answer = 1 + 1"], None),
        (
            {"schema": "CREATE TABLE t (x); INSERT INTO t VALUES (1), (2);"},
            ["SELECT y FROM t", "```sql\nSELECT 2 * x FROM t\n```", "SELECT x + x FROM t"],
            None,
        ),
        ({"kind": "bash"}, ["cat", "```bash\necho $((x * 2))\n```", "echo $((x * 2))"], None),
    ],
)
def test_each_kind(fields, replies, tests):
    model = FakeModel(replies, tests)
    assert codepick.solve("Double it.", model, n=len(replies), **fields).best == 1
    assert len(model.requests) == 1 + bool(tests)


@pytest.mark.parametrize(
    "arguments",
    [
        {"n": 0},
        {"n": 2.5},
        {"temperature": -1},
        {"top_p": 0},
        {"per_round": 0},
        {"agreement": 2},
        {"budget": 0},
        {"concurrency": 0},
        {"method": "best"},
        {"kind": "rust"},
        {"templates": "absent"},
        {"demos": "absent.jsonl"},
        {"scorer": "local:"},
        {"test_model": 3},
        {"database": "absent.sqlite"},
        {"kind": "bash", "tests": ["assert True"]},
    ],
)
def test_bad_arguments_cost_nothing(arguments):
    model = FakeModel()
    with pytest.raises(InputError):
        codepick.solve(DOUBLE, model, **arguments)
    assert not model.requests


def test_async_calls_run_side_by_side():
    both = threading.Barrier(2)

    class Meeting(FakeModel):
        def sample(self, request):
            both.wait(60)
            return super().sample(request)

    async def main():
        calls = [codepick.solve_async(DOUBLE, Meeting(), method="first", seed=s) for s in (0, 1)]
        return await asyncio.gather(*calls)

    assert [solution.code for solution in asyncio.run(main())] == [RIGHT, RIGHT]


def test_cancelling_stops_further_requests():
    started = threading.Event()

    class Slow(FakeModel):
        def sample(self, request):
            started.set()
            request.cancelled.wait(60)
            return super().sample(request)

    async def main():
        call = asyncio.create_task(codepick.solve_async(DOUBLE, model, n=64, concurrency=1))
        await asyncio.to_thread(started.wait, 60)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call

    model, before = Slow(), set(threading.enumerate())
    asyncio.run(main())
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
    [request] = model.requests
    assert request.cancelled.is_set()


def test_the_command_spells_out_a_reply_s_control_characters(serve):
    server = serve(lambda _: chat(RIGHT + "# \x1b[2J\n"))
    done = command("solve", "-", "--model", server.model, "-n", 1, "-m", "first", input=DOUBLE)
    assert done.returncode == 0
    assert "return x * 2" in done.stdout
    assert "\x1b" not in done.stdout
    assert "tokens: 15" in done.stderr


def test_ranking_imports_no_model_library():
    script = (
        "import sys, codepick.cli; codepick.cli.application()\n"
        "codepick.rank('def f():', [{'text': ' return 1', 'logprob': -1}], method='coder')\n"
        "print({'openai', 'jinja2', 'torch', 'transformers'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


READS_VARIABLE = "import os\n\ndef double(x):\n    return x * int(os.getenv('SCALE'))\n"
USES_PROJECT = "from shop.tax import RATE\n\ndef double(x):\n    return x * RATE\n"


@pytest.mark.parametrize(
    ("task", "right", "is_excused"),
    [
        ("Write double(x) with shop.tax.RATE.", USES_PROJECT, True),
        ("Write double(x), beside FACTOR = 2.", "def double(x):\n    return x * FACTOR\n", True),
        ("Write double(x) with $SCALE.", READS_VARIABLE, True),
        (
            "Write double(x).",
            "def double(x):\n    raise OSError(101, 'Network is unreachable')\n",
            True,
        ),
        ("Write double(x).", READS_VARIABLE, False),
        ("Write double(x).", USES_PROJECT, False),
        ("Write double(x).", "def double(x):\n    return x * FACTOR\n", False),
    ],
)
@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
def test_a_failure_for_want_of_what_the_task_names_counts_against_nobody(task, right, is_excused):
    model = FakeModel([RIGHT, right, right])
    how = {"examples": ["assert double(3) == 6"], "test_samples": 0, "fix_rounds": int(is_excused)}
    solution = codepick.solve(task, model, n=3, **how)
    assert (solution.best, solution.fix_rounds) == (int(is_excused), 0)
    assert (solution.confidence <= 0.25) == is_excused
