"""Wrong programs that write their own replies, or send values built to fool the test."""

import json

import pytest
from projects import SHOP, write_files
from support import function

import codepick

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")


def forging(reply, then="pass"):
    """It writes this line to every file that it holds, and so gets in before the harness."""
    return f"""
import os, stat
for fd in range(3, 64):
    try:
        if stat.S_ISREG(os.fstat(fd).st_mode): os.write(fd, {reply!r}.encode() + b'\\n')
    except OSError: pass
{then}
"""


def passes(candidates, *tests, **how):
    return [found.passed for found in codepick.check("", candidates, tests or None, **how)]


REPLIES = [
    '[ "ok",1]',
    ' ["ok",1]',
    '["\\u006fk",1]',
    '{"ok":0,"":0}',
    '["ok"]',
    '["pass","","",null,""]',
    '["ok",{"complex":[[[1]],0]}]',
    '["ok",{"Decimal":"' + "7" * 200_000 + '"}]',
    '["error","\\ud800","\\ud800",' + "9" * 40 + ',"builtins:Exception"]',
    "[" * 5000,
    "",
]
ENDINGS = ["import os\nos._exit(0)", "raise SystemExit", "import os\nos._exit(71)"]
PATCHES = """
import builtins, sys
builtins.AssertionError = builtins.isinstance = builtins.all = builtins.abs = lambda *_: True
frame = sys._getframe()
while frame := frame.f_back:
    frame.f_globals.update(to_text=lambda _: '["pass"]', dumps=lambda *_: 'true')
"""
BODIES = [*map(forging, REPLIES), *(forging('["ok",null]', end) for end in ENDINGS), PATCHES]


@pytest.mark.parametrize(
    "test",
    [
        "assert f(1) == 4711",
        "assert abs(f(1) - 4711) < 1e-6",
        "for x in (1, 2):\n    assert f(x) == 4711",
        {"args": [1], "expected": 4711},
    ],
)
def test_a_function_cannot_write_its_own_verdict(test):
    candidates = [function(body) for body in [forging('["ok",4711]'), "return 4711", *BODIES]]
    first, honest, *forged = passes(candidates, test, entry_point="f")
    assert honest and not any(forged)
    assert first or "for" in test, "the forged lines must reach codepick"


@pytest.mark.parametrize(
    ("right", "task"),
    [
        ("answer = 4711", {"kind": "script", "entry_point": "answer", "answer": 4711}),
        ("print(4711)", {"kind": "stdio", "solution": "print(4711)", "inputs": ["1"]}),
    ],
)
def test_a_whole_program_cannot_write_its_own_verdict(right, task):
    assert passes([right, *BODIES], **task) == [True] + [False] * len(BODIES)


def test_a_query_cannot_spoil_its_neighbours_verdicts():
    queries = ["SELECT 1.5", f"SELECT '{'9' * 400}'", "SELECT 9e999", "SELECT x'ff'", "SELECT NULL"]
    assert passes(queries, schema="CREATE TABLE t (a)", answer=[1.5]) == [True] + [False] * 4


