"""Content keys."""

from __future__ import annotations

from hashlib import blake2b


def digest(*parts: object) -> str:
    """128 bits over parts whose `repr` holds their whole content."""
    text = repr(parts)
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
