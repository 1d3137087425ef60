import json
import sys

from support import codepick as command
from support import json_lines, verdict

DIGITS = "7" * 20_000
FUNCTIONS = ["def f(n): return n + 1", "def f(n): return n + 2"]


def test_a_pool_may_hold_them_in_values_tests_and_streams(tmp_path):
    after = DIGITS[:-1] + "8"
    problems = [
        (FUNCTIONS, f'{{"args": [{DIGITS}], "expected": {after}}}'),
        (FUNCTIONS, f'"assert f({DIGITS}) == {after}"'),
        (
            [f"print(int(input()) + {n})" for n in (1, 2)],
            json.dumps({"input": DIGITS, "output": after}),
        ),
    ]
    lines = [
        f'{{"prompt": "", "candidates": {json.dumps(programs)}, "reference": {{"tests": [{test}]}}}}'
        for programs, test in problems
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(lines))
    checked = json_lines(command("check", tmp_path / "p.jsonl", "--json").stdout)
    assert [[v["status"] for v in line["verdicts"]] for line in checked] == [["pass", "wrong"]] * 3


def test_the_library_takes_them_and_leaves_the_callers_limit_alone():
    before, test = sys.get_int_max_str_digits(), {"args": [10**9000], "expected": 10**9000 + 1}
    assert [verdict(program, [test]).passed for program in FUNCTIONS] == [True, False]
    assert sys.get_int_max_str_digits() == before
