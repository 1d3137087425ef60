"""What a function's prompt declares: its name, its signature, and the helpers beside it."""

from __future__ import annotations

import ast
import re

from ....strings import unix_lines
from ...markdown import blocks
from .. import syntax
from ..source import FENCE_TAGS, Source

_CODE_STARTS = re.compile(r"^(?:import \w|from \S+ import|(?:async )?def \w+\(|class \w|@)", re.M)


_IN_PLACE = re.compile(r"\bin[- ]?place\b(?! of)", re.IGNORECASE).search
_NOT_IN_PLACE = re.compile(
    r"(?:\bnot|\bnever|\bwithout|n't)\b[^.\n]{0,40}in[- ]?place", re.I
).search


class Prompt:
    def __init__(self, text: str, entry: str) -> None:
        self.text = unix_lines(text)
        whole = _declarations(self.text)
        fenced = [] if whole else [_declarations(b.code) for b in blocks(self.text, FENCE_TAGS)]
        if not whole and not fenced and (start := _CODE_STARTS.search(self.text)):
            whole = _declarations(self.text[start.start() :])
        self.sources = [source for source in [whole, *fenced] if source]
        self.function: ast.FunctionDef | ast.AsyncFunctionDef | None = None
        self.stem: str | None = None
        """The code that a bare body continues."""
        for source in self.sources:
            for node in ast.walk(source.tree):
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == entry:
                    self.function = node
                    self.stem = _stem(source, node)
        self._entry = entry

    def asks_for_changes(self) -> bool:
        """Whether the function is meant to change its arguments."""
        returns = self.function and self.function.returns
        if returns and getattr(returns, "value", 0) is None:
            return True
        return bool(_IN_PLACE(self.text)) and not _NOT_IN_PLACE(self.text)

    def helpers(self) -> str:
        """The imports, constants and finished definitions, for tests to use as given."""
        return "\n".join(
            source.statement_text(statement)
            for source in self.sources
            for statement in source.tree.body
            if self._is_helper(statement)
        )

    def _is_helper(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return getattr(statement, "module", None) != "__future__"
        if not isinstance(statement, (*syntax.DEFINITIONS, ast.Assign, ast.AnnAssign)):
            return False
        members = statement.body if isinstance(statement, ast.ClassDef) else []
        if self._entry in syntax.binds(statement) | syntax.top_level_names(members):
            return False
        if isinstance(statement, syntax.DEFINITIONS):
            return not any(map(syntax.is_stub, [statement, *members]))
        return not {self._entry, "input"} & syntax.survey(statement).used


_FILLER = "\n" + " " * 16 + "pass"


def _stem(source: Source, function: ast.FunctionDef | ast.AsyncFunctionDef) -> str | None:
    """Up to the function's placeholder. A finished function is there to be read, not continued."""
    last = function.body[-1]
    if source.text.endswith(_FILLER):
        return source.text.removesuffix(_FILLER)
    written = [statement for statement in function.body if not syntax.is_docstring(statement)]
    gives_constant = isinstance(last, ast.Return) and isinstance(last.value, ast.Constant)
    if written == [last] and (syntax.is_stub(function) or gives_constant):
        return (
            "\n".join(source.lines[: last.lineno - 1]) + "\n"
            if last.lineno > function.lineno
            else None
        )
    return None if isinstance(last, ast.Return) else source.text


def _declarations(text: str) -> Source | None:
    """The text as code, if it declares anything. It may end at a signature's colon."""
    source = Source.of(text) or Source.of(text + _FILLER)
    if source and any(isinstance(statement, syntax.DECLARATIONS) for statement in source.tree.body):
        return source
    return None
