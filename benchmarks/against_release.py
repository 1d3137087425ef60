"""Time beside another checkout, and whether the picks are as good.

The two take turns, shard by shard, so that a change in the machine's speed falls on both.
"""

from pathlib import Path

import numpy as np
from common import CODEPICK, machine, parser, timed

JOBS = {
    "humaneval-codegen16b": ["-m", "codet", "--timeout", 0.1],
    # Its labels do the grading, so all that is timed is the ranking.
    "lcb-v5-mixed": ["-m", "auto"],
}


def main():
    flags = parser(__doc__)
    flags.add_argument("release", type=Path, help="the other checkout")
    flags.add_argument("pools", nargs="*", help=f"any of {', '.join(JOBS)}; all by default")
    flags.add_argument("--shards", type=int, default=6)
    flags.add_argument("--every", type=int, default=1, help="run only every Nth shard")
    given = flags.parse_args()
    sources = [given.release / "src", Path(__file__).resolve().parents[1] / "src"]
    print(machine())
    for pool in given.pools or JOBS:
        found = {source: [] for source in sources}
        for turn, shard in enumerate(range(0, given.shards, given.every)):
            command = [
                *CODEPICK,
                "eval",
                given.data / "pools" / f"{pool}.jsonl.gz",
                "--json",
                *JOBS[pool],
            ]
            for source in sources[:: -1 if turn % 2 else 1]:
                run = timed(
                    [*command, "--shard", f"{shard}/{given.shards}"], PYTHONPATH=str(source)
                )
                found[source].append([run.seconds, run.json()["methods"][JOBS[pool][1]]["pass@1"]])
        (there, their_picks), (here, our_picks) = (np.array(runs).T for runs in found.values())
        print(
            f"{pool}: {there.sum():.0f} s there, {here.sum():.0f} s here, {there.sum() / here.sum():.2f} times as fast "
            f"({min(there / here):.2f} to {max(there / here):.2f}); pass@1 {their_picks.mean():.1%} there, {our_picks.mean():.1%} here",
            flush=True,
        )


if __name__ == "__main__":
    main()
