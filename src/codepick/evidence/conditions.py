"""The sandbox that the settings ask for, and what its results depend on."""

from __future__ import annotations

from ..hashing import digest
from ..sandbox import Sandbox
from ..settings import Settings

# Raise this when a fix changes what a run returns, so that results from before it are not reused.
_HARNESS_REVISION = 1


def open_sandbox(settings: Settings) -> Sandbox:
    return Sandbox(
        mode=settings.sandbox,
        memory=settings.memory,
        workers=settings.workers,
        interpreter=settings.interpreter,
    )


def conditions(settings: Settings) -> str:
    interpreter = settings.interpreter().identity
    return digest(_HARNESS_REVISION, interpreter, settings.memory, settings.sandbox)
