"""MBPP, in full or sanitized. Its text names no function, so the prompt adds the signature."""

import ast
from pathlib import Path

from ....languages.python import syntax
from ....languages.python.source import Source
from ....strings import unix_lines
from ..rows import Row
from ..tasks import Choices, Fields, Format


def _source(row: Row, field: str, text: str) -> Source:
    tree = syntax.try_parse(text := unix_lines(text))
    if isinstance(tree, SyntaxError):
        raise row.fault(field, f"not valid Python, at line {tree.lineno}: {tree.msg}")
    return Source(text, tree)


def _tested_function(row: Row, solution: Source, tests: Source) -> ast.FunctionDef:
    functions = {s.name: s for s in solution.tree.body if isinstance(s, ast.FunctionDef)}
    # The walk meets outer calls first, and an inner call only builds an argument.
    for node in ast.walk(tests.tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            if node.func.id in functions:
                return functions[node.func.id]
    raise row.fault("test_list", "no test calls a function that `code` defines")


def _prompt(text: str, function: ast.FunctionDef, classes: list[str], shown: list[str]) -> str:
    lines = "\n".join([unix_lines(text).strip(), *shown]).split("\n")
    docstring = "\n    ".join(lines).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    stub = f'def {function.name}({ast.unparse(function.args)}):\n    """{docstring}\n    """\n'
    return "\n\n\n".join([*classes, stub])


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    solution = _source(row, "code", row.text("code"))
    asserts = [test.strip() for test in row.texts("test_list")]
    tested = _source(row, "test_list", "\n".join(asserts))
    function = _tested_function(row, solution, tested)
    fixture = _source(row, "test_setup_code", row.text("test_setup_code", required=False))
    # A test that builds its arguments from the solution's classes needs them to be given.
    needed = tested.survey.undefined | fixture.survey.undefined
    classes = [
        ast.unparse(statement)
        for statement in solution.tree.body
        if isinstance(statement, ast.ClassDef) and statement.name in needed
    ]
    shown = asserts[: choices.shown]
    hidden = asserts + (row.texts("challenge_test_list") if choices.challenge else [])

    def runnable(tests: list[str]) -> list[str]:
        return [f"{fixture.text}\n{test}" if fixture.text else test for test in tests]

    return {
        "kind": "function",
        "prompt": _prompt(row.text("text", "prompt"), function, classes, shown),
        "entry_point": function.name,
        "setup": "\n".join(row.texts("test_imports")),
        "examples": runnable(shown),
        "reference": {"solution": solution.text, "tests": runnable(hidden)},
    }


FORMAT = Format(
    name="mbpp",
    marks=[("text", "code", "test_list"), ("prompt", "code", "test_list")],
    build=_build,
    prefix="Mbpp",
    flags=["shown", "challenge"],
)
