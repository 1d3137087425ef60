"""Python less what only speaks to people, so that a model has to read what the code does."""

import ast
import io
import re
import tokenize
from contextlib import suppress

from . import syntax

NEUTRAL_NAME = "f"
_ERROR_NAME = re.compile(r"(?:Error|Exception|Warning)$")


_LINE_STARTS = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


class _Quieten(ast.NodeTransformer):
    def __init__(self, name: str | None) -> None:
        self._name = name

    def generic_visit(self, node: ast.AST) -> ast.AST:
        had_body = bool(getattr(node, "body", None))
        had_finally = bool(getattr(node, "finalbody", None))
        super().generic_visit(node)
        for block, needed in (("body", had_body), ("finalbody", had_finally)):
            if needed and not getattr(node, block) and not isinstance(node, ast.Module):
                setattr(node, block, [ast.Pass()])
        if isinstance(node, syntax.DEFINITIONS) and node.name == self._name:
            node.name = NEUTRAL_NAME
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(NEUTRAL_NAME, node.ctx) if node.id == self._name else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if syntax.is_docstring(node) else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.msg = None
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = getattr(node.func, "id", "")
        # Outside a function, what is printed may be the program's answer.
        if _ERROR_NAME.search(called) or (called == "print" and self._name):
            node.args, node.keywords = [ast.Constant("")], []
        return self.generic_visit(node)


def canonical(code: str, function: str | None = None) -> str:
    """Without comments, docstrings, blank lines or messages, and with `function` renamed.

    Code that does not parse stays as it is.
    """
    tree = syntax.parse(code)
    if tree is None:
        return renamed(code, function)
    try:
        text = ast.unparse(_Quieten(function).visit(tree))
    except (RecursionError, ValueError):
        return renamed(code, function)
    return "\n".join(line for line in text.split("\n") if line.strip())


def renamed(text: str, function: str | None) -> str:
    """For prose, where only an opening bracket shows that a word is the function."""
    if not function:
        return text
    return re.sub(rf"(?<![\w.]){re.escape(function)}(?=\()", NEUTRAL_NAME, text)


def uncommented(code: str) -> list[str]:
    """Every line keeps its place. Text after a point that cannot be read stays as it is."""
    tokens = []
    with suppress(tokenize.TokenError, SyntaxError, ValueError, SystemError):
        for token in tokenize.generate_tokens(io.StringIO(code, newline="\n").readline):
            tokens.append(token)
    lines = code.split("\n")
    for token in tokens:
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    tokens = [token for token in tokens if token.type not in (tokenize.COMMENT, tokenize.NL)]
    for before, token, after in zip([None, *tokens], tokens, tokens[1:], strict=False):
        alone = after.type == tokenize.NEWLINE and (before is None or before.type in _LINE_STARTS)
        if token.type == tokenize.STRING and alone and token.string[0] not in "fF":
            for number in range(token.start[0], token.end[0] + 1):
                lines[number - 1] = ""
    return lines
