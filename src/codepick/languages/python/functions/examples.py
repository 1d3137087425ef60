"""The worked examples in a function's prompt, as tests."""

import ast
import re
from collections.abc import Iterator

from .. import syntax

_ARROW = re.compile(
    r"\s*(?:#\s*)?(?:={1,3}>|-{1,2}>|==|=|[➞→⇒⟶]"
    r"|(?:should |must |will )?returns?\b:?|gives\b|is\b)\s*"
)
_ASSERT = re.compile(r"^[ \t>*`-]*(assert\b)", re.MULTILINE)
_JSON_WORDS = {"true": "True", "false": "False", "null": "None"}
_LONGEST_EXAMPLE = 2000
_MOST_EXAMPLES = 200


def examples(prompt: str, entry: str) -> list[str]:
    """Doctests, `f(x) -> y` lines and asserts. What is not clearly a value is left out."""
    found = dict.fromkeys(_asserts(prompt, entry))
    for call, expected in _pairs(prompt, entry):
        found[_assertion(call, expected)] = None
    return list(found)[:_MOST_EXAMPLES]


def _asserts(text: str, entry: str) -> Iterator[str]:
    for match in list(_ASSERT.finditer(text))[:_MOST_EXAMPLES]:
        lines = text[match.start(1) :][:_LONGEST_EXAMPLE].split("\n")[:20]
        trees = (
            syntax.parse(" ".join(lines[:end]).rstrip("`")) for end in range(1, len(lines) + 1)
        )
        tree = next(filter(None, trees), None)
        if tree and isinstance(statement := tree.body[0], ast.Assert):
            unknown = syntax.survey(statement.test).undefined - {"math"}
            if unknown <= {entry} and entry in syntax.survey(statement.test).used:
                yield f"assert {ast.unparse(statement.test)}"


def _pairs(text: str, entry: str) -> Iterator[tuple[str, str]]:
    for match in list(re.finditer(rf"(?<![\w.]){re.escape(entry)}\(", text))[:_MOST_EXAMPLES]:
        before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()
        window = text[match.start() : match.start() + _LONGEST_EXAMPLE]
        call = _call_at(window)
        if before.startswith(("assert", ">>> assert")):
            continue
        # Inside another call or after `not`, the value that follows is not this call's.
        if call is None or before.count("(") > before.count(")") or before.endswith(("def", "not")):
            continue
        rest = window[len(call) :].lstrip("`")
        line, _, following = rest.partition("\n")
        if arrow := _ARROW.match(line) or (not line.strip() and _ARROW.match(rest)):
            expected = _value_at(rest[arrow.end() :])
        elif before == ">>>" and not line.strip():
            expected = _value_at(following, whole_line=True)
        else:
            expected = None
        if expected is not None:
            yield " ".join(part.strip() for part in call.split("\n")), expected


def _call_at(text: str) -> str | None:
    for end in [m.end() for m in re.finditer(r"\)", text)][:100]:
        node = _expression(text[:end])
        if isinstance(node, ast.Call):
            return None if syntax.survey(node).undefined - {text.partition("(")[0]} else text[:end]
    return None


def _value_at(text: str, *, whole_line: bool = False) -> str | None:
    """The literal that the text starts with, if no more than a remark follows it."""
    lines = text.strip(" \t`").split("\n")
    for count in range(1, min(len(lines), 20) + 1):
        joined = " ".join(line.strip() for line in lines[:count])
        remarks = (
            []
            if whole_line
            else re.finditer(
                r'\s*(?:[.,;`](?:\s|$)|`|"""|\s[(#]|\s(?:because|since|as|which)\b)', joined
            )
        )
        for end in [len(joined), *(remark.start() for remark in remarks)][:20]:
            candidate = joined[:end].strip()
            if end == len(joined) and not whole_line:
                candidate = candidate.rstrip(".,;")
            candidate = _JSON_WORDS.get(candidate, candidate)
            if _is_literal(candidate):
                return ast.unparse(_expression(candidate) or ast.Constant(None))
        if not joined or joined[0] not in "[({":
            break
    return None


def _expression(text: str) -> ast.expr | None:
    tree = syntax.parse(text)
    single = tree and len(tree.body) == 1 and tree.body[0]
    return single.value if isinstance(single, ast.Expr) else None


def _is_literal(text: str) -> bool:
    node = _expression(text)
    try:
        return node is not None and ast.literal_eval(node) is not Ellipsis
    except (ValueError, TypeError, RecursionError):
        return False


def _assertion(call: str, expected: str) -> str:
    # A float in a prompt is rounded for people to read.
    if re.fullmatch(r"-?\d+\.\d+", expected):
        digits = len(expected.partition(".")[2])
        tolerance = max(0.5 * 10.0**-digits, 1e-9) if digits > 1 else 1e-6
        return f"assert abs({call} - {expected}) <= {tolerance:g}"
    return f"assert {call} == {expected}"


def is_example(line: str, entry_point: str) -> bool:
    bare = line.lstrip(" \t*-").removeprefix("assert ")
    starts_with_call = bool(entry_point) and bare.startswith(f"{entry_point}(")
    return starts_with_call and (bare != line.lstrip(" \t*-") or bool(examples(bare, entry_point)))
