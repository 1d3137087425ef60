"""Source as tree-sitter parses it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

from ...hashing import digest
from ...lazy import lazy

_LONGEST_PARSED = 100_000  # recovering from errors takes the parser quadratic time
_WHOLE = ("string", "char", "rune", "regex")


class Function(NamedTuple):
    name: str
    node: Node
    body: Node | None
    parameters: list[tuple[str, str]]
    """Each one's name and type."""
    returns: str = ""
    owner: str = ""
    """Its class, if it is a method."""
    is_constant: bool = False
    """The compiler may run it, so that nothing can be added to it."""


class Operator(NamedTuple):
    """A definition that a comparison in a test may reach without naming it."""

    name: str
    node: Node
    body: Node
    types: set[str]
    """Those of its operands' types that the source itself declares."""
    operands: Set[str] = frozenset()
    """The source's types that it takes. This is empty if it is unary or takes any other type."""
    converts: bool = False
    """Whether a value can become one of those where that type is not named."""
    parameter: str = ""
    """The other operand's name, where its type is known only when it runs."""


Edit = tuple[Node | int | tuple[int, int], str]
"""Text in place of a node or a span, or at an offset. Offsets count bytes."""


def text_of(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def below(node: Node, *types: str) -> Iterator[Node]:
    """The outermost nodes of these types, in order."""
    pending = node.children[::-1]
    while pending:
        if (node := pending.pop()).type in types:
            yield node
        else:
            pending += node.children[::-1]


def all_below(node: Node, *types: str) -> Iterator[Node]:
    """Also those that stand within another."""
    for outer in below(node, *types):
        yield outer
        yield from all_below(outer, *types)


def above(node: Node, *types: str) -> Iterator[Node]:
    while node.parent:
        if (node := node.parent).type in types:
            yield node


class ParsedSource:
    def __init__(self, text: str, grammar: Language) -> None:
        self.text, self._grammar, self._data = text, grammar, text.encode(errors="replace")
        self.root = Parser(grammar).parse(self._data[:_LONGEST_PARSED]).root_node

    @property
    def parses(self) -> bool:
        return not self.root.has_error or len(self._data) > _LONGEST_PARSED

    @lazy
    def _nodes(self) -> list[Node]:
        """In order, without comments and the insides of literals."""
        found, pending = [], self.root.children[::-1]
        while pending:
            if "comment" not in (node := pending.pop()).type and not node.is_missing:
                found.append(node)
                pending += [] if is_token(node) else node.children[::-1]
        return found

    @lazy
    def tokens(self) -> list[Node]:
        return list(filter(is_token, self._nodes))

    @lazy
    def words(self) -> list[str]:
        return list(map(text_of, self.tokens))

    @property
    def key(self) -> str:
        """Equal for equal trees. Where a comment can be code, as for Go's directives, it counts."""
        if self.root.has_error or len(self._data) > _LONGEST_PARSED:
            return digest(self.text)
        directives = re.findall(r"//go:.*|// *@ts-.*|\\u000[aAdD].*", self.text)
        return digest([node.kind_id for node in self._nodes], self.words, directives)

    @property
    def depth(self) -> int:
        """How many braces are left open."""
        types = [token.type for token in self.tokens]
        return types.count("{") - types.count("}")

    def closed(self) -> ParsedSource:
        lacking = range(self.depth)[::-1]
        ends = "".join(f"{'    ' * level}}}\n" for level in lacking)
        return self.like(f"{self.text.rstrip()}\n{ends}") if 0 < len(lacking) < 5 else self

    def like(self, text: str) -> ParsedSource:
        return ParsedSource(text, self._grammar)

    def slice(self, start: int, end: int | None = None) -> str:
        return self._data[start:end].decode(errors="replace")

    def edited(self, edits: Iterable[Edit]) -> ParsedSource:
        spans = [(_span(at), new) for at, new in edits]
        parts, done = list[str](), 0
        for (start, end), new in sorted(spans, key=lambda span: span[0]):
            if start >= done:
                parts, done = [*parts, self.slice(done, start), new], end
        return self.like("".join([*parts, self.slice(done)])) if spans else self

    def without(self, nodes: Iterable[Node]) -> ParsedSource:
        return self.edited((node, "") for node in nodes)

    def redirected(self, function: str, other: str) -> ParsedSource:
        """With `other` called wherever a function that matches this pattern was."""
        starts = {token.start_byte for token in self.tokens}
        calls = re.finditer(rf"(?<![\w.:>])(?:{function})(?=\s*\()".encode(), self._data)
        return self.edited((call.span(), other) for call in calls if call.start() in starts)


def _span(place: Node | int | tuple[int, int]) -> tuple[int, int]:
    if isinstance(place, Node):
        return place.byte_range
    return (place, place) if isinstance(place, int) else place


def is_token(node: Node) -> bool:
    is_literal = node.type.endswith(("literal", *_WHOLE)) and any(w in node.type for w in _WHOLE)
    return not node.child_count or (is_literal and node.type != "concatenated_string")
