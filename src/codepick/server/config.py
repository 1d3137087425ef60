"""What the server's owner decides. No request can change it."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from ..errors import InputError
from ..methods import parse_method
from ..settings import KEY_VARIABLE, Count, PositiveCount, Settings, Validated

UPSTREAM_KEY_VARIABLE = "CODEPICK_API_KEY"


class Config(Validated):
    settings: Settings
    host: str
    port: int
    key: str = Field(repr=False)
    allowed_hosts: frozenset[str]
    upstream: str | None = Field(None, repr=False)
    upstream_key: str = Field(repr=False)
    n: PositiveCount
    method: str
    test_samples: Count
    databases: Mapping[str, Mapping[str, Any]] = Field(repr=False)
    """For each name, the fields that give a problem that database."""
    repositories: Mapping[str, tuple[Path, tuple[str, ...]]] = {}
    """For each name, the folder and the only commands that may be run in its copies."""
    max_n: int
    max_body: PositiveCount
    max_queue: PositiveCount
    deadline: float = Field(900, gt=0)

    @model_validator(mode="after")
    def _is_usable(self) -> Config:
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
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
