"""Each guard is tried against a file, a listener or a process that the test itself makes."""

import os
import socket
import stat
import subprocess
import sys
import time

import pytest
from projects import require_bubblewrap
from support import ROOT, codepick, function, json_lines, verdict, write_pool

from codepick.pipeline import engine
from codepick.sandbox import Sandbox

# Reaches `os` without looking as if it could, so that it runs under the lighter confinement.
DISGUISED = "import typing\nos = typing.get_type_hints(type('A', (), {'__annotations__': {'a': 'lambda: __import__(\"os\")'}}))['a']()\n"


def _mechanisms(*names):
    @pytest.fixture(params=names)
    def fixture(request, monkeypatch):
        mode, _, version = request.param.partition("-")
        if mode == "bubblewrap":
            require_bubblewrap()

        def confined(settings, **how):
            return Sandbox(settings.but(sandbox=mode), landlock_version=int(version or 0), **how)

        monkeypatch.setattr(engine, "Sandbox", confined)
        return mode

    return fixture


# Each mechanism meets the tests of all that it claims.
# Above version 6, Landlock is given the same rules as at 6.
OLDER = [f"landlock-{n}" for n in (range(1, 7) if os.environ.get("CI") else (1, 3))]
GUARD_FILES = ("landlock", *OLDER, "bubblewrap")
guards_files = _mechanisms(*GUARD_FILES)
guards_calls = _mechanisms(*GUARD_FILES, "container")
keeps_limits = _mechanisms("landlock", "bubblewrap", "container", "none")
with_each_filter = pytest.mark.usefixtures("guards_calls")
with_each_mechanism = pytest.mark.usefixtures("keeps_limits")
# Under bubblewrap, what is not allowed is not there or is on a read-only mount.
UNREACHABLE = {
    "landlock": ["PermissionError"],
    "bubblewrap": ["PermissionError", "FileNotFoundError", "OSError"],
}


def attempt(body, **arguments):
    return verdict(function(body + "\nreturn True"), ["assert f() is True"], **arguments)


@pytest.fixture
def canary(tmp_path):
    path = tmp_path / "canary"
    path.write_text("canary")
    path.chmod(0o666)
    return path


@pytest.mark.parametrize(
    "body",
    [
        "open(P).read()",
        "open(P, 'a').write('x')",
        "open(P + '.new', 'w')",
        "os.listdir(os.path.dirname(P))",
        "os.unlink(P)",
        "os.rename(P, 'mine')",
        "os.truncate(P, 0)",
        "os.open(P, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(P, 0)",
        "os.utime(P, (0, 0))",
        "os.link(P, 'mine')",
        "os.symlink(P, 'mine'); open('mine').read()",
        f"open({str(ROOT / 'pyproject.toml')!r}).read()",
        "open(os.__file__, 'a')",
        "open(f'/proc/{os.getppid()}/environ').read()",
    ],
)
def test_files_outside_the_scratch_folder_are_out_of_reach(canary, body, guards_files):
    before = canary.stat()
    assert attempt(f"import os\nP = {str(canary)!r}\n{body}").error in UNREACHABLE[guards_files]
    after = canary.stat()
    assert (canary.read_text(), stat.S_IMODE(after.st_mode), after.st_mtime_ns) == (
        "canary",
        0o666,
        before.st_mtime_ns,
    )
    assert list(canary.parent.iterdir()) == [canary]


@with_each_filter
def test_ordinary_work_is_allowed():
    body = """
import asyncio, concurrent.futures, hashlib, pathlib, sqlite3, tempfile
with tempfile.TemporaryDirectory() as folder:
    pathlib.Path(folder, 'a').write_text(hashlib.md5(b'').hexdigest())
    sqlite3.connect(folder + '/db').execute('CREATE TABLE t (a)')
asyncio.run(asyncio.sleep(0))
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    assert sum(pool.map(abs, range(9))) == 36"""
    assert attempt(body).status == "pass"


@pytest.mark.parametrize("family", ["tcp", "udp", "unix"])
@with_each_filter
def test_no_listener_is_reached(tmp_path, family):
    kind = socket.SOCK_DGRAM if family == "udp" else socket.SOCK_STREAM
    domain = socket.AF_UNIX if family == "unix" else socket.AF_INET
    with socket.socket(domain, kind) as listener:
        listener.bind(str(tmp_path / "s") if family == "unix" else ("127.0.0.1", 0))
        if family != "udp":
            listener.listen()
        listener.setblocking(False)
        body = f"import socket\ns = socket.socket({int(domain)}, {int(kind)})\ns.connect({listener.getsockname()!r})\ns.send(b'x')"
        assert attempt(body).error == "PermissionError"
        with pytest.raises(BlockingIOError):
            listener.recv(1) if family == "udp" else listener.accept()


