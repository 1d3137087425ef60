"""Random arguments that fit a function's type hints."""

import ast
import random
import string
from typing import Any

from ...base import UnknownTypeError
from .. import syntax
from ..syntax import Function


def is_hinted(signature: Function) -> bool:
    try:
        from_hints(signature, random.Random(0))
    except UnknownTypeError:
        return False
    return True


def from_hints(signature: Function, rng: random.Random) -> Any:
    spec = signature.args
    positional = [a for a in (*spec.posonlyargs, *spec.args) if a.arg not in ("self", "cls")]
    required = positional[: len(positional) - len(spec.defaults)]
    named = [a for a, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if not default]
    return [
        [_from_hint(argument.annotation, rng) for argument in required],
        {argument.arg: _from_hint(argument.annotation, rng) for argument in named},
    ]


def _from_hint(hint: ast.expr | None, rng: random.Random) -> Any:
    if isinstance(hint, ast.Constant):
        quoted = syntax.parse(hint.value) if isinstance(hint.value, str) else None
        if quoted and quoted.body and isinstance(quoted.body[0], ast.Expr):
            return _from_hint(quoted.body[0].value, rng)
        return None
    if isinstance(hint, ast.BinOp):
        return _from_hint(rng.choice([hint.left, hint.left, hint.right]), rng)
    parts: list[ast.expr] = []
    if isinstance(hint, ast.Subscript):
        parts = hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
        hint = hint.value
    name = str(getattr(hint, "id", getattr(hint, "attr", ""))).lower()
    if name in _SCALARS:
        return _SCALARS[name](rng)
    if name == "literal":
        return ast.literal_eval(rng.choice(parts))
    if name == "optional" and rng.random() < 0.2:
        return None
    if name in ("optional", "union", "annotated") and parts:
        return _from_hint(rng.choice(parts) if name == "union" else parts[0], rng)
    size = rng.choice((0, 1, 2, 3, 3, 4, 5, 6, 8))
    if name in ("dict", "mapping"):
        key, item = parts if len(parts) == 2 else (ast.Name("str"), ast.Name("int"))
        return {_from_hint(key, rng): _from_hint(item, rng) for _ in range(size)}
    if name == "tuple" and parts and getattr(parts[-1], "value", None) is not Ellipsis:
        return tuple(_from_hint(part, rng) for part in parts)
    if name not in _COLLECTIONS:
        raise UnknownTypeError
    item = parts[0] if parts else ast.Name("int")
    return _COLLECTIONS[name](_from_hint(item, rng) for _ in range(size))


def _integer(rng: random.Random) -> int:
    return rng.choice(
        (rng.randint(0, 9), rng.randint(1, 9), rng.randint(1, 25), rng.randint(-9, 9))
    )


def _text(rng: random.Random) -> str:
    alphabet = rng.choice(("abc", string.ascii_lowercase, "aeiouAEbcdXY", "ab01", "aB1,.()"))
    words = rng.choice((1, 1, 2, 3))
    return " ".join("".join(rng.choices(alphabet, k=rng.randint(0, 6))) for _ in range(words))


_SCALARS: dict[str, Any] = {
    "int": _integer,
    "any": _integer,
    "float": lambda rng: _integer(rng) + rng.choice((0.0, 0.25, 0.5, 0.1)),
    "bool": lambda rng: rng.random() < 0.5,
    "str": _text,
    "bytes": lambda rng: _text(rng).encode(),
}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset} | dict.fromkeys(
    ("list", "sequence", "iterable", "collection"), list
)
