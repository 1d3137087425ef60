"""Language models: the two back ends, and the protocol for writing another."""

from .local_model import LocalModel
from .protocol import Model, Passage, Replies, Reply, Request, Scored, Usage
from .server_model import ServerModel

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
