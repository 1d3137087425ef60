"""Chat messages, as clients and trainers write them."""

from collections.abc import Mapping
from typing import Any


def content_of(message: Mapping[str, Any]) -> str:
    """Its text, whether that is given whole or in parts."""
    content = message.get("content")
    if isinstance(content, list):
        texts = (part.get("text") for part in content if isinstance(part, Mapping))
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
