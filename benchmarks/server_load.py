"""A server on loopback: many clients against `rank` on the same problems, and one that hogs it.

The server runs under a cap on its address space.
"""

import http.client
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from common import CODEPICK, machine, parser, timed, tree_megabytes
from scale import problems, written

MOST_REQUESTS, CAP_BYTES = 100_000, 4 << 30
ENDLESS = {
    "prompt": "",
    "candidates": [
        f"def f():\n    n = {start}\n    while True:\n        n += 1" for start in range(1000)
    ],
    "reference": {"tests": ["assert f()"]},
}


def load(port, bodies, clients, seconds, measure):
    """Each request's status and seconds, what `measure` gave each second, and the time taken."""
    turns, start = itertools.count(), time.perf_counter()

    def client(_):
        line, found = http.client.HTTPConnection("127.0.0.1", port, timeout=120), []
        while (sent := time.perf_counter()) < start + seconds and (
            turn := next(turns)
        ) < MOST_REQUESTS:
            line.request("POST", "/v1/rank", bodies[turn % len(bodies)])
            answer = line.getresponse()
            answer.read()
            found.append((answer.status, time.perf_counter() - sent))
        return found

    with ThreadPoolExecutor(clients) as threads:
        running, samples = threads.map(client, range(clients)), []
        while time.perf_counter() < start + seconds:
            samples.append(measure())
            time.sleep(1)
        return [*itertools.chain(*running)], samples, time.perf_counter() - start


def percentiles(seconds):
    middle, high = np.percentile(seconds, [50, 99]) * 1000
    return f"{middle:.0f} ms at the median and {high:.0f} ms at the 99th percentile"


def beside_a_hog(port, small, pid):
    def waits(method, path, body=None):
        line, found = http.client.HTTPConnection("127.0.0.1", port, timeout=120), []
        for _ in range(50):
            start = time.perf_counter()
            line.request(method, path, body)
            answer = line.getresponse()
            assert answer.read() and answer.status == 200
            found.append(time.perf_counter() - start)
        return percentiles(found)

    def running():
        return sum(child.status() == "running" for child in psutil.Process(pid).children(True))

    print(f"a small request alone: {waits('POST', '/v1/rank', small)}")
    hog, slow = (http.client.HTTPConnection("127.0.0.1", port) for _ in range(2))
    hog.request("POST", "/v1/check", json.dumps(ENDLESS))
    slow.request("POST", "/v1/rank", b"{", {"Content-Length": "1000"})
    time.sleep(2)
    print(
        f"beside 1,000 endless candidates and a stalled upload: {waits('POST', '/v1/rank', small)}"
    )
    print(f"/health meanwhile: {waits('GET', '/health')}; {tree_megabytes(pid):.0f} MB")
    start = time.perf_counter()
    hog.close()
    slow.close()
    while running():
        time.sleep(0.01)
    print(f"its programs end {time.perf_counter() - start:.2f} s after its client leaves")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pool", default="mbpp-gpt35")
    arguments.add_argument("--clients", type=int, default=32)
    arguments.add_argument("--seconds", type=int, default=120)
    given = arguments.parse_args()
    some = [
        {k: v for k, v in p.items() if k != "reference"} for p in problems(given.data, given.pool)
    ]
    print(f"{machine()}; {given.pool}, without the cache")
    with tempfile.TemporaryDirectory() as folder:
        pool = written(Path(folder, "pool.jsonl"), some)
        batch = len(some) / timed([*CODEPICK, "rank", pool, "--json", "--no-cache"]).seconds
    command = [
        "prlimit",
        f"--as={CAP_BYTES}:unlimited",
        *CODEPICK,
        "serve",
        "--port",
        "0",
        "--no-cache",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            bodies = [json.dumps(problem).encode() for problem in some]
            answers, sizes, seconds = load(
                port, bodies, given.clients, given.seconds, lambda: tree_megabytes(server.pid)
            )
            beside_a_hog(port, bodies[0], server.pid)
        finally:
            server.terminate()
    statuses, waits = Counter(status for status, _ in answers), sorted(wait for _, wait in answers)
    rate = statuses[200] / seconds
    quarters = [
        statistics.median(sizes[q * len(sizes) // 4 : (q + 1) * len(sizes) // 4]) for q in range(4)
    ]
    print(f"{given.clients} clients for {given.seconds} s: statuses {dict(statuses)}")
    print(
        f"{rate:.1f} problems a second, against {batch:.1f} in a batch: {rate / batch:.0%} (target 70%)"
    )
    print(f"they wait {percentiles(waits)}")
    print(f"memory in each quarter of the run: {', '.join(f'{size:.0f}' for size in quarters)} MB")


if __name__ == "__main__":
    main()
