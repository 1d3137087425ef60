"""Generated pairs of program and test get the verdict that plain Python, or pytest, gives."""

import random
import subprocess
import sys

import pytest

import codepick

# A program is one of each: what it does first, and what it then returns or raises.
EFFECTS = [
    "pass",
    "xs.append(9)",
    "xs.sort(reverse=True)",
    "SEEN.append(xs)",
    "print('working')",
    "open('out.txt', 'w').write('done')",
    "os.environ['MODE'] = 'on'",
    "warnings.warn('old', DeprecationWarning)",
    "logging.getLogger('app').error('bad')",
    "xs = [*xs, time.time() == 5]",
    "xs = [*xs, random.random() == random.Random(1).random()]",
]
ENDINGS = [
    "return xs",
    "return list(xs)",
    "return tuple(xs)",
    "return SEEN",
    "return [xs, xs]",
    "return Bag(xs)",
    "return (x for x in xs)",
    "return collections.defaultdict(lambda: 7)",
    "return collections.deque(xs, maxlen=2)",
    "raise ValueError('no', xs)",
    "raise Refused(3) from KeyError('k')",
]
PROGRAM = """\
import collections, logging, os, random, time, warnings
SEEN = []
class Bag(list):
    def total(self): return sum(self)
class Refused(ValueError):
    def __init__(self, code): self.code = code
def f(xs):
    {}
    {}
"""
TRY = "try: r = f(a)\nexcept ValueError as error: r = error\n"
TESTS = [
    "assert f([1, 2]) == [1, 2]",
    "assert list(f([1, 2])) == [1, 2]",
    "assert type(f([1])) is list",
    "a = [1, 2]\nassert f(a) is a",
    f"a = [1, 2]\n{TRY}assert a == [1, 2]",
    f"a = [1, 2]\n{TRY}assert len(r.args) == 2",
    f"a = [1, 2]\n{TRY}assert r.code == 3 and r.__cause__",
    "a = [1]\nr = f(a)\na.append(5)\nassert 5 in r",
    "r = f([1])\nf([2])\nassert len(r) == 2",
    "r = f([1])\nr.append(0)\nassert 0 not in f([1])",
    "r = f([1])\nr[0].append(4)\nassert r[0] == r[1]",
    "assert f([1, 2]).total() == 3",
    "assert f([])['absent'] == 7",
    "r = f([1, 2])\nr.append(3)\nassert len(r) == 2",
    "f([1])\nassert open('out.txt').read() == 'done'",
    "import os\nf([1])\nassert 'MODE' not in os.environ",
    "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as out: f([1])\nassert out.getvalue()",
    "from unittest import mock\nwith mock.patch('time.time', lambda: 5): assert True in f([2])",
    "import random\nrandom.seed(1)\nassert True in f([2])",
    "import warnings\nwith warnings.catch_warnings(record=True) as seen:\n    warnings.simplefilter('always')\n    f([1])\nassert not seen",
]
FOR_PYTEST = [
    "def test(capsys):\n    f([1])\n    assert capsys.readouterr().out == ''",
    "def test(caplog):\n    f([1])\n    assert 'bad' not in caplog.text",
    "def test():\n    with pytest.raises(ValueError) as caught: f([1])\n    assert caught.value.args[0] == 'no'",
    "def test(tmp_path, monkeypatch):\n    monkeypatch.chdir(tmp_path)\n    f([1])\n    assert not list(tmp_path.iterdir())",
    "@pytest.mark.parametrize('n', [1, 2])\ndef test(n):\n    assert len(f([0] * n)) == n",
]
PROGRAMS = [PROGRAM.format(effect, ending) for effect in EFFECTS for ending in ENDINGS]


def passes_plainly(program, test, folder, *runner):
    folder.mkdir()
    (folder / "test_it.py").write_text(f"{program}\n{test}\n")
    command = [sys.executable, *runner, "test_it.py"]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True).returncode == 0


def require_agreement(test, count, folder, *runner):
    """Every effect and every ending is among the first eleven."""
    draw = random.Random(test)
    programs = [*map(PROGRAM.format, EFFECTS, draw.sample(ENDINGS, len(ENDINGS)))]
    programs = (programs + draw.sample(PROGRAMS, count))[:count]
    found = codepick.check("", programs, [test], entry_point="f")
    for at, (program, verdict) in enumerate(zip(programs, found, strict=True)):
        plainly = passes_plainly(program, test, folder / str(at), *runner)
        assert verdict.passed == plainly, (program[-120:], verdict)


@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
@pytest.mark.parametrize("test", TESTS)
def test_as_plain_python(test, tmp_path):
    require_agreement(test, 25, tmp_path, "-S")


@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
@pytest.mark.parametrize("test", FOR_PYTEST)
def test_as_pytest(test, tmp_path):
    require_agreement(f"import pytest\n{test}", 11, tmp_path, "-m", "pytest")
