"""A second run from the cache, and time and memory at ten times the problems, candidates and tests."""

import gzip
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from common import CODEPICK, machine, parser, timed

PROBLEMS = 200
# The one pool with enough candidates and tests that a tenth of them is still a real job.
WIDE, WIDE_PROBLEMS = "humaneval-codegen16b", 20


def problems(data, name):
    with gzip.open(data / "pools" / f"{name}.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in islice(lines, PROBLEMS)]


def written(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def from_the_cache(pool, count, folder):
    command = [*CODEPICK, "rank", pool, "--json", "--cache-dir", folder / "cache"]
    first, second = timed(command), timed(command)
    assert first.output == second.output
    size = timed([*CODEPICK, "cache", "--json", "--cache-dir", folder / "cache"]).json()["bytes"]
    print(
        f"cache: {count} problems take {first.seconds:.1f} s, and again {second.seconds:.2f} s: "
        f"{first.seconds / second.seconds:.0f} times faster (target 10); "
        f"{size / count / 1024:.1f} KB of cache and {len(first.output) / count / 1024:.1f} KB of output a problem"
    )


def ten_times(some, folder):
    """The same problems over again, each with a `setup` of its own, so that the cache cannot help."""
    runs = []
    for count in (len(some), 10 * len(some)):
        repeated = enumerate(islice(cycle(some), count))
        distinct = (
            p | {"id": at, "setup": f"{p.get('setup', '')}\n_copy = {at}"} for at, p in repeated
        )
        run = timed([*CODEPICK, "rank", written(folder / "grown.jsonl", distinct), "--json"])
        print(f"growth: {count} problems take {run.seconds:.1f} s and {run.megabytes:.0f} MB")
        runs.append(run)
    small, large = runs
    print(
        f"growth: {large.seconds / small.seconds:.1f} times the time (target 11), "
        f"{large.megabytes / small.megabytes:.2f} times the memory (target 1.5); "
        f"{10 * len(some) / large.seconds:.1f} problems a second"
    )


def ten_times_within(wide, folder):
    """Whole problems, beside the same ones with every tenth candidate, and every tenth test."""

    def ranked(records):
        pool = written(folder / "wide.jsonl", records)
        return timed([*CODEPICK, "rank", pool, "--json", "--timeout", 0.1])

    whole = ranked(wide)
    for part in ("candidates", "tests"):
        tenth = ranked(p | {part: p[part][::10]} for p in wide)
        print(
            f"growth: {sum(len(p[part]) for p in wide) / len(wide):.0f} {part} a problem take "
            f"{whole.seconds:.1f} s and {whole.megabytes:.0f} MB, "
            f"and a tenth of them {tenth.seconds:.1f} s and {tenth.megabytes:.0f} MB"
        )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pool", default="mbpp-gpt35")
    arguments.add_argument(
        "--problems", type=int, default=80, help="in the smaller of the two runs"
    )
    given = arguments.parse_args()
    whole = problems(given.data, given.pool)
    print(
        f"{machine()}; {given.pool}, {sum(len(p['candidates']) for p in whole) / len(whole):.0f} candidates a problem"
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        from_the_cache(written(folder / "whole.jsonl", whole), len(whole), folder)
        ten_times(whole[: given.problems], folder)
        ten_times_within(problems(given.data, WIDE)[:WIDE_PROBLEMS], folder)


if __name__ == "__main__":
    main()
