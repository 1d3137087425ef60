"""What each place that remembers results saves: the CPU time of a job with it, and without."""

import resource
import tempfile
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import machine, parser

import codepick
from codepick.kinds.function.runner import FunctionRunner
from codepick.languages.cases import ReplyMemory
from codepick.languages.python.testing.source_cases import StepTree
from codepick.languages.values.calls import observed
from codepick.sandbox import worker_pool

ROUNDS = 3
NO_WHOLE_RESULTS = patch("codepick.pipeline.result_cache._key", lambda *_: None)
NO_CACHE = patch("codepick.cache.store.Cache.get_many", lambda *_: {})
NO_REPLIES = patch.object(ReplyMemory, "put", lambda *_: None)
NO_STEPS = patch.object(StepTree, "follow", lambda _, perform, drive: drive(perform))
NO_OBSERVATIONS = patch.object(
    FunctionRunner,
    "observe",
    lambda runner, reply: observed(reply, runner.task.compare, in_place=False),
)
# The pool, its shard, whether the job is a repeat, and the job with and without.
TRIALS = {
    "Whole results": ("mbpp-gpt35", "0/20", True, nullcontext(), NO_WHOLE_RESULTS),
    "Runs and verdicts": ("mbpp-gpt35", "0/20", True, NO_WHOLE_RESULTS, NO_CACHE),
    "Replies": ("svamp-codex", "0/40", False, nullcontext(), NO_REPLIES),
    "What a reply says": ("humaneval-codegen16b", "1/80", False, nullcontext(), NO_OBSERVATIONS),
    "Tests' steps": ("humaneval-gpt4o", "0/20", False, nullcontext(), NO_STEPS),
}


def cpu_seconds(job, how):
    """Those of codepick's own process, and those of its sandbox."""

    def spent():
        worker_pool._workers.close()  # a worker's time is counted once it has ended
        return np.array(
            [
                sum(resource.getrusage(who)[:2])
                for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
            ]
        )

    start = spent()
    with how:
        job()
    return spent() - start


def main():
    pools = parser(__doc__).parse_args().data / "pools"
    print(f"{machine()}; the least of {ROUNDS} runs of eval -m auto")
    for name, (pool, shard, repeated, *ways) in TRIALS.items():
        with tempfile.TemporaryDirectory() as cache:

            def job(pool=pools / f"{pool}.jsonl.gz", shard=shard, repeated=repeated, cache=cache):
                codepick.evaluate(pool, shard=shard, timeout=0.1, cache=repeated, cache_dir=cache)

            job()
            rounds = [[cpu_seconds(job, how) for how in ways] for _ in range(ROUNDS)]
        kept, dropped = ("{:.2f} + {:.2f} s".format(*least) for least in np.min(rounds, axis=0))
        print(f"{name}, on {pool} {shard}: {kept} with, {dropped} without", flush=True)


if __name__ == "__main__":
    main()
