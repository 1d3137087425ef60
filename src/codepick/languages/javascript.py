"""JavaScript and TypeScript, by Node."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from ..errors import MissingToolError
from ..sandbox.toolchains import Tools
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import Edit, Function, Source, below, field, text_of

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_DECLARATIONS = ("function_declaration", "generator_function_declaration")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_MODULE_SYNTAX = ("import_statement", "export_statement")
_PACKAGES = "/usr/share/nodejs"


class JavaScript(BuiltLanguage):
    name, title = "javascript", "JavaScript"
    suffixes: ClassVar[tuple[str, ...]] = (".js", ".mjs", ".cjs")
    functions, stdio = BuiltFunctions, BuiltStdio
    needs: ClassVar = {"node": "nodejs"}
    start_seconds, runtime_memory = 0.2, 64 << 20
    imports = ("import_statement",)
    missing_library = r"Cannot find module '([\w@][^']*)'"

    def load_grammar(self) -> object:
        return tree_sitter_javascript.language()

    def functions_in(self, source: Source) -> list[Function]:
        found = []
        for top in source.root.named_children:
            node = top.child_by_field_name("declaration") or top
            if node.type in _DECLARATIONS:
                found.append(_function(field(node, "name"), top, node))
            elif node.type in _VARIABLES:
                pairs = (
                    (field(d, "name"), d.child_by_field_name("value")) for d in node.named_children
                )
                found += (_function(n, top, v) for n, v in pairs if v and v.type in _FUNCTIONS)
            elif node.type == "class_declaration":
                methods = below(node, "method_definition")
                found += (_function(field(m, "name"), m, m, field(node, "name")) for m in methods)
        return found

    def demonstrations(self, source: Source, entry: str) -> Iterator[Node]:
        """Statements that use the function, or what was made by using it."""
        tainted, functions = {entry, "console"}, self.functions_in(source)
        if (own := self.find(source, entry)) and own.owner:
            tainted.add(own.owner)
        needed = set(re.findall(r"[\w$]+", text_of(own.node) if own else source.text))
        for node in source.root.named_children:
            words, name = set(re.findall(r"[\w$]+", text_of(node))), self.name_of(node, functions)
            is_statement = node.type.endswith("statement") and node.type not in _MODULE_SYNTAX
            is_demo = is_statement and not re.match(
                r"module\.exports|exports\.|[\w.]+ *=[^=]", text_of(node)
            )
            if (
                (is_demo or (name and name not in needed | tainted))
                and words & tainted
                and source.parses
            ):
                if is_demo or node.type in _VARIABLES or name == "main":
                    tainted.add(name)
                    yield node

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        if steps:
            return Recipe(
                {"main.js": self._with_steps(code, steps), **_DRIVER}, self._node(builder, steps)
            )
        is_module = any(node.type in _MODULE_SYNTAX for node in self.parse(code).root.children)
        name = "main.mjs" if is_module else "main.js"
        return Recipe({name: code}, [*self._node(builder), name])

    def _node(self, builder: Builder, steps: Steps | None = None) -> list[str]:
        memory = builder.settings.memory
        sizes = f"--stack-size={memory >> 11}", f"--max-old-space-size={memory >> 20}"
        return [builder.tools.found["node"], *sizes, *(["steps.js", steps.entry] if steps else [])]

    def tools(self) -> Tools:
        tools = super().tools()
        tools.variables["NODE_PATH"] = _PACKAGES
        return tools

    def _with_steps(self, code: str, steps: Steps) -> str:
        """Each test is a function beside the program's, so its names may shadow those."""
        entry, function = steps.entry, steps.function
        if function and function.owner:
            is_static = text_of(function.node).startswith("static")
            holder = function.owner if is_static else f"new {function.owner}()"
            entry = f"(...given) => Reflect.apply({holder}.{entry}, {holder}, given)"
        elif not re.search(rf"(?<![\w$.]){re.escape(entry)}\b", code):
            entry = "undefined"
        tests = ", ".join(
            self._late(f"async () => {{{self._as_script(t)}\n}}") for t in steps.tests
        )
        return f"{self._as_script(code)}\n;codepick({{ entry: {entry}, tests: [{tests}] }});\n"

    def _late(self, test: str) -> str:
        """Parsed only when it is run, so that its syntax error is no other test's."""
        return f"() => eval({json.dumps(test)})()"

    def _as_script(self, code: str) -> str:
        source, edits = self.parse(code), list[Edit]()
        for node in source.root.children:
            inner = node.child_by_field_name("declaration") or node.child_by_field_name("value")
            if node.type == "import_statement":
                edits.append((node, _required(node) + "\n" * text_of(node).count("\n")))
            elif node.type == "export_statement":
                edits.append((node, text_of(inner)))
            elif node.type == "ambient_declaration":
                edits.append((node, ""))
        return source.edited(edits).text


_DRIVER = {"steps.js": driver("steps.js")}


def _function(name: str, whole: Node, node: Node, owner: str = "") -> Function:
    listed = node.child_by_field_name("parameters")
    nodes = [n for n in listed.named_children if n.type != "comment"] if listed else []
    parameters = [
        (
            field(each, "pattern") or field(each, "left") or text_of(each),
            field(each, "type").lstrip(": "),
        )
        for each in nodes or filter(None, [node.child_by_field_name("parameter")])
    ]
    returns = field(node, "return_type").lstrip(": ")
    return Function(name, whole, node.child_by_field_name("body"), parameters, returns, owner)


def _required(node: Node) -> str:
    module, lines = f"require({field(node, 'source')})", []
    for part in (part for clause in below(node, "import_clause") for part in clause.named_children):
        names = " ".join(text_of(part).split())
        is_listed = part.type == "named_imports"
        lines.append(
            f"const {names.replace(' as ', ': ') if is_listed else names.split()[-1]} = {module};"
        )
    return "" if text_of(node).startswith("import type") else " ".join(lines)


class TypeScript(JavaScript):
    name, title, suffixes = "typescript", "TypeScript", (".ts", ".mts", ".cts")
    needs: ClassVar = {"node": "nodejs", "tsc": "node-typescript"}
    also_reads = ("javascript",)

    def load_grammar(self) -> object:
        return tree_sitter_typescript.language_typescript()

    def _late(self, test: str) -> str:
        return test

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        library = Path(builder.tools.found["tsc"]).resolve().parent.parent / "lib" / "typescript.js"
        if not library.is_file():
            raise MissingToolError(
                f"TypeScript needs {library}: install the package `node-typescript`"
            )
        ours = builder.shared("typescript", "true", {"compiler.js": driver("compiler.js")})
        compiler = [builder.tools.found["node"], f"{ours}/compiler.js", str(library)]
        if steps:
            sources = {"main.ts": self._with_steps(code, steps), **_DRIVER}
            return Recipe(sources, self._node(builder, steps), compiler=compiler)
        return Recipe({"main.ts": code}, [*self._node(builder), "main.js"], compiler=compiler)
