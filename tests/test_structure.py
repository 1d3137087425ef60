"""What import-linter cannot see: who names a kind or a language, and what a start costs."""

import ast
import subprocess
import sys

from support import ROOT
from tasks import KINDS

from codepick.languages import LANGUAGES

PACKAGE = ROOT / "src" / "codepick"


def test_there_are_few_loose_modules():
    assert len(list(PACKAGE.glob("*.py"))) <= 12


def test_only_kinds_and_languages_compare_with_their_names():
    def names_one(node):
        items = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
        return any(getattr(item, "value", None) in (*KINDS, *LANGUAGES) for item in items)

    def compared(node):
        """A key that is looked up, as in `"script" in spec`, is no comparison with a name."""
        return node.comparators + [node.left] * (not isinstance(node.ops[0], ast.In | ast.NotIn))

    asking = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if (isinstance(node, ast.Compare) and any(map(names_one, compared(node))))
        or (isinstance(node, ast.MatchValue) and names_one(node.value))
    }
    assert asking <= {"kinds", "languages"}


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, codepick.cli, codepick.rewards; codepick.cli.application(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = "torch transformers openai scipy pandas ray fastapi mcp sqlglot duckdb psycopg".split()
    assert not set(heavy) & set(loaded.stdout.split())
