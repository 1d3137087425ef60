"""From what a model returned to the one module that defines the function.

The choice looks only at the text, never at how a block fares on the tests.
"""

import ast
import re
import textwrap

from ....sandbox.interpreter import Interpreter
from ...markdown import after_reasoning, blocks, readable
from .. import syntax
from ..demos import without_demos
from ..guest.test_runner import BOUND_METHOD
from ..source import FENCE_TAGS, Source, looks_like_code, salvage
from .prompt import Prompt

_RETURNS = re.compile(r"^[ \t]*(?:return|yield)\b", re.MULTILINE)
_MAY_OPEN_STRING = re.compile(r"""\"{3}|'{3}|\\\Z""").search
_UP_TO_FENCE = re.compile(r"((?:.*\n)*?[^#\n]*?)```").match
_STARTS_INDENTED = re.compile(r"(?:[ \t]*\n|#.*\n)*[ \t]+\S")


class Extractor:
    def __init__(
        self, prompt: Prompt, entry: str, interpreter: Interpreter, *, repair: bool
    ) -> None:
        self._is_library = interpreter.has_library
        self._prompt, self._entry, self._repair = prompt, entry, repair
        name = re.escape(entry)
        self._defines = re.compile(
            rf"^[ \t]*(?:async[ \t]+)?(?:def|class)[ \t]+{name}\b|^{name}[ \t]*=(?!=|.*\b{name}\()",
            re.MULTILINE,
        ).search

    def extract(self, reply: str) -> tuple[Source | None, str]:
        """The module, and the text to show in its place if there is none."""
        reply = readable(reply)
        source = self._as_written(reply)
        shown, others = reply, list[Source]()
        if source is None:
            source, shown, others = self._from_chat(after_reasoning(reply))
        if source is None:
            return None, shown
        source = self._expose(source)
        entry = BOUND_METHOD if BOUND_METHOD in source.names else self._entry
        source = without_demos(source, entry, self._is_library)
        return source.completed_from([*self._prompt.sources, *others]), shown

    def _as_written(self, text: str) -> Source | None:
        """Text that is code and nothing else."""
        before, fence, _ = f"\n{text}".partition("\n```")
        # Python is slow to report a syntax error, and a fence is one unless a string holds it.
        if fence and not _MAY_OPEN_STRING(before):
            return None
        if self._continues(text):
            return Source.of(self._joined(text))
        if self._defines(text):
            return Source.of(text) or Source.of(textwrap.dedent(text))
        return None

    def _continues(self, text: str) -> bool:
        if self._prompt.stem is None or not _STARTS_INDENTED.match(text):
            return False
        if not self._defines(text):
            return True
        # A whole function, indented by mistake, as against a body with an inner one of that name.
        whole = Source.of(textwrap.dedent(text))
        return whole is None or not all(isinstance(s, syntax.DECLARATIONS) for s in whole.tree.body)

    def _joined(self, body: str) -> str:
        stem = self._prompt.stem or ""
        return (
            stem + body if stem.endswith("\n") or body[:1] == "\n" else f"{stem.rstrip()}\n{body}"
        )

    def _from_chat(self, reply: str) -> tuple[Source | None, str, list[Source]]:
        found = blocks(reply, FENCE_TAGS)
        parsed = [Source.of(textwrap.dedent(block.code)) for block in found]
        others = [source for source in parsed if source]
        defining = [block for block in found if self._defines(block.code)]
        if len(defining) > 1:
            defining = [block for block in defining if self._is_written(block.code)] or defining
        for block in reversed(defining):
            code = textwrap.dedent(block.code)
            source = salvage(code, self._defines)
            cut_off = source is None and not block.closed
            if block is defining[0] or not (cut_off or self._only_declares(source)):
                later = parsed[found.index(block) + 1 :]
                return source and self._corrected(source, later), code, others
        if self._continues(reply):
            return self._continuation(reply), self._joined(reply), others
        if self._defines(reply):
            return salvage(reply, self._defines), reply, others
        texts = [block.code for block in reversed(found)] or [reply]
        for text in texts:
            if source := self._as_body(text):
                return source, text, others
        if self._prompt.stem is not None and not found:
            joined = self._joined(reply)
            if not self._repair or not re.search(r"^def ", reply, re.MULTILINE):
                return Source.of(joined), joined, others
        with_functions = [text for text in texts if "def " in text]
        return salvage((with_functions or texts)[0]), texts[0], others

    def _is_written(self, code: str) -> bool:
        """As against a signature that is only quoted."""
        return not self._only_declares(Source.of(textwrap.dedent(code) + "\n        pass"))

    def _corrected(self, source: Source, later: list[Source | None]) -> Source:
        """A later block of nothing but new versions of its helpers replaces them."""
        for block in filter(None, later):
            fixes = [s for s in block.tree.body if isinstance(s, ast.FunctionDef)]
            only_fixes = fixes == block.tree.body and not any(map(syntax.is_stub, fixes))
            if only_fixes and block.names <= source.names - {self._entry}:
                stale = [s for s in source.tree.body if syntax.binds(s) & block.names]
                source = source.without(stale).preceded_by([block.text.strip()])
        return source

    def _continuation(self, body: str) -> Source | None:
        """Prose may follow a body. Dropping broken code from behind it would be a repair."""
        code = match[1] if (match := _UP_TO_FENCE(body)) else ""
        if _RETURNS.search(code) and (fenced := Source.of(self._joined(code))):
            return fenced
        return salvage(self._joined(body), self._defines if self._repair else looks_like_code)

    def _only_declares(self, source: Source | None) -> bool:
        named = [s for s in source.tree.body if self._entry in syntax.binds(s)] if source else []
        return bool(named) and syntax.is_stub(named[-1])

    def _as_body(self, text: str) -> Source | None:
        """A body whose indentation was lost, on its first line or on all."""
        if self._prompt.function is None or self._prompt.stem is None or not _RETURNS.search(text):
            return None
        if self._continues(text):
            return self._continuation(text)
        if re.match(r"\s*(?:def|class|import|from|@)", text) and not re.search(
            r"^(?:return|yield)\b", text, re.MULTILINE
        ):
            return None
        indent = " " * (self._prompt.function.col_offset + 4)
        first = self._prompt.function.body[0]
        if syntax.is_docstring(first):
            indent = (self._prompt.stem or "").split("\n")[first.lineno - 1][: first.col_offset]
        for body in (indent + text.lstrip("\n"), textwrap.indent(text, indent)):
            source = Source.of(self._joined(body))
            if source and not any(map(_returns_outside_function, source.tree.body)):
                return source
        return None

    def _expose(self, source: Source) -> Source:
        """Bind the entry point's name to a puzzle site's method, or to a renamed function."""
        classes = {s.name: s for s in source.tree.body if isinstance(s, ast.ClassDef)}
        having = [n for n, c in classes.items() if self._entry in syntax.top_level_names(c.body)]
        owner = self._prompt.owner
        if self._entry in source.names and not (having and owner in classes):
            return self._in_its_class(source)
        if having:
            name = next(name for name in (owner, "Solution", having[-1]) if name in classes)
            made = "" if _needs_arguments(classes[name]) else "()"
            return self._aliased(source, f"{name}{made}.{self._entry}", is_method=True)
        functions = [s for s in source.tree.body if isinstance(s, ast.FunctionDef)]
        helpers = {n for f in functions for n in syntax.survey(f).used if n != f.name}
        roots = [f.name for f in functions if f.name not in helpers]
        return self._aliased(source, roots[0]) if self._repair and len(roots) == 1 else source

    def _in_its_class(self, source: Source) -> Source:
        """A reply may give only the methods of the class that the prompt began."""
        methods = [
            s.name
            for s in source.tree.body
            if isinstance(s, syntax.Function) and [arg.arg for arg in s.args.args[:1]] == ["self"]
        ]
        owner = self._prompt.owner
        if self._entry not in methods or not owner or owner in source.names:
            return source
        members = "".join(f"    {name} = {name}\n" for name in methods)
        whole = Source.of(f"{source.text.rstrip()}\n\n\nclass {owner}:\n{members}") or source
        return self._aliased(whole, f"{owner}().{self._entry}")

    def _aliased(self, source: Source, target: str, *, is_method: bool = False) -> Source:
        name = BOUND_METHOD if is_method and _is_global(self._entry, source) else self._entry
        return Source.of(f"{source.text.rstrip()}\n\n\n{name} = {target}\n") or source


def _is_global(name: str, source: Source) -> bool:
    """A method may share its name with a helper, an import or a built-in that the program uses."""
    if name in source.names or name not in source.survey.used:
        return name in source.names
    outer = (m for s in source.tree.body for m in (s.body if isinstance(s, ast.ClassDef) else [s]))
    for function in (member for member in outer if isinstance(member, syntax.Function)):
        parts = [syntax.survey(part) for part in (function.args, *function.body)]
        if any(name in p.used for p in parts) and not any(name in p.bound for p in parts):
            return True
    return False


def _needs_arguments(kind: ast.ClassDef) -> bool:
    makers = (s for s in kind.body if isinstance(s, ast.FunctionDef) and s.name == "__init__")
    return any(len(maker.args.args) - len(maker.args.defaults) > 1 for maker in makers)


def _returns_outside_function(statement: ast.stmt) -> bool:
    return not isinstance(statement, syntax.DEFINITIONS) and any(
        isinstance(node, ast.Return) for node in ast.walk(statement)
    )
