"""What every kind that executes must do, with real processes."""

import pytest

import codepick

SCHEMA = "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2), (3);"
KINDS = {
    "function": {
        "task": {"entry_point": "f", "inputs": [[3]]},
        "solution": "def f(n): return n + 3",
        "pass": "def f(n): return 2 * n",
        "wrong": "def f(n): return n",
        "error": "def f(n): return n / 0",
        "timeout": "def f(n):\n    while True: n += 1",
        "memory": "def f(n): return len(bytearray(1 << 31))",
        "crash": "def f(n):\n    import os; os._exit(3)",
    },
    "stdio": {
        "task": {"inputs": ["3\n"]},
        "solution": "print(int(input()) + 3)",
        "pass": "print(2 * int(input()))",
        "wrong": "print(input())",
        "error": "print(1 / 0)",
        "timeout": "while True: pass",
        "memory": "print(len(bytearray(1 << 31)))",
        "crash": "import os; os._exit(3)",
    },
    "script": {
        "task": {"entry_point": "ans"},
        "solution": "ans = 3 + 3",
        "pass": "ans = 12 / 2",
        "wrong": "ans = 3",
        "error": "ans = 1 / 0",
        "timeout": "ans = 0\nwhile True: ans += 1",
        "memory": "ans = len(bytearray(1 << 31))",
        "crash": "import os; ans = os._exit(3)",
    },
    "sql": {
        "task": {"schema": SCHEMA},
        "solution": "SELECT SUM(n) FROM t",
        "pass": "SELECT 2 * MAX(n) FROM t",
        "wrong": "SELECT MAX(n) FROM t",
        "error": "SELECT missing FROM t",
        "timeout": "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT COUNT(*) FROM c",
        "memory": "SELECT randomblob(900000000)",
    },
}
STATUSES = ("wrong", "error", "timeout", "memory", "crash", "pass")
each_kind = pytest.mark.parametrize("kind", KINDS)


def arguments(kind):
    return {"kind": kind, "timeout": 0.3, "memory": "256MB", **KINDS[kind]["task"]}


@each_kind
def test_each_fault_gets_its_status_and_spares_its_neighbours(kind):
    statuses = [status for status in STATUSES if status in KINDS[kind]]
    candidates = [KINDS[kind][status] for status in statuses]
    for _ in ("cold", "cached"):
        verdicts = codepick.check(
            "", candidates, solution=KINDS[kind]["solution"], **arguments(kind)
        )
        assert [verdict.status for verdict in verdicts] == statuses


@each_kind
def test_agreeing_programs_win_the_vote_and_failures_never_agree(kind):
    given = KINDS[kind]
    candidates = [given["error"]] * 3 + [given["wrong"], given["pass"], given["solution"]]
    ranking = codepick.rank("", candidates, method="vote", **arguments(kind))
    assert (ranking.best, ranking.scores) == (4, [0, 0, 0, 1, 2, 2])


@each_kind
def test_the_code_handed_back_is_the_code_of_the_last_answer(kind):
    given, language = KINDS[kind], "sql" if kind == "sql" else "python"
    reply = f"<think>\n```\n{given['error']}\n```\n</think>Draft:\n```{language}\n{given['wrong']}\n```\nBetter:\n```{language}\n{given['pass']}\n```\nIt gives:\n```\n6\n```"
    assert (
        codepick.rank("", [reply], method="first", **arguments(kind)).code.strip() == given["pass"]
    )


@each_kind
@pytest.mark.parametrize("reply", ["", "I cannot help with that.", "\0", "(" * 5000, "'\ud83d"])
def test_a_reply_without_a_program_is_an_error_of_the_candidate(kind, reply):
    [verdict] = codepick.check("", [reply], solution=KINDS[kind]["solution"], **arguments(kind))
    assert verdict.status in ("error", "wrong")


@each_kind
def test_a_broken_solution_is_an_error_of_the_problem(kind):
    with pytest.raises(codepick.InputError, match=r"reference\.solution"):
        codepick.check("", [KINDS[kind]["pass"]], solution=KINDS[kind]["error"], **arguments(kind))
