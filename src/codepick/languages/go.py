"""Go. Its compiler and linker are called directly, on packages from a cache that only we fill."""

import functools
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from typing import ClassVar

import tree_sitter_go
from tree_sitter import Node

from ..errors import MissingToolError
from ..sandbox.toolchains import Tools
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import Function, Source, below, field, text_of

_PACKAGES = """bufio bytes cmp container/heap container/list crypto/md5 encoding/hex errors fmt maps
    math math/big math/bits math/rand os reflect regexp slices sort strconv strings testing time
    unicode unicode/utf8 github.com/stretchr/testify/assert github.com/stretchr/testify/require"""
_USUAL = {path.rpartition("/")[2]: path for path in _PACKAGES.split()}
_SYSTEM_PACKAGES = "/usr/share/gocode"
_LIST = """export GOCACHE=$PWD/cache GOPATH=$PWD:$GOPATH GO111MODULE=off CGO_ENABLED=0 GOFLAGS=
form='{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}'
go list -e -export -deps -f "$form" runtime"""
# `testing` has no other way in than its own main, which never returns.
_RUN_TEST = """func codepickTest{0}() {{
	testing.Main(func(_, _ string) (bool, error) {{ return true, nil }}, []testing.InternalTest{{
		{{Name: "Test", F: func(t *testing.T) {{ {1} }}}},
		{{Name: "End", F: func(*testing.T) {{ codepick.End() }}}},
	}}, nil, nil)
}}"""
_RUN_PART = """if !t.Run("{0}", func(t *testing.T) {{
	defer codepick.Recover()
	defer func() {{ codepick.Note(t.Skipped()) }}()
	{0}_{1}(t)
}}) {{ codepick.Failed = true }};"""


