"""Runs untrusted code in confined children of warm workers. It knows nothing of ranking."""

from .pool import Sandbox, Service
from .process import CancelledError, Ending, Process, anonymous_file
from .stock import Stock
from .watch import FILE_BYTES

__all__ = [
    "FILE_BYTES",
    "CancelledError",
    "Ending",
    "Process",
    "Sandbox",
    "Service",
    "Stock",
    "anonymous_file",
]
