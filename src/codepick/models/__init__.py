"""Language models: the two back ends, and the protocol for writing another."""

from .local import LocalModel
from .protocol import Model, Passage, Replies, Reply, Request, Scored, Usage
from .server import ServerModel

__all__ = [
    "LocalModel",
    "Model",
    "Passage",
    "Replies",
    "Reply",
    "Request",
    "Scored",
    "ServerModel",
    "Usage",
]
