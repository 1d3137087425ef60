"""What the server's owner decides. No request can change it."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError
from ..methods import parse_method
from ..models.loader import require_count
from ..settings import Settings

KEY_VARIABLE = "CODEPICK_SERVER_KEY"
UPSTREAM_KEY_VARIABLE = "CODEPICK_API_KEY"


@dataclass(frozen=True, kw_only=True)
class Config:
    settings: Settings
    host: str
    port: int
    key: str = field(repr=False)
    allowed_hosts: frozenset[str]
    upstream: str | None = field(repr=False)
    upstream_key: str = field(repr=False)
    n: int
    method: str
    test_samples: int
    databases: Mapping[str, Mapping[str, Any]] = field(repr=False)
    """For each name, the fields that give a problem that database."""
    max_n: int
    max_body: int
    max_queue: int

    def __post_init__(self) -> None:
        for name, least in (("n", 1), ("test_samples", 0), ("max_body", 1), ("max_queue", 1)):
            require_count(f"--{name.replace('_', '-')}", getattr(self, name), least)
        if self.n > self.max_n:
            raise InputError(f"-n is {self.n}, which is over --max-n, {self.max_n}")
        parse_method(self.method)
        for name, key in ((KEY_VARIABLE, self.key), (UPSTREAM_KEY_VARIABLE, self.upstream_key)):
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"the key in {name} has characters that no key has")
        if not self.key and not is_loopback(self.host):
            raise InputError(
                f"on {self.host or 'every address'}, other machines could run code here: "
                f"set {KEY_VARIABLE} to a secret, which clients give as their API key"
            )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
