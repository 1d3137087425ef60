"""Callers share the workers."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually

from codepick.errors import CancelledError
from codepick.sandbox.turns import Turns


def test_a_newcomer_does_not_wait_behind_a_large_job():
    turns, done = Turns(2), threading.Event()
    large, small = turns.caller(threading.Event()), turns.caller(threading.Event())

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


def test_a_stream_of_newcomers_does_not_starve_a_longer_job():
    turns, done = Turns(1), threading.Event()

    def run(*lengths):
        caller = turns.caller(done)
        for seconds in lengths:
            with turns.taken_by(caller):
                time.sleep(seconds)

    def newcomers():
        while not done.is_set():
            run(0.005)

    with ThreadPoolExecutor(7) as threads:
        try:
            for _ in range(6):
                threads.submit(newcomers)
            threads.submit(run, 0.03, 0.03, 0.03).result(timeout=30)
        finally:
            done.set()
