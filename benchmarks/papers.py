"""Rebuilds the tables that set codepick beside the five papers. It takes about three hours of CPU time."""

import subprocess
import sys
from pathlib import Path

from common import parser

STEPS = {
    "CodeT": ["speed.py", "codet"],
    "Coder-Reviewer": ["coder_reviewer.py"],
    "CodeRanker and RankEF": ["rankers.py", "functions"],
    "LEVER, and CodeRanker for SQL": ["rankers.py", "others"],
    "The rankers' speed": ["rankers.py", "speed"],
}

if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    for papers, (script, *arguments) in STEPS.items():
        print(f"\n## {papers}\n", flush=True)
        subprocess.run(
            [sys.executable, Path(__file__).with_name(script), *arguments, "--data", data],
            check=True,
        )
