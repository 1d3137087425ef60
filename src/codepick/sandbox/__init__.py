"""Runs untrusted code in confined children of warm workers. It knows nothing of ranking."""

from .pool import Sandbox, Service
from .process import FILE_BYTES, CancelledError, Ending, Process, anonymous_file
from .stock import ProcessStock

__all__ = [
    "FILE_BYTES",
    "CancelledError",
    "Ending",
    "Process",
    "ProcessStock",
    "Sandbox",
    "Service",
    "anonymous_file",
]
