"""What a function's prompt declares and, where it is unfinished, candidates as its continuation."""

from __future__ import annotations

import ast
import re
import textwrap
from dataclasses import dataclass

from ....strings import unix_lines
from ...base import Stub
from ...markdown import blocks
from .. import syntax
from ..source import FENCE_TAGS, Source
from ..syntax import Function

_CODE_STARTS = re.compile(r"^(?:import \w|from \S+ import|(?:async )?def \w+\(|class \w|@)", re.M)


_QUOTES = re.compile(r"[rRuU]?(\"\"\"|'''|\"|')")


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
        classes = (s for f in self.sources for s in f.tree.body if isinstance(s, ast.ClassDef))
        self.owner = next((c.name for c in classes if self.function in c.body), None)
        """The class that the function is a method of."""
        self._entry = entry

    def returns_value(self) -> bool | None:
        """As its signature declares, if it does."""
        returns = self.function and self.function.returns
        return getattr(returns, "value", 0) is not None if returns else None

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
