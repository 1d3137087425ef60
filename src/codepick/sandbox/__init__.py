"""Runs untrusted code in confined children of warm workers. It knows nothing of ranking."""

from .limits import FILE_BYTES
from .process import Process, anonymous_file
from .replies import GARBLED, Failed, Reply, Returned, Step, Value, parse_reply
from .reuse import ReusePool
from .worker_pool import Sandbox, Service

__all__ = [
    "FILE_BYTES",
    "GARBLED",
    "Failed",
    "Process",
    "Reply",
    "Returned",
    "ReusePool",
    "Sandbox",
    "Service",
    "Step",
    "Value",
    "anonymous_file",
    "parse_reply",
]
