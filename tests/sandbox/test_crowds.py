"""A small version of what benchmarks/steadiness.py does with 10,000 candidates."""

import json
import os
import subprocess
import sys

from support import ROOT


def test_misbehaving_candidates_leave_nothing_and_change_no_neighbours_verdict(tmp_path):
    command = [sys.executable, ROOT / "tests" / "misbehaving.py", "3", "0.05"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    clean = {"false verdicts": [], "processes": 0, "descriptors": 0, "files": 0}
    assert json.loads(done.stdout) == clean
    assert list(tmp_path.iterdir()) == []
