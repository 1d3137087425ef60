"""The sandbox that the settings ask for, and what its results depend on."""

from __future__ import annotations

from ..hashing import digest
from ..sandbox import Sandbox, interpreter
from ..settings import Settings

# Raise this when a fix changes what a run returns, so that results from before it are not reused.
_HARNESS_REVISION = 1


def open_sandbox(settings: Settings) -> Sandbox:
    confine = settings.sandbox != "none"
    return Sandbox(confine=confine, memory=settings.memory, workers=settings.workers)


def conditions(settings: Settings, sandbox: Sandbox) -> str:
    return digest(_HARNESS_REVISION, interpreter.identity(), settings.memory, settings.sandbox)