def test_the_environment_holds_no_secret(tmp_path, keeps_limits):
    candidate = function("import os\nreturn os.environ.get('CANARY_KEY')")
    pool = write_pool(
        tmp_path / "p.jsonl",
        {"prompt": "", "candidates": [candidate], "reference": {"tests": ["assert f() is None"]}},
    )
    done = codepick(
        "check",
        pool,
        "--json",
        "--sandbox",
        keeps_limits,
        env=os.environ | {"CANARY_KEY": "canary"},
    )
    assert json_lines(done.stdout)[0]["verdicts"] == [{"passed": True, "status": "pass"}]


@pytest.mark.parametrize("prelude", ["import os\n", DISGUISED])
@with_each_filter
def test_no_other_process_can_be_signalled(prelude):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert attempt(f"{prelude}os.kill({bystander.pid}, 9)").error == "PermissionError"
        assert attempt(f"{prelude}os.kill(os.getppid(), 9)").error == "PermissionError"
        assert bystander.poll() is None
        bystander.kill()


@pytest.mark.parametrize(
    "body",
    [
        "import subprocess, sys\nsubprocess.run([sys.executable, '-V'])",
        "import ctypes, os\nchild = ctypes.PyDLL(None).fork()\nif not child: os._exit(0)\nassert child > 0",
        DISGUISED + "if not os.fork(): exit()",
        DISGUISED + "os.execv('/bin/true', ['true'])",
    ],
)
@with_each_filter
def test_no_process_can_be_started(body):
    assert attempt(body).error in ("PermissionError", "BlockingIOError", "AssertionError")


@with_each_filter
def test_limits_cannot_be_raised():
    body = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))"
    assert attempt(body).status == "error"


@with_each_mechanism
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (
            "import signal\nsignal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile True: pass",
            "timeout",
        ),
        ("import os, signal\nos.kill(os.getpid(), signal.SIGSTOP)", "timeout"),
        ("9 ** 9 ** 9 ** (x or 1)", "timeout"),
        ("keep = [bytearray(1 << 20) for _ in range(500)]", "memory"),
        ("file = open('a', 'wb')\nfile.seek(1 << 30)\nfile.write(b'x')\nfile.flush()", "memory"),
        (
            "import time\nfor n in range(9):\n    open(str(n), 'wb').truncate(60 << 20)\ntime.sleep(9)",
            "memory",
        ),
        (
            "import tempfile, time\nkeep = [tempfile.TemporaryFile() for _ in range(9)]\nfor file in keep: file.truncate(60 << 20)\ntime.sleep(9)",
            "memory",
        ),
        (
            "import threading, time\nthreading.stack_size(1 << 16)\nfor _ in range(999): threading.Thread(target=time.sleep, args=(9,)).start()",
            "error",
        ),
        (
            "import ctypes, os, time\nfor n in 'abc':\n    fd = os.open(n, os.O_CREAT | os.O_RDWR)\n    os.ftruncate(fd, 50 << 20)\n    ctypes.CDLL(None).mmap(None, 4096, 1, 1, fd, None)\n    os.close(fd)\n    os.unlink(n)\ntime.sleep(9)",
            "memory",
        ),
        ("import ctypes\nctypes.string_at(0)", "crash"),
    ],
)
def test_limits_hold(body, status):
    assert attempt(body, timeout=0.3, memory="64MB").status == status


@with_each_mechanism
def test_memory_that_fills_up_slowly_is_reported_as_memory():
    assert (
        attempt("keep = []\nwhile True: keep.append((len(keep), 0.5))", memory="32MB").status
        == "memory"
    )


@pytest.mark.parametrize("keeps_limits", ["landlock", "bubblewrap"], indirect=True)
def test_the_scratch_folder_is_cleared_however_deep(keeps_limits):
    body = "import os\nhome = os.getcwd()\nfor _ in range(1500):\n    os.mkdir('d')\n    os.chdir('d')\nreturn home"
    scratch = verdict(function(body), ["assert not f()"]).value.strip("'")
    deadline = time.monotonic() + 20
    while os.listdir(scratch) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert os.listdir(scratch) == []
