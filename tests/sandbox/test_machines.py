"""Machines without Landlock, other systems, and containers with a share of the cores."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from projects import require_bubblewrap, write_files
from support import codepick, function, write_pool
from tasks import bound_kind

from codepick.cli.source_files import database_fields
from codepick.sandbox import machine, mechanisms, seatbelt, worker_pool
from codepick.sandbox.launch import Launch

FINE = {"prompt": "", "candidates": ["def f(): return 1"], "reference": {"tests": ["assert f()"]}}

# The real kernel then answers so, for this process and all that it starts.
FILTERED = """
import errno
from codepick.sandbox.guest import libc, seccomp
libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
seccomp._compiled({}, seccomp._ALLOW)()
"""
WITHOUT_LANDLOCK = FILTERED.format('{"landlock_create_ruleset": seccomp._MISSING}')
LANDLOCK_DOES_NOTHING = FILTERED.format(
    '{"landlock_restrict_self": [(seccomp._RETURN, 0, 0, 0x50000)]}'
)
IGNORES_MEMORY_LIMITS = FILTERED.format(
    '{"prlimit64": seccomp._argument(1, [9], [(seccomp._LOAD, 0, 0, 32), '
    "(seccomp._IF_EQUAL, 0, 1, 0), *seccomp._ALLOW, *seccomp._DENY], seccomp._ALLOW)}"
)
# What codepick's own imports meet on Windows. The platform is changed last, for its libraries' sake.
WINDOWS = """
import _signal, os, signal, socket, sys
import filelock, psutil, numpy, sacrebleu, sqlglot, typer, platformdirs, subprocess, tempfile, asyncio, sysconfig
sysconfig.get_paths()
for name in ("resource", "fcntl", "pwd", "grp"):
    sys.modules[name] = None
for module, names in ((_signal, "setitimer ITIMER_PROF"), (signal, "SIGKILL SIGPROF"), (socket, "CMSG_SPACE send_fds"),
                      (os, "fork getuid sched_getaffinity register_at_fork memfd_create")):
    for name in names.split():
        delattr(module, name)
import codepick.cli
codepick.cli.application()
sys.platform = "win32"
"""


def on(machine, *arguments, **environment):
    command = [
        sys.executable,
        "-c",
        f"{machine}\nfrom codepick.cli import main\nmain()",
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def guards(done):
    return {guard["guard"]: guard["enforced"] for guard in json.loads(done.stdout)["guards"]}


@pytest.fixture
def pool(tmp_path):
    return write_pool(tmp_path / "p.jsonl", FINE)


def test_without_landlock_bubblewrap_is_used_and_holds():
    require_bubblewrap()
    done = on(WITHOUT_LANDLOCK, "doctor", "--json")
    assert json.loads(done.stdout)["sandbox"].startswith("bubblewrap")
    assert done.returncode == 0 and all(guards(done).values())


def test_without_either_it_refuses_and_names_the_choices(pool):
    refused = on(WITHOUT_LANDLOCK, "check", pool, "--json", PATH="")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "bubblewrap: it is not installed" in refused.stderr
    assert "--sandbox container" in refused.stderr
    allowed = on(WITHOUT_LANDLOCK, "check", pool, "--json", "--sandbox", "container", PATH="")
    assert json.loads(allowed.stdout)["verdicts"][0]["passed"]
    assert "hidden tests among them" in allowed.stderr


def test_a_mechanism_that_fails_its_self_check_runs_nothing(pool, tmp_path):
    # A bubblewrap that confines nothing.
    script = '#!/bin/sh\nuntil [ "$2" = -s ]; do shift; done\nexec "$@"\n'
    fake = write_files(tmp_path / "bin", {"bwrap": script})
    (fake / "bwrap").chmod(0o755)
    refused = on(LANDLOCK_DOES_NOTHING, "check", pool, "--json", PATH=str(fake))
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.count("it failed its self-check, since a program could") == 2


@pytest.mark.parametrize(
    ("mode", "open_to"),
    [("auto", set()), ("container", {"reading files", "writing files"}), ("none", None)],
)
def test_doctor_reports_what_holds_and_what_does_not(mode, open_to):
    done = codepick("doctor", "--json", "--sandbox", mode)
    failing = {guard for guard, holds in guards(done).items() if not holds}
    assert done.returncode == bool(failing)
    assert "tests may set file modes" in json.loads(done.stdout)["commands"]
    if open_to is None:
        assert {"reading files", "the network"} <= failing and not failing & {"CPU time", "memory"}
    else:
        assert failing == open_to | {f"commands: {guard}" for guard in open_to}


def test_under_dockers_filter_modes_work_and_a_port_is_an_error(tmp_path):
    code = "from codepick.sandbox.guest import system_calls as s; s.ALL += ' pidfd_getfd:438:438'"
    code += FILTERED.format('{"pidfd_getfd": seccomp._DENY}')
    code += """
