"""Content keys."""

from hashlib import blake2b
from typing import Any

_SCALARS = (str, int, float, bool, type(None))


def digest(*parts: object) -> str:
    """128 bits over parts whose `repr` holds their whole content."""
    return digest_of(repr(parts).encode(errors="surrogatepass"))


def digest_of(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


def plain_data(value: Any) -> Any:
    """Fit for a key, or else TypeError: another object's `repr` may leave some of it out."""
    if type(value) in _SCALARS:
        return value
    if type(value) in (list, tuple):
        return type(value)(map(plain_data, value))
    if type(value) is dict:
        return {plain_data(key): plain_data(item) for key, item in value.items()}
    if type(value).__module__ == f"{__package__}.problem":
        return plain_data(vars(value))
    raise TypeError(f"{type(value).__name__} is not plain data")
