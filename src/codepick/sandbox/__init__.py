"""Runs untrusted code in confined children of warm workers. It knows nothing of ranking."""

from .limits import FILE_BYTES
from .process import CancelledError, Ending, Process, anonymous_file
from .reuse import ReusePool
from .worker_pool import Sandbox, Service

__all__ = [
    "FILE_BYTES",
    "CancelledError",
    "Ending",
    "Process",
    "ReusePool",
    "Sandbox",
    "Service",
    "anonymous_file",
]