from codepick import sandbox as s, settings
box = s.Sandbox(settings.Settings(sandbox='landlock'))
for ports in ([], [5432]):
    s.run_command(box, s.Command(['install', '-m751', '/dev/null', 'a'], '.', s.Limits(5), ports=ports))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o751 and b"SYS_PTRACE" in done.stderr


def test_where_memory_limits_fail_as_on_macos_it_is_watched_from_outside(tmp_path):
    grows = function("import time\nkeep = b'x' * (200 << 20)\ntime.sleep(2)\nreturn 1")
    reserves = function("import mmap\nreturn len(mmap.mmap(-1, 200 << 20))")
    pool = write_pool(tmp_path / "p.jsonl", FINE | {"candidates": [grows, reserves]})
    done = on(IGNORES_MEMORY_LIMITS, "check", pool, "--json", "--memory", "64MB")
    assert [found["status"] for found in json.loads(done.stdout)["verdicts"]] == ["memory", "pass"]


def test_the_macos_profile_denies_by_default_and_names_real_paths(tmp_path):
    real = write_files(tmp_path / 'a "b"', {"lib/x": ""})
    (tmp_path / "link").symlink_to(real)
    launch = Launch(sys.executable, [sys.prefix], [f"{tmp_path}/link/lib"], [str(real)], [], "/s")
    rules = seatbelt.profile(launch).splitlines()
    quoted = str(real).replace('"', '\\"')
    [reading] = [rule for rule in rules if rule.startswith("(allow file-read* (")]
    assert rules[:2] == ["(version 1)", "(deny default)"]
    assert f'(subpath "{quoted}/lib")' in reading and f'(literal "{quoted}")' in reading
    assert [rule for rule in rules if "file-write" in rule or "(allow network" in rule] == [
        '(allow file-read* file-write* (subpath "/s") (subpath "/dev/null"))'
    ]


def test_on_windows_methods_that_run_nothing_work_and_the_rest_point_to_wsl(tmp_path):
    candidates = ["def f(x): return x", "def f(x): return x + 1", "def f(x): return x + 1 + 0"]
    pool = write_pool(
        tmp_path / "p.jsonl", {"prompt": "", "candidates": candidates, "tests": ["assert f(1)"]}
    )
    assert json.loads(on(WINDOWS, "rank", pool, "--json", "-m", "mbr-bleu").stdout)["best"] in (
        1,
        2,
    )
    refused = on(WINDOWS, "rank", pool, "--json", "-m", "codet")
    assert refused.returncode == 2 and "WSL" in refused.stderr


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"kind": "stdio", "language": "cpp"}, "int main() { return NUMBER; }"),
        ({"kind": "patch"}, "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-x = 0\n+x = NUMBER\n"),
    ],
    ids=["cpp", "patch"],
)
def test_on_windows_what_would_be_built_can_be_ranked_by_its_text(tmp_path, fields, text):
    candidates = [text.replace("NUMBER", number) for number in "122"]
    pool = write_pool(tmp_path / "p.jsonl", {"prompt": "", "candidates": candidates} | fields)
    done = on(WINDOWS, "rank", pool, "--json", "-m", "mbr-bleu")
    assert json.loads(done.stdout)["best"] in (1, 2)


@pytest.mark.parametrize("form", ["t.sqlite", "t.csv", "t.sql"])
def test_a_model_is_shown_the_schema_even_without_a_sandbox(tmp_path, monkeypatch, form):
    write_files(tmp_path, {"t.csv": "a,b\n1,2\n", "t.sql": "CREATE TABLE t (a INT, b INT);"})
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection:
        connection.execute("CREATE TABLE t (a, b)")
    monkeypatch.setattr(mechanisms, "to_try", lambda mode, tree=False: [])
    fields = database_fields([tmp_path / form])
    monkeypatch.setattr(worker_pool, "_working", {})
    monkeypatch.setattr(worker_pool, "_workers", worker_pool._Workers())
    kind = bound_kind(**fields)
    assert (kind.dialect, kind.catalogue.tables) == ("sqlite", {"t": ["a", "b"]})


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, [1]),
        ("3:cpu,cpuacct:/docker/x", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, [3]),
        ("3:cpu:/\n2:cpuset:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
        ("", {}, []),
    ],
)  # fmt: skip
def test_cgroup_quotas_of_both_versions_are_read(tmp_path, membership, files, quotas):
    write_files(tmp_path, files | {"membership": membership})
    assert list(machine.quotas(tmp_path / "membership", tmp_path)) == quotas


def test_the_workers_follow_the_affinity_and_the_quota(monkeypatch):
    monkeypatch.setattr(machine, "quotas", lambda *_: [1])
    assert machine.usable_cores() == 1
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    code += "from codepick import sandbox, settings; print(sandbox.Sandbox(settings.Settings()).workers)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2\n"
