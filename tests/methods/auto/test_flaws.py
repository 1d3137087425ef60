import pytest
from tasks import bound_kind

from codepick.languages.cases import Result
from codepick.methods.auto.texts import literals


def kind(name, **fields):
    return bound_kind(kind=name, **fields)


@pytest.mark.parametrize(
    ("code", "broken", "ignores_argument"),
    [
        ("def f(x, y): return x + y", False, False),
        ("def f(x, _y): return helper(x) + given\ndef helper(v): return v", False, False),
        ("from math import *\ndef f(x): return floor(x)", False, False),
        ("def f(): return 1", False, False),
        ("def f(x, y): return x", False, True),
        ("def f(x): return floor(x)", True, False),
        ("def f(x): return [1]", True, True),
        ("def f(): raise NotImplementedError", True, False),
        ("def f(x: return", True, False),
    ],
)
def test_flaws(code, broken, ignores_argument):
    functions = kind("function", entry_point="f", setup="given = 1")
    assert functions.extract(code).flaws == (broken, ignores_argument)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("no rows", {"empty"}),
        ("None", {"empty", "nulls"}),
        ("'None', 'a, a, a', \"it's\"", set()),
        ("('a', 1), ('a', 2), ... 9 rows", set()),
        ("('a)', None), ('a)', None)", {"nulls", "repeats"}),
        ("1.5, 2, 1.5", {"repeats"}),
    ],
)
def test_oddities_of_rows(shown, expected):
    found = kind("sql", schema="CREATE TABLE t (a)").oddities(Result("pass", shown))
    assert {name for name, present in found._asdict().items() if present} == expected


def test_literals():
    assert literals("""Ann's "A.txt" isn't 'b', costs $80,000 or .5 of x2""") == {"a.txt", "b", 80000, 0.5}  # fmt: skip
