"""CodeT's rules for what a completion model wrote after a function's prompt."""

from __future__ import annotations

import re
from itertools import islice
from types import CodeType

from .. import syntax

_NEXT_TOP_LEVEL = re.compile(r"\n(?:class|def|#|if|print)")
_KEYWORD = "assert "


def cut_completion(text: str) -> str:
    """The text up to where the model went on to something else at the top level."""
    return _NEXT_TOP_LEVEL.split(text, maxsplit=1)[0]


def extract_asserts(sample: str, entry_point: str, most: int = 5) -> list[str]:
    """The first valid asserts in a sample that continues a prompt ending in `assert `.

    As in CodeT, the name is looked for before the cut, so an assert may never call the function.
    """
    pieces = (_KEYWORD + piece for piece in sample.split(_KEYWORD) if entry_point in piece)
    tests = (cut_completion(piece).strip() for piece in pieces)
    return list(islice(filter(_compiles, tests), most))


def _compiles(test: str) -> bool:
    return isinstance(syntax.bytecode(test), CodeType)
