"""The manual's examples that need no model are run as they stand."""

import re
import subprocess
import sys

import pytest
from support import ROOT


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/usage.md",
        "docs/architecture.md",
        "docs/auto.md",
        "docs/your-code.md",
        "docs/databases.md",
        "docs/rewards.md",
    ],
)
def test_the_python_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        done = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
