"""Keeps a program's names apart from those of its tests, and of the libraries that we supply."""

import re
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from .syntax import Edit, Function, ParsedSource, below, field, text_of

OWN = "codepick_own_"
"""Goes before a name of the program's that its tests are not to see."""
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
_GROUPS = re.compile(
    r"export_statement|(?:lexical|variable|const|var|type|template)_declaration|var_spec_list"
    r"|preproc_(?:if|ifdef|else)|enumerator_list"
).fullmatch


def declared(node: Node) -> Iterator[str]:
    """The names that a top-level node declares. The grammars call these fields alike."""
    parts = node.named_children if _GROUPS(node.type) else []
    parts += [part for part in node.children_by_field_name("type") if _defines_type(part)]
    parts += node.children_by_field_name("body") if node.type == "enum_specifier" else []
    for part in parts:
        yield from declared(part)
    for name in () if _GROUPS(node.type) else node.children_by_field_name("name"):
        yield from map(text_of, below(name, *_NAMES) if name.children else [name])
    for inner in node.children_by_field_name("declarator"):
        while inner.named_children and inner.type != "qualified_identifier":
            inner = inner.child_by_field_name("declarator") or inner.named_children[0]
        yield text_of(inner)


def _defines_type(node: Node) -> bool:
    return node.type.endswith("_specifier") and node.child_by_field_name("body") is not None


def aliases(source: ParsedSource) -> list[tuple[str, set[str]]]:
    """Each name for another type, with the words of that type, in order."""
    nodes = below(source.root, "alias_declaration", "type_definition", "type_item")
    return [(name, type_words(node)) for node in nodes for name in declared(node)]


def with_aliases(source: ParsedSource, types: set[str]) -> set[str]:
    for alias, words in aliases(source):
        types = types | {alias} if words & types else types
    return types


def type_words(node: Node) -> set[str]:
    return set(re.findall(r"\w+", field(node, "type")))


def free_words(source: ParsedSource) -> set[str]:
    """Its words, without those that name a member of something else."""
    return {word for is_qualified, word, _ in _tokens(source) if not is_qualified}


def _tokens(source: ParsedSource) -> Iterator[tuple[bool, str, Node]]:
    """An arrow leads to a member only in C and C++. Elsewhere a type or a lambda's body follows."""
    for before, word, token in zip(["", *source.words], source.words, source.tokens, strict=False):
        is_field = token.type == "field_identifier"
        yield before in (".", "::") or (before == "->" and is_field), word, token


def renamed(source: ParsedSource, names: Collection[str], prefix: str) -> ParsedSource:
    """Every use is renamed alike, so the program means what it did or else does not build."""
    if not names:
        return source
    tokens = list(_tokens(source))
    own_members = {
        word
        for is_qualified, word, token in tokens
        if token.type == "field_identifier" and not is_qualified
    }
    in_macro = re.compile(rf"(?<![\w.\"%\\])(?=(?:{'|'.join(map(re.escape, names))})\b)")
    edits = list[Edit]()
    for is_qualified, word, token in tokens:
        if token.type == "preproc_arg":  # the grammar leaves a macro's body as one token
            edits.append((token, in_macro.sub(prefix, word)))
        elif word in names and (not is_qualified or word in own_members):
            edits.append((token, prefix + word))
    return source.edited(edits)


def uncalled(source: ParsedSource, functions: Iterable[Function]) -> list[Function]:
    """A test's functions that nothing else in it names."""
    return [function for function in functions if source.words.count(function.name) == 1]
