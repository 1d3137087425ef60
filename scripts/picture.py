"""Draws the README's picture, from a real run of the demo's repository."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 104
ATTEMPTS = [f"attempt-{number}.md" for number in (1, 2, 3)]
ARGUMENTS = ["rank", "--repo", "shop", "--run", "python -m unittest", *ATTEMPTS]

if __name__ == "__main__":
    printed = subprocess.check_output(
        [sys.executable, "-m", "codepick", *ARGUMENTS, "--no-cache"],
        cwd=ROOT / "src" / "codepick" / "cli" / "demo_repository",
        env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(WIDTH)},
        text=True,
    )
    console = Console(record=True, width=WIDTH, file=io.StringIO(), highlight=False)
    console.print(f"$ codepick {subprocess.list2cmdline(ARGUMENTS)}", style="bold")
    console.print(Text.from_ansi(printed.rstrip()))
    # Without its web fonts, so that showing it fetches nothing.
    picture = re.sub(r"@font-face {.*?}", "", console.export_svg(title="codepick"), flags=re.DOTALL)
    (ROOT / "docs" / "run.svg").write_text(picture)
