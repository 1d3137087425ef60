"""`eval -m codet,auto` beside another checkout: are the figures equal, and is it as quick?

The two take turns, shard by shard, so that a change in the machine's speed falls on both.
"""

from pathlib import Path

from common import CODEPICK, machine, parser, timed

POOLS = {"humaneval-codegen16b": 0.1, "spider-chatgpt": 3}


def main():
    flags = parser(__doc__)
    flags.add_argument("release", type=Path, help="the other checkout")
    flags.add_argument("--shards", type=int, default=6)
    flags.add_argument("--every", type=int, default=1, help="run only every Nth shard")
    arguments = flags.parse_args()
    sources = [arguments.release / "src", Path(__file__).resolve().parents[1] / "src"]
    print(machine())
    for pool, timeout in POOLS.items():
        seconds, differing = dict.fromkeys(sources, 0.0), []
        for turn, shard in enumerate(range(0, arguments.shards, arguments.every)):
            command = [*CODEPICK, "eval", arguments.data / "pools" / f"{pool}.jsonl.gz", "--json"]
            command += [
                "-m",
                "codet,auto",
                "--timeout",
                timeout,
                "--shard",
                f"{shard}/{arguments.shards}",
            ]
            figures = []
            for source in sources[:: -1 if turn % 2 else 1]:
                run = timed(command, PYTHONPATH=str(source))
                seconds[source] += run.seconds
                figures.append(run.json()["methods"])
            if figures[0] != figures[1]:
                differing.append(figures)
        before, now = seconds.values()
        print(f"{pool}: {before:.1f} s there, {now:.1f} s here, {now / before:.3f} times as long")
        print(f"  figures differ on {len(differing)} shards", *differing, sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
