"""pass@1 of the published methods that need no model, on every pool. auto.py scores `auto`."""

import time

from common import parser, pools_in

import codepick

ON_TESTS = ["codet", "b4", "srank", "alphacode", "mbr-exec", "mbr-exec:match=mean", "most-tests"]
ON_RESULTS = ["first:executable=true", "vote", "mbr-exec"]
METHODS = {
    "humaneval": ON_TESTS,
    "mbpp": ON_TESTS,
    "spider": ON_RESULTS,
    "wikitq": ON_RESULTS,
    "svamp": ON_RESULTS,
    "gsm8k": ON_RESULTS,
    "ds1000": ON_RESULTS,
    **dict.fromkeys(["apps", "codeforces", "lcb"], ("random:examples=true", "vote:examples=true")),
    "nl2bash": ["mbr-bleu", "mbr-exec", "first"],
}


def timeout_of(path):
    """The default, but for the pool on which CodeT's authors used their own."""
    return 0.1 if path.name.startswith("humaneval-codegen16b") else 3


def main():
    arguments = parser(__doc__)
    arguments.add_argument("pools", nargs="*", help="pool names; all by default")
    given = arguments.parse_args()
    for path in pools_in(given.data):
        name = path.name.removesuffix(".jsonl.gz")
        if given.pools and name not in given.pools:
            continue
        start = time.perf_counter()
        found = codepick.evaluate(path, METHODS[name.split("-")[0]], timeout=timeout_of(path))
        took = time.perf_counter() - start
        print(f"\n{name}: {found.problems} problems, {len(found.errors)} errors, {took:.0f} s")
        for failure in found.errors[:3]:
            print(f"  {failure.error}")
        for method, figures in found.methods.items():
            low, high = found.intervals[method]["pass@1"]
            line = f"  {method:24}{100 * figures['pass@1']:5.1f}  ({100 * low:.1f} to {100 * high:.1f})"
            print(
                line + (f"  BLEU {100 * figures['bleu']:.1f}" if "bleu" in figures else ""),
                flush=True,
            )


if __name__ == "__main__":
    main()
