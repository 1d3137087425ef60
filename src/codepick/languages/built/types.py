"""Random arguments for declared types, by way of the Python type that each stands for."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any

from ..python import syntax
from ..python.functions.hints import from_hints, is_hinted

_NOISE = re.compile(
    r"\b(?:const|final|mut|readonly|unsigned(?= \w)|struct)\b|std::|'\w+|&|\s+(?=\W)"
)
_NAMES = {
    "int": r"u?int\d*(?:_t)?|[iu](?:\d+|size)|(?:long ?)+(?:int)?|short|size_t|unsigned|"
    r"integer|biginteger|number|bigint|byte",
    "float": r"float\d*|(?:long )?double|f32|f64",
    "bool": r"bool|boolean",
    "str": r"string|str|string_view|char\*|charsequence",
    "Literal['a', 'b', 'A', '1']": r"char|character|rune",
    "list": r"vector|vec|(?:array|linked)?list|(?:readonly)?array|(?:vec)?deque|collection",
    "set": r"\w*set",
    "dict": r"\w*map|record",
    "tuple": r"tuple|pair|triplet",
    "Optional": r"option(?:al)?",
}
_AS_TEXT = r"split|charAt|charCodeAt|to(?:Lower|Upper)Case|replace\w*|match|sub(?:str|string)|trim"
_AS_LIST = r"map|filter|reduce|sort|forEach|push|every|some|splice|join"


def hint_for(declared: str) -> str:
    text = _NOISE.sub("", declared).strip()
    if known := next((h for h, names in _NAMES.items() if re.fullmatch(names, text, re.I)), None):
        return known
    if found := re.fullmatch(r"map\[(\w+)\](.+)", text):
        return f"dict[{hint_for(found[1])}, {hint_for(found[2])}]"
    if found := re.fullmatch(r"(?:\[\d*\]|\.\.\.)(.+)|(.+)(?:\[\]|\*|\.\.\.)", text):
        return f"list[{hint_for(found[1] or found[2])}]"
    if found := re.fullmatch(r"(\w*)[<(\[](.+)[>)\]]", text):
        parts = list(map(hint_for, _split(found[2])))
        outer = hint_for(found[1]) if found[1] else "tuple" if len(parts) > 1 else "list"
        return f"{outer}[{', '.join(parts)}]"
    return "unknown"


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "<([") - (letter in ">)]")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return parts


def hint_from_use(name: str, body: str) -> str:
    """For a parameter without a type, by the methods that the function calls on it."""
    own = rf"(?<![\w.]){re.escape(name)}"
    if re.search(rf"{own}\.(?:{_AS_TEXT})\(|{own}\[\w+\] *[=!]==? *['\"]", body):
        return "str"
    if re.search(rf"{own}\[\w+\]\.(?:length|{_AS_TEXT})", body):
        return "list[str]"
    return (
        "list[int]"
        if re.search(rf"{own}(?:\.(?:length|{_AS_LIST})|\[)|of {own}\b", body)
        else "int"
    )


def random_calls(hints: Sequence[str]) -> Callable[[Random], Any] | None:
    parameters = ", ".join(f"p{at}: {hint}" for at, hint in enumerate(hints))
    tree = syntax.parse(f"def f({parameters}): pass")
    function = tree and tree.body[0]
    if isinstance(function, ast.FunctionDef) and is_hinted(function):
        return partial(from_hints, function)
    return None
