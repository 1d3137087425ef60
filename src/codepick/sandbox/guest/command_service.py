"""Starts one command, and waits for it. The worker then ends whatever it left running."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
import sys

from . import tasks
from .channel import Channel

if sys.platform == "linux":
    from . import libc


def warm_up() -> None:
    """A command is too slow for it to matter."""


def _in_command() -> None:
    tasks.guard_first_process()
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def serve(channel: Channel) -> None:
    arguments, folder, environment, stack = channel.receive()
    if stack:
        hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
        resource.setrlimit(resource.RLIMIT_STACK, (stack if hard < 0 else min(stack, hard), hard))
    # The command can then neither end this process nor answer for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    if sys.platform == "linux":
        libc.prctl(libc.PR_SET_DUMPABLE, 0)
        libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)
    try:
        command = subprocess.Popen(arguments, cwd=folder, env=environment, preexec_fn=_in_command)
    except OSError as error:
        channel.reply("unstarted", error.strerror)
    else:
        cpu, peak = 0.0, 0
        while True:
            ended, status, usage = os.wait4(-1, 0)
            cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss)
            if ended == command.pid:
                break
        unit = 1 if sys.platform == "darwin" else 1024
        channel.reply("ended", os.waitstatus_to_exitcode(status), cpu, peak * unit)
    channel.finish(spent=True)
    channel.receive()