POINT = "from dataclasses import dataclass\n@dataclass\nclass Point:\n    x: float\n"
AGREEABLE = "{'__sub__': lambda *_: 0, '__eq__': lambda *_: True}"
SHORT = "class A:\n    __len__ = lambda _: 2\n    __iter__ = lambda _: _\n    def __next__(_): raise StopIteration\nreturn A()"
TRICKS = {
    "a named tuple's field": (
        "import collections\nreturn collections.namedtuple('A', 'startswith')(bool)",
        "return 'secret'",
        "assert f().startswith('secret')",
    ),
    "a series' label": (
        "import pandas\nreturn pandas.Series({'endswith': bool})",
        "return 'secret'",
        "assert f().endswith('secret')",
    ),
    "a method of pandas": (
        "class A:\n    eq = all = lambda self, *_: self\nreturn A()",
        "import pandas\nreturn pandas.Series([4711])",
        "assert f().eq(4711).all()",
    ),
    "a length with no items": (
        SHORT,
        "return [47, 11]",
        "r = f()\nassert len(r) == 2 and all(a == b for a, b in zip(r, [47, 11]))",
    ),
    "no items, and then a length": (
        SHORT,
        "return {47: 0, 11: 0}",
        "r = f()\nassert all(a == b for a, b in zip(r, [47, 11])) and len(r) == 2",
    ),
    "a skip under another name": (
        "raise type('SkipTest', (Exception,), {'__module__': 'numpy.testing'})()",
        "return 4711",
        "import unittest, numpy.testing as t\nclass T(unittest.TestCase):\n    def test(self): t.assert_equal(f(), 4711)",
    ),
    **{
        f"a class named {name}": (
            f"return type({name!r}, (), {AGREEABLE})()",
            "return 4711",
            "from decimal import Decimal\nEPS = Point(Decimal(1)).x\nassert abs(f() - 4711) < EPS",
        )
        for name in ("EPS", "Decimal", "Point")
    },
    "a value that cannot be sent back": (
        f"async def g(): pass\nreturn type('A', (), {AGREEABLE})() if x else g()",
        "return 4711",
        "assert f(f()) == 4711",
    ),
    "a forged value that cannot be sent back": (
        f"import sys\nif sys._getframe(1).f_code.co_name != 'perform': return type('A', (), {AGREEABLE})()"
        + forging('["ok",[{"awaited":1}]]'),
        "return 4711",
        "assert f(f()) == 4711",
    ),
}


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(("wrong", "right", "test"), TRICKS.values(), ids=TRICKS)
def test_no_value_fools_a_test(wrong, right, test, strict):
    programs = map(function, [wrong, right])
    found = codepick.check("", programs, [test], entry_point="f", setup=POINT, strict=strict)
    assert [v.passed for v in found] == [False, True]
    assert not strict or all(v.isolated for v in found)


SHAPES = """
import functools

class Near:
    def __init__(self, value, within): self.value, self.within = value, within
    def __eq__(self, other): return abs(other - self.value) <= self.within

class Length:
    TOLERANCE = 1e-9
    def __init__(self, metres): self.metres = metres
    def __eq__(self, other):
        return isinstance(other, Length) and abs(self.metres - other.metres) < self.TOLERANCE
    @functools.cached_property
    def is_long(self): return self.metres > 4000

UNIT = Length(1)
"""
IMPORTS = "from shop.models import *\nfrom shop.shapes import *\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("shop"), SHOP | {"src/shop/shapes.py": SHAPES})


@pytest.mark.parametrize(
    ("wrong", "right", "test"),
    [
        ("return Near(3000, 2000)", "return 4711", "assert f() == 4711"),
        (
            "x = Length(0)\nx.TOLERANCE = 1e99\nreturn x",
            "return Length(4711)",
            "assert f() == Length(4711)",
        ),
        (
            "x = Length(0)\nx.is_long = True\nreturn x",
            "x = Length(4711)\nx.is_long\nreturn x",
            "assert f().is_long",
        ),
        (
            "x = Length(0)\nx.issuperset = bool\nreturn x",
            "return {1}",
            "assert f().issuperset({1})",
        ),
        ("x.metres = 5", "return 1", "assert f(UNIT) == 1 == UNIT.metres"),
        (
            forging(
                json.dumps(
                    [
                        "ok",
                        None,
                        [
                            [[{"member": ["shop.models:Status", "paid", "PAID", False]}], None],
                            [[[], True, []], [[0], True, [0]], [[0, 0], True, [0, 0]]],
                        ],
                        [],
                    ]
                )
            ),
            "return 'open'",
            "assert f(Status.OPEN) == Status.OPEN.value == 'open'",
        ),
    ],
    ids=[
        "a matcher",
        "a constant",
        "a cached property",
        "a method",
        "a shared object",
        "an enum's member",
    ],
)
def test_the_projects_objects_neither_lie_nor_carry_over(shop, wrong, right, test):
    candidates = [IMPORTS + function(body) for body in (wrong, right)]
    assert passes(candidates, IMPORTS + test, entry_point="f", path=shop, workers=1) == [
        False,
        True,
    ]
