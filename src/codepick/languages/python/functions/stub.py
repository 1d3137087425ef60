"""A prompt that is an unfinished function, and candidates seen as its continuations."""

from __future__ import annotations

import ast
import re
import textwrap
from dataclasses import dataclass

from ...base import Stub
from .. import syntax
from ..source import Source
from ..syntax import Function
from .declarations import Prompt

_QUOTES = re.compile(r"[rRuU]?(\"\"\"|'''|\"|')")


def find_function(source: Source, name: str) -> Function | None:
    found = [s for s in source.tree.body if isinstance(s, Function) and s.name == name]
    return found[-1] if found else None


def signature_of(function: Function) -> str:
    """As in `def f(x: int) -> int:`."""
    keyword = "async def" if isinstance(function, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"{keyword} {function.name}({ast.unparse(function.args)}){returns}:"


def _docstring(function: Function) -> ast.stmt | None:
    """Some prompts put an import above it."""
    for statement in function.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            is_text = isinstance(getattr(getattr(statement, "value", None), "value", None), str)
            return statement if is_text and syntax.is_docstring(statement) else None
    return None


@dataclass(frozen=True)
class PythonStub(Stub):
    name: str
    given: frozenset[str]
    """The trees of the preamble's statements."""

    @classmethod
    def of(cls, prompt: Prompt) -> PythonStub | None:
        if prompt.stem != prompt.text:
            return None
        source, function = prompt.sources[0], prompt.function
        if function is None or function is not source.tree.body[-1]:
            return None
        first, docstring, indent = function.body[0], None, "    "
        if function.lineno < first.lineno <= len(prompt.text.rstrip().split("\n")):
            indent = source.lines[first.lineno - 1][: first.col_offset]
        if node := _docstring(function):
            written = ast.get_source_segment(source.text, node) or ""
            if quotes := _QUOTES.match(written):
                docstring = written[quotes.end() : -len(quotes[1])]
        return cls(
            prompt.text,
            "".join(f"{line}\n" for line in source.lines[: syntax.line_span(function).start]),
            signature_of(function),
            docstring,
            indent,
            function.name,
            frozenset(map(ast.dump, source.tree.body[:-1])),
        )

    def continuation(self, code: str) -> str:
        stem = self.text.strip()
        if stem in code:
            rest = code.partition(stem)[2].lstrip(" \t")
            return rest.removeprefix("\n").rstrip()
        source = Source.of(code)
        function = source and find_function(source, self.name)
        if not source or not function:
            return code.rstrip()
        imports, helpers = "", ""
        for statement in self._own(source):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                imports += f"{self.indent}{ast.unparse(statement)}\n"
            elif statement is not function:
                helpers += f"\n\n{source.statement_text(statement)}"
        return (imports + self._body(source, function) + helpers).rstrip()

    def _own(self, source: Source) -> list[ast.stmt]:
        return [
            statement for statement in source.tree.body if ast.dump(statement) not in self.given
        ]

    def _body(self, source: Source, function: Function) -> str:
        docstring = _docstring(function)
        body = [statement for statement in function.body if statement is not docstring]
        if not body:
            return ""
        start = syntax.line_span(body[0]).start
        before = source.lines[start].encode()[: body[0].col_offset]
        if before.strip() or (docstring and docstring is not function.body[0]):
            return textwrap.indent("\n".join(map(ast.unparse, body)), self.indent)
        while source.lines[start - 1].lstrip().startswith("#") and (
            not docstring or start > (docstring.end_lineno or 0)
        ):
            start -= 1
        return "\n".join(source.lines[start : function.end_lineno])

    def undocumented(self, code: str) -> str:
        source = Source.of(code)
        function = source and find_function(source, self.name)
        if not source or not function:
            rest = self.continuation(code)
            if self.docstring and self.docstring.strip():
                rest = rest.replace(self.docstring.strip(), "")
            return f"{self.signature}\n{rest}" if self.text.strip() in code else rest
        whole = f"{signature_of(function)}\n{self._body(source, function) or '    pass'}"
        return "\n\n".join(
            whole if statement is function else source.statement_text(statement)
            for statement in self._own(source)
        )
