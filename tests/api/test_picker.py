"""The library, as an application uses it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from harness import descendants, eventually
from models.fakes import ALSO_RIGHT, DOUBLE, RIGHT, WRONG, FakeModel

import codepick
from codepick import Picker

pytestmark = pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
TESTS = ["assert double(2) == 4", "assert double(3) == 6"]


def test_threads_share_one_picker_and_its_settings():
    def pick(place):
        candidates = [WRONG + f"# {place}"] * 7
        candidates.insert(place, RIGHT)
        return picker.rank(DOUBLE, candidates, examples=TESTS).best

    with Picker(timeout=0.2) as picker, ThreadPoolExecutor(8) as threads:
        assert list(threads.map(pick, range(8))) == list(range(8))
        slow = "import time\ndef double(x):\n    time.sleep(3)\n    return 2 * x"
        assert picker.check(DOUBLE, [slow], TESTS[:1])[0].status == "timeout"
        assert picker.check(DOUBLE, [slow], TESTS[:1], timeout=5)[0].status == "pass"
        assert picker.solve(DOUBLE, FakeModel([WRONG, RIGHT, ALSO_RIGHT]), n=3).best in (1, 2)
        with pytest.raises(codepick.InputError, match="set once"):
            picker.rank(DOUBLE, [RIGHT], workers=1)
    with pytest.raises(codepick.CodepickError, match="closed"):
        picker.rank(DOUBLE, [RIGHT])


def test_cancelling_a_call_ends_its_program_and_spares_the_picker():
    def is_spinning():
        names = []
        for pid in descendants(os.getpid()):
            with suppress(OSError):
                names.append(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0])
        return "R" in names

    async def run():
        async with Picker(timeout=600) as picker:
            await picker.rank_async(DOUBLE, [RIGHT], TESTS)
            call = asyncio.ensure_future(
                picker.check_async(DOUBLE, ["def double(x):\n    while True: x += 1"], TESTS)
            )
            await asyncio.sleep(0.5)
            await asyncio.to_thread(eventually, is_spinning)
            call.cancel()
            await asyncio.to_thread(eventually, lambda: not is_spinning())
            return await picker.rank_async(DOUBLE, [WRONG, RIGHT], TESTS)

    assert asyncio.run(run()).best == 1


def test_a_ranking_holds_the_picks_result():
    schema = "CREATE TABLE t (name, n); INSERT INTO t VALUES ('a', 1), ('b', 2.5), (NULL, 3);"
    ranking = codepick.rank("All.", ["SELECT nope", "SELECT name AS who, n FROM t"], schema=schema)
    assert ranking.result == codepick.QueryResult(
        columns=["who", "n"], rows=[("a", 1), ("b", 2.5), (None, 3)]
    )
    assert ranking.to_dict()["result"]["columns"] == ["who", "n"]
    assert codepick.rank("Sum.", ["answer = 1 / 0", "answer = [2, 'b']"], kind="script").result == [
        2,
        "b",
    ]


def test_a_ranking_counts_each_candidates_tests():
    ranking = codepick.rank(DOUBLE, [WRONG, RIGHT], TESTS)
    assert (ranking.passed, ranking.failed) == ((1, 2), (1, 0))
    assert ranking.to_dict().items() >= {"passed": [1, 2], "failed": [1, 0]}.items()


@pytest.mark.parametrize(
    "fault",
    [{"candidates": []}, {"candidates": 7}, {"candidates": ["x"], "database": "none.sqlite"}],
)
def test_a_failure_keeps_its_meta(fault):
    [failure] = codepick.rank_pool([{"prompt": "p", "meta": {"row": 7}} | fault])
    assert isinstance(failure, codepick.Failure) and failure.to_dict()["meta"] == {"row": 7}
