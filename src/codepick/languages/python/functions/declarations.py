"""What a function's prompt declares: its name, its signature, and the helpers beside it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable

from ....errors import InputError
from ....problem import Problem
from ...markdown import after_reasoning, blocks, unix_lines
from .. import syntax
from ..source import LANGUAGES, USUAL_IMPORTS, Source

_DEFINITION = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_METHOD = re.compile(r"^[ \t]+(?:async +)?def +([^\W_]\w*)\(self", re.MULTILINE)
_CODE_STARTS = re.compile(r"^(?:import \w|from \S+ import|(?:async )?def \w+\(|class \w|@)", re.M)
_CALL = re.compile(r"(?<!\w)([^\W\d]\w*)\(")


class Prompt:
    def __init__(self, text: str, entry: str) -> None:
        self.text = unix_lines(text)
        whole = _declarations(self.text)
        fenced = [] if whole else [_declarations(b.code) for b in blocks(self.text, LANGUAGES)]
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


def infer_entry_point(problem: Problem) -> str:
    hidden = problem.reference.tests if problem.reference else []
    visible = [*problem.examples, *problem.tests, *problem.inputs]
    sources = [item for item in visible or hidden if isinstance(item, str)]
    own = {name for source in sources for name in _DEFINITION.findall(source)}
    called = _count(_CALL.findall(source) for source in sources)
    declared = _METHOD.findall(problem.prompt) if "class Solution" in problem.prompt else []
    declared = declared or _DEFINITION.findall(problem.prompt)
    if declared:
        return str(next((name for name in reversed(declared) if name in called), declared[-1]))

    texts = [after_reasoning(candidate.text) for candidate in problem.candidates]
    written = _count(map(_defined_names, texts))
    mentioned = set(_CALL.findall(problem.prompt)) | set(re.findall(r"`(\w+)`", problem.prompt))
    tested = [name for name, _ in called.most_common() if name not in own]
    ordinary = syntax.BUILTIN_NAMES | USUAL_IMPORTS.keys()
    for names in (
        [name for name in tested if name in written and name in mentioned],
        [name for name in tested if name in written],
        [name for name, _ in written.most_common() if name in mentioned],
        [name for name in tested if name in mentioned and name not in ordinary],
    ):
        if names:
            return names[0]
    roots = _count(map(_uncalled_names, texts)).most_common(2)
    if len(roots) == 1 or (roots and roots[0][1] > roots[1][1]):
        return roots[0][0]
    raise InputError(
        "cannot tell which function is the answer: add `entry_point`, "
        "or `database` for SQL, or `kind` for other programs"
    )


def _count(groups: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(name for group in groups for name in dict.fromkeys(group))


def _defined_names(text: str) -> list[str]:
    names = _DEFINITION.findall(text) + re.findall(r"^(\w+) *= *lambda\b", text, re.MULTILINE)
    if "Solution" in names:
        names = [name for name in names if name != "Solution"] + _METHOD.findall(text)
    return [name for name in names if name != "main" and not name.lower().startswith("test")]


def _uncalled_names(text: str) -> list[str]:
    """The definitions that no other definition uses."""
    names = _defined_names(text)
    bodies = re.findall(r"^(?:async +)?def +(\w++).*\n((?:[ \t].*\n?|\n)*)", text, re.MULTILINE)
    helpers = {
        used
        for owner, body in bodies
        if owner in names
        for used in re.findall(r"\w+", body)
        if used != owner
    }
    return [name for name in names if name not in helpers]
