"""Run by test_ray.py, in namespaces of its own: two Ray nodes on 127.0.0.1, and commands on them."""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness import CODEPICK, descendants, eventually
from ray._private.utils import publish_error_to_driver
from ray.cluster_utils import Cluster

SET_FLAGS, UP = 0x8914, 0x1
folder = Path(sys.argv[1])
assert os.getpid() == 1, "this is only to be run in new namespaces"
with socket.socket() as line:
    fcntl.ioctl(line, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))


def start(name, *arguments):
    """The pool's paths are relative to this folder, which is not the nodes'."""
    with (folder / f"{name}.out").open("w") as out, (folder / f"{name}.err").open("w") as errors:
        command = [*CODEPICK, *arguments, "--json", "--ray", cluster.address]
        return subprocess.Popen(command, cwd=folder / "data", stdout=out, stderr=errors)


def frozen_in_a_task(pid):
    """Stops it if it is Ray's worker at a task, so that the task cannot end before the kill."""
    title = Path(f"/proc/{pid}/cmdline")
    with suppress(OSError):
        if title.read_text().startswith("ray::run"):
            os.kill(pid, signal.SIGSTOP)
            eventually(lambda: "T (stopped)" in title.with_name("status").read_text())
            if title.read_text().startswith("ray::run"):
                return True
            os.kill(pid, signal.SIGCONT)
    return False


node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
second = cluster.add_node(**node)
raylet = second.all_processes["raylet"][0].process.pid
report = {"rank": start("rank", "rank", "pool.jsonl").wait()}
report["unfit"] = start("unfit", "rank", "slow.jsonl", "--python", "absent/python").wait()

running = start("killed", "check", "slow.jsonl", "--no-cache")
eventually(lambda: (folder / "killed.out").read_text())
eventually(lambda: any(map(frozen_in_a_task, descendants(raylet))))
for pid in (raylet, *descendants(raylet)):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
for _ in range(2):  # a dead node is only sometimes reported twice
    publish_error_to_driver("test", "the same news", cluster.head_node.get_gcs_client())
report["lines at the kill"] = (folder / "killed.out").read_text().count("\n")
report["killed"] = running.wait()
(folder / "report.json").write_text(json.dumps(report))
os._exit(0)  # the namespace's other processes end with its first
