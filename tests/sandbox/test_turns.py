"""Callers share the workers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually

from codepick.errors import CancelledError
from codepick.sandbox.turns import Caller, Turns


def test_a_newcomer_does_not_wait_behind_a_large_job():
    turns, done = Turns(2), threading.Event()
    large, small = Caller(threading.Event()), Caller(threading.Event())

    def run(caller):
        with turns.taken_by(caller):
            done.wait()

    with ThreadPoolExecutor(7) as threads:
        try:
            queued = [threads.submit(run, large) for _ in range(6)]
            eventually(lambda: large.running == 2)
            threads.submit(run, small)
            eventually(lambda: small.running == 1)
            assert large.running == 2
            large.cancelled.set()
            eventually(lambda: sum(each.done() for each in queued) == 4)
            with pytest.raises(CancelledError):
                next(each for each in queued if each.done()).result()
        finally:
            done.set()
