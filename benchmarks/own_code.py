"""Times 20 pandas candidates on 10 tests, with the sandbox on and no cache.

    python benchmarks/own_code.py [--python ENVIRONMENT] [--method NAME] [--sandbox MODE]

The candidates import a small package from a project. The target is 2 s in a warm process.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from pathlib import Path

from common import machine

import codepick

PROMPT = "Write totals(orders): each customer's gross amount, the largest first."
CANDIDATE = """import pandas as pd
from shop.money import gross

def totals(orders):
    sums = {}
    return sums.assign(net={}).sort_values("net", ascending=False){}
"""
GROUPINGS = [
    'orders.groupby("customer", as_index=False)["net"].sum()',
    'orders.groupby("customer").agg(net=("net", "sum")).reset_index()',
    'orders.pivot_table("net", "customer", aggfunc="sum").reset_index()',
    'orders.groupby("customer", as_index=False)["net"].mean()',
    'orders.drop_duplicates("customer")',
]
AMOUNTS = ["gross(sums.net)", "sums.net"]
ENDINGS = [".reset_index(drop=True)", ""]
TEST = """import pandas as pd
from pandas.testing import assert_frame_equal
orders = pd.DataFrame({{"customer": ["a", "b", "b"] * {0}, "net": [1.0, 2.0, 3.0] * {0}}})
expected = pd.DataFrame({{"customer": ["b", "a"], "net": [6.0 * {0}, 1.2 * {0}]}})
assert_frame_equal(totals(orders), expected)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="an environment that has pandas")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--sandbox", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    options = vars(parser.parse_args())
    rounds = options.pop("rounds")
    candidates = [CANDIDATE.format(*p) for p in itertools.product(GROUPINGS, AMOUNTS, ENDINGS)]
    tests = [TEST.format(size) for size in range(1, 11)]
    with tempfile.TemporaryDirectory() as project:
        Path(project, "shop").mkdir()
        Path(project, "shop", "__init__.py").touch()
        Path(project, "shop", "money.py").write_text("def gross(net):\n    return net * 1.2\n")
        Path(project, ".env").touch()
        seconds = []
        for _ in range(1 + rounds):
            start = time.perf_counter()
            ranking = codepick.rank(PROMPT, candidates, tests, path=project, cache=False, **options)
            seconds.append(time.perf_counter() - start)
            assert ranking.best == 0 and ranking.groups[0].passed == len(tests)
    cold, *warm = seconds
    print(f"{len(candidates)} pandas candidates on {len(tests)} tests ({machine()})")
    print(f"first call  {cold:.2f} s")
    print(
        f"warm        {statistics.median(warm):.2f} s (median of {rounds}, at most {max(warm):.2f})"
    )


if __name__ == "__main__":
    main()