class Go(BuiltLanguage):
    name, title, suffixes = "go", "Go", (".go",)
    functions, stdio = BuiltFunctions, BuiltStdio
    needs: ClassVar = {"go": "golang-go"}
    version_flag = "version"
    imports = ("import_declaration", "package_clause")
    missing_library = r"could not import ([\w./-]+)"

    def load_grammar(self) -> object:
        return tree_sitter_go.language()

    def tools(self) -> Tools:
        tools = super().tools()
        root = _setting(tools.found["go"], "GOROOT")
        own = [f"{path}/src" for path in os.environ.get("GOPATH", "").split(":") if path]
        tools.readable += [root, *own]
        tools.variables["GOPATH"] = ":".join([*map(os.path.dirname, own), _SYSTEM_PACKAGES])
        return tools

    def functions_in(self, source: Source) -> list[Function]:
        return [
            Function(
                field(node, "name"),
                node,
                node.child_by_field_name("body"),
                [
                    (text_of(name), "..." * ("variadic" in each.type) + field(each, "type"))
                    for each in (node.child_by_field_name("parameters") or node).named_children
                    for name in each.children_by_field_name("name")
                ],
                field(node, "result") or "void",
            )
            for node in below(source.root, "function_declaration")
        ]

    def completed(self, source: Source) -> Source:
        """As `goimports` would have it, since an import that is not used is an error."""
        known = dict(_USUAL)
        for spec in below(source.root, "import_spec"):
            path = field(spec, "path").strip('"`')
            known[field(spec, "name") or re.sub(r"/v\d+$", "", path).rpartition("/")[2]] = path
        body = source.without(node for node in source.root.children if node.type in self.imports)
        used = [name for name in known if name in ("_", ".") or _uses_package(body, name)]
        lines = (f'import {"" if known[n].endswith(n) else n + " "}"{known[n]}"\n' for n in used)
        return source.like(f"package main\n\n{''.join(lines)}\n{body.text.lstrip()}")

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        sources = {"main.go": code} | (self._step_files(steps) if steps else {})
        specs = (
            spec
            for text in sources.values()
            for spec in below(self.parse(text).root, "import_spec")
        )
        paths = sorted({field(spec, "path").strip('"`') for spec in specs})
        lists = " ".join(
            self._packages(builder, ["", *filter(re.compile(r"\w[\w./-]*").fullmatch, paths)])
        )
        tools = shlex.quote(_setting(builder.tools.found["go"], "GOTOOLDIR"))
        build = (
            f"cat {lists} > packages\n"
            f"{tools}/compile -p main -trimpath $PWD -dwarf=false "
            f"-importcfg packages -pack -o main.a {' '.join(sources)}\n"
            f"{tools}/link -importcfg packages -s -w -o main main.a"
        )
        return Recipe(sources, ["./main"], build, kept=["main"])

    def _packages(self, builder: Builder, paths: Iterable[str]) -> Iterable[str]:
        """For each, a file that says where it and all that it needs lie compiled."""
        sources = {"src/codepick/steps.go": driver("steps.go")}
        for path in paths:
            name = f"list-{path.replace('/', '+')}"
            folder = builder.shared("go", f"{_LIST} {path} > {name}", sources, again=True)
            yield f"{folder}/{name}"

    def _step_files(self, steps: Steps) -> dict[str, str]:
        files = {f"test{at}.go": self._test_file(at, text) for at, text in enumerate(steps.tests)}
        tests = ", ".join(f"codepickTest{at}" for at in range(len(steps.tests)))
        main = f"codepick.Main({steps.entry if steps.takes_calls else 'nil'}, []func(){{{tests}}})"
        return files | {"steps.go": f'package main\nimport "codepick"\nfunc main() {{ {main} }}\n'}

    def _test_file(self, number: int, text: str) -> str:
        """Test functions, a `main`, or statements that have a `t`."""
        source = self.parse(text)
        heads = [node for node in source.root.children if node.type in self.imports]
        if not any(
            f.name == "main" or f.name.startswith("Test") for f in self.functions_in(source)
        ):
            imports, statements = "\n".join(map(text_of, heads)), source.without(heads).text
            source = self.parse(f"{imports}\nfunc Test(t *testing.T) {{\n{statements}\n}}")
        tests = [
            f for f in self.functions_in(source) if f.name == "main" or f.name.startswith("Test")
        ]
        source = source.edited(
            (f.node.child_by_field_name("name") or 0, f"{f.name}_{number}") for f in tests
        )
        parts = "".join(_RUN_PART.format(f.name, number) for f in tests if f.name != "main")
        run = (
            _RUN_TEST.format(number, parts)
            if parts
            else f"func codepickTest{number}() {{ main_{number}() }}"
        )
        completed = self.completed(self.parse(f"{source.text}\n{run}\n")).text
        return completed.replace("\n", '\nimport "codepick"\n', bool(parts))


def _uses_package(source: Source, name: str) -> bool:
    """A use that a variable of that name is in scope for is none."""
    for token in (token for token in source.tokens if text_of(token) == name):
        parent = token.parent
        if (
            parent
            and parent.type in ("selector_expression", "qualified_type")
            and parent.children[0] == token
        ):
            if not _is_shadowed(token, name):
                return True
    return False


def _is_shadowed(node: Node, name: str) -> bool:
    while node.parent:
        before = (
            node.parent.named_children[: node.parent.named_children.index(node)]
            if node.is_named
            else []
        )
        for other in before:
            if other.type in ("short_var_declaration", "range_clause", "for_clause"):
                other = other.child_by_field_name("initializer") or other
                if name in re.findall(r"\w+", field(other, "left")):
                    return True
            elif other.type in ("var_declaration", "parameter_list"):
                specs = below(other, "var_spec", "parameter_declaration")
                if any(
                    text_of(n) == name
                    for spec in specs
                    for n in spec.children_by_field_name("name")
                ):
                    return True
        node = node.parent
    return False


@functools.cache
def _setting(go: str, name: str) -> str:
    environment = os.environ | {"GOTOOLCHAIN": "local"}
    done = subprocess.run(
        [go, "env", name], cwd="/", env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise MissingToolError(f"{go} does not work: {done.stderr.strip()}")
    return done.stdout.strip()
