"""Inputs for a function that came with few or none: found in tests, mutated, or made from hints."""

from __future__ import annotations

import ast
import contextlib
import random
import string
from collections.abc import Sequence
from typing import Any

from ...languages.python import syntax
from ...languages.python.source import Source
from ...languages.values import MALFORMED
from ...problem import CallInput
from ...sandbox.guest.codec import UnencodableError, decoder, dumps, dumps_call

Signature = ast.FunctionDef | ast.AsyncFunctionDef

_LONGEST_SEED = 2000
_TRIES_FOR_EACH = 6
_decode = decoder()


def _calls(tree: ast.AST, entry: str) -> list[ast.Call]:
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", getattr(node.func, "attr", None)) in (entry, "candidate")
    ]


def _literal(call: ast.Call) -> CallInput | None:
    try:
        args = [ast.literal_eval(argument) for argument in call.args]
        kwargs = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
        dumps([args, kwargs])
    except (*MALFORMED, SyntaxError, MemoryError, UnencodableError):
        return None
    return None if None in kwargs else CallInput.model_construct(args=args, kwargs=kwargs)


def literal_call(text: str, entry: str) -> CallInput | None:
    """`f(1, [2])`, or only its arguments in brackets."""
    tree = syntax.parse(text.strip())
    if tree is None or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        return None
    node = tree.body[0].value
    if isinstance(node, ast.Tuple):
        return _literal(ast.Call(ast.Name(entry), node.elts, []))
    return _literal(node) if isinstance(node, ast.Call) and _calls(node, entry) == [node] else None


def calls_in(test: str, entry: str) -> list[CallInput | str]:
    """The calls that a test makes: as values where they are literal, and else as source."""
    source = Source.of(test.strip())
    calls = _calls(source.tree, entry) if source else []
    found = [_literal(call) or _unparsed(call, entry) for call in calls]
    # A call on variables is only found by running the test up to it.
    return [*found, test] if source and len(source.tree.body) > 1 else found


def _unparsed(call: ast.Call, entry: str) -> str:
    with contextlib.suppress(*MALFORMED):
        return ast.unparse(ast.Call(ast.Name(entry), call.args, call.keywords))
    return "pass"


def invent(seeds: Sequence[str], signature: Signature | None, count: int, seed: int) -> list[str]:
    """Up to `count` new encoded argument lists. The order of the seeds does not matter."""
    rng = random.Random(seed)
    calls = []
    for text in sorted(seeds):
        if len(text) <= _LONGEST_SEED:
            with contextlib.suppress(*MALFORMED):
                args, kwargs = _decode(text)
                calls.append([args, kwargs or {}])
    mutator = _Mutator(rng, calls)
    made: dict[str, None] = {}
    for _ in range(count * _TRIES_FOR_EACH):
        if len(made) == count:
            break
        try:
            call = mutator.call() if calls else _from_hints(signature, rng)
            if (text := dumps_call(*call)) not in seeds:
                made[text] = None
        except _NoHintError:
            break
        except (*MALFORMED, UnencodableError):
            continue
    return list(made)


class _Mutator:
    """Small changes that keep types, signs and alphabets, so that most inputs stay valid."""

    def __init__(self, rng: random.Random, calls: list[Any]) -> None:
        self._rng, self._calls = rng, calls

    def call(self) -> Any:
        args, kwargs = self._rng.choice(self._calls)
        args, kwargs = list(args), dict(kwargs)
        places: list[Any] = [*range(len(args)), *kwargs]
        for _ in range(self._rng.choice((1, 1, 2, 3))):
            place = self._rng.choice(places)
            side = int(isinstance(place, str))
            holder: Any = (args, kwargs)[side]
            peers = [c[side][place] for c in self._calls if place in _keys(c[side])]
            holder[place] = self._value(holder[place], peers)
        return [args, kwargs]

    def _value(self, value: Any, peers: list[Any]) -> Any:
        rng, kind = self._rng, type(value)
        peers = [peer for peer in peers if type(peer) is kind] or [value]
        if kind is bool:
            return not value
        if kind in (int, float):
            return self._number(value, peers)
        if kind is str:
            by_word = " " in value and rng.random() < 0.5
            split: Any = (lambda text: text.split(" ")) if by_word else list
            pieces = self._items(split(value), [p for peer in peers for p in split(peer)], False)
            return (" " if by_word else "").join(pieces)
        if kind in (list, tuple, set, frozenset):
            items = sorted(value, key=repr) if kind in (set, frozenset) else list(value)
            others = sorted((item for peer in peers for item in peer), key=repr)
            # Tuples that all have one length are records, not collections.
            if kind is tuple and value and len(set(map(len, peers))) == 1:
                at = rng.randrange(len(items))
                items[at] = self._value(items[at], [peer[at] for peer in peers])
                return tuple(items)
            return kind(self._items(items, others, True))
        if kind is dict:
            pairs = [pair for peer in peers for pair in peer.items()]
            changed = dict(self._items(list(value.items()), pairs, False))
            if changed and rng.random() < 0.5:
                key = rng.choice(list(changed))
                changed[key] = self._value(changed[key], [item for _, item in pairs])
            return changed
        return value

    def _number(self, value: Any, peers: list[Any]) -> Any:
        rng = self._rng
        step = rng.choice((1, 1, 2, 3, 5)) * (1 if type(value) is int else rng.choice((0.1, 0.5)))
        options = [value + step, value - step, value + step, rng.choice(peers)]
        if type(value) is int and max(peers) < 1 << 60:
            options.append(rng.randint(min(peers), max(peers)))
        changed = rng.choice(options)
        if changed <= 0 <= min(peers):
            changed = value + step
        return changed if type(value) is int else round(changed, 6)

    def _items(self, items: list[Any], pool: list[Any], nested: bool) -> list[Any]:
        rng = self._rng
        if not items:
            return rng.sample(pool, min(len(pool), rng.randint(1, 3)))
        at, other = rng.randrange(len(items)), rng.randrange(len(items))
        move = rng.choice(("drop", "add", "add", "repeat", "swap", "change", "change"))
        if move == "drop" and len(items) > 1:
            del items[at]
        elif move in ("add", "repeat"):
            items.insert(
                rng.randint(0, len(items)), rng.choice(pool) if move == "add" else items[at]
            )
        elif move == "swap":
            items[at], items[other] = items[other], items[at]
        else:
            items[at] = self._value(items[at], pool) if nested else rng.choice(pool)
        return items


def _keys(holder: Any) -> Any:
    return range(len(holder)) if isinstance(holder, list) else holder


class _NoHintError(Exception):
    pass


def is_hinted(signature: Signature) -> bool:
    try:
        _from_hints(signature, random.Random(0))
    except _NoHintError:
        return False
    return True


def _from_hints(signature: Signature | None, rng: random.Random) -> Any:
    if signature is None:
        raise _NoHintError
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
        raise _NoHintError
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
