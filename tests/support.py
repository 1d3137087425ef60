"""What tests share: the command as a user runs it, and the public data where it is present."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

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
