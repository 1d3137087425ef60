"""A candidate's text stays text, wherever a command writes it."""

import os

import pytest
from support import codepick, write_pool

ESCAPES = "\x1b]0;x\x07\x9b2J\u202e"
PROBLEM = {
    "id": ESCAPES,
    "prompt": "",
    "entry_point": "f",
    "candidates": [
        f"def f(x): return 1  # {ESCAPES}",
        f"def f(x): raise type({ESCAPES!r}, (Exception,), {{}})({ESCAPES + chr(0xD800)!r})",
        f"def f(x): return type({ESCAPES!r}, (), {{}})()",
        f"def f(x): __import__({ESCAPES!r})",
    ],
    "tests": ["assert f(1) == 1", f"assert f('{ESCAPES}') == 2"],
    "reference": {"tests": ["assert f(1) == 1"]},
}


@pytest.mark.parametrize("command", [["rank"], ["check"], ["rank", "--json"]], ids=" ".join)
def test_no_control_character_reaches_the_terminal(tmp_path, command):
    pool = write_pool(tmp_path / "p.jsonl", PROBLEM, {"id": ESCAPES, ESCAPES: 1})
    done = codepick(*command, pool, env=os.environ | {"COLUMNS": "300"})
    assert done.returncode == 1 and "an unexpected" not in done.stdout + done.stderr
    assert "]0;x" in done.stdout
    assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")
