"""Imports run one way, those inside functions included."""

import ast
import graphlib
import subprocess
import sys

import pytest
from support import ROOT

SOURCE = ROOT / "src" / "codepick"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def imports(path):
    """The package's own modules that a file imports when it runs."""
    tree, folder = ast.parse(path.read_text()), path.relative_to(SOURCE).parts[:-1]
    guarded = (n for n in ast.walk(tree) if isinstance(n, ast.If))
    for_types = {s for n in guarded if ast.unparse(n.test) == "TYPE_CHECKING" for s in n.body}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level and node not in for_types:
            base = [*folder[: len(folder) + 1 - node.level], *filter(None, [node.module])]
            for alias in node.names:
                inner = ".".join([*base, alias.name])
                if (found := inner if inner in MODULES else ".".join(base)) in MODULES:
                    yield found


GRAPH = {name: set(imports(path)) for name, path in MODULES.items()}


def test_no_module_depends_on_itself():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(MODULES)


@pytest.mark.parametrize(
    ("part", "allowed"),
    [
        ("guest", ""),
        ("sandbox", "guest errors hashing lazy"),
        ("kinds", "sandbox guest problem settings formats databases database_files bleu errors hashing lazy"),
        ("methods", "evidence kinds learning models problem results formats arrays bleu errors lazy"),
    ],
)  # fmt: skip
def test_a_part_imports_only_what_lies_below_it(part, allowed):
    own = [found for name, found in GRAPH.items() if name.partition(".")[0] == part]
    assert own
    assert {name.partition(".")[0] for found in own for name in found} <= {part, *allowed.split()}


def test_the_fronts_are_imported_by_nothing_below_them():
    fronts = {"cli": {"__main__"}, "server": {"cli"}, "rewards": set()}
    for front, allowed in fronts.items():
        users = {n.partition(".")[0] for n, found in GRAPH.items() for f in found if f.partition(".")[0] == front}  # fmt: skip
        assert users - {front} == allowed


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, codepick.cli, codepick.rewards; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = "torch transformers openai scipy pandas ray fastapi sqlglot duckdb psycopg".split()
    assert not set(heavy) & set(loaded.stdout.split())
