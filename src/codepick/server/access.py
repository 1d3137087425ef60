"""Who may ask. A web page must not reach the server through its visitor's browser."""

from __future__ import annotations

import hmac
import socket
from urllib.parse import urlsplit

from fastapi import Request

from .config import KEY_VARIABLE, Config, is_loopback
from .responses import refusal

_OPEN_TO_ALL = ("/health", "/docs", "/openapi.json")


def check_access(request: Request, config: Config) -> None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _is_ours(_name(f"//{host}"), request, config):
        raise refusal(403, f"the host {host!r} is not this server's; see --allow-host")
    if origin is not None:
        same = origin.partition("://")[2].lower() == host.lower()
        if not same and _name(origin) not in config.allowed_hosts:
            raise refusal(403, f"pages from {origin!r} may not use this server")
    if config.key and request.scope["path"] not in _OPEN_TO_ALL:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), config.key.encode())
        if scheme.lower() != "bearer" or not matches:
            message = f"the API key must be the server's {KEY_VARIABLE}"
            raise refusal(401, message, {"WWW-Authenticate": "Bearer"})


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_ours(name: str, request: Request, config: Config) -> bool:
    if is_loopback(name) or name in config.allowed_hosts:
        return True
    reached = request.scope.get("server") or ("",)
    own = (config.host.lower(), reached[0], socket.gethostname().lower())
    return bool(name) and not is_loopback(config.host) and name in own
