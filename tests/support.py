"""What tests share: the command as a user runs it, and the public data where it is present."""

import json
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import pytest

from codepick import CodepickWarning, check

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def codepick(*arguments, **how):
    command = [sys.executable, "-m", "codepick", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **how)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_pool(path, *problems):
    path.write_text("".join(json.dumps(problem) + "\n" for problem in problems))
    return path


def function(body, name="f", arguments="x=None"):
    return (
        f"def {name}({arguments}):\n"
        + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        + "\n"
    )


def verdict(candidate, tests, **arguments):
    """The verdict on one candidate, which by default is a function named f."""
    if "kind" not in arguments and "schema" not in arguments and "database" not in arguments:
        arguments.setdefault("entry_point", "f")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CodepickWarning)
        [found] = check(
            arguments.pop("prompt", ""), [candidate], tests, **{"cache": False} | arguments
        )
    return found
