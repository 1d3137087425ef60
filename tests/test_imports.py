"""What starting codepick costs. import-linter keeps the order of the floors."""

import subprocess
import sys


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, codepick.cli, codepick.rewards; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = "torch transformers openai scipy pandas ray fastapi sqlglot duckdb psycopg".split()
    assert not set(heavy) & set(loaded.stdout.split())
