"""What a wrapper such as bubblewrap must know, in order to start a worker."""

from dataclasses import dataclass


class UnavailableError(Exception):
    """This mechanism does not work here. Another may."""


@dataclass(frozen=True)
class Launch:
    executable: str
    prefixes: list[str]
    readable: list[str]
    listable: list[str]
    links: list[str]
    scratch: str
