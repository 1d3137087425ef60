"""Java, by the JDK. A warm compiler builds each program, and each runs in a JVM of its own."""

import os
import re
from pathlib import Path
from typing import ClassVar

import tree_sitter_java

from ..sandbox.toolchains import Tools
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import Edit, Function, Source, above, below, field, text_of

_CLASSES = ("class_declaration", "record_declaration", "enum_declaration", "interface_declaration")
_QUICK = "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto"
_BRIEF = "-XX:TieredStopAtLevel=1"
_JARS = Path("/usr/share/java")
_USUAL_IMPORTS = "import java.util.*;", "import java.util.stream.*;"
_LARGEST_STACK = 1 << 30


class Java(BuiltLanguage):
    name, title, suffixes = "java", "Java", (".java",)
    functions, stdio = BuiltFunctions, BuiltStdio
    needs: ClassVar = {"java": "default-jdk-headless", "javac": "default-jdk-headless"}
    start_seconds, runtime_memory = 0.5, 128 << 20
    imports = ("import_declaration", "package_declaration")
    missing_library = r"package ([\w.]+) does not exist"

    def load_grammar(self) -> object:
        return tree_sitter_java.language()

    def tools(self) -> Tools:
        tools = super().tools()
        tools.readable += _own_jars()
        return tools

    def functions_in(self, source: Source) -> list[Function]:
        return [
            Function(
                field(node, "name"),
                node,
                node.child_by_field_name("body"),
                [
                    (field(each, "name"), field(each, "type") + field(each, "dimensions"))
                    for each in below(
                        node.child_by_field_name("parameters") or node, "formal_parameter"
                    )
                ],
                field(node, "type"),
                "$".join([field(each, "name") for each in above(node, *_CLASSES)][::-1]),
            )
            for node in below(source.root, "method_declaration")
        ]

    def completed(self, source: Source) -> Source:
        heads = [node for node in source.root.children if node.type in self.imports]
        imports = [text_of(node) for node in heads if node.type == self.imports[0]]
        is_bare = any(not function.owner for function in self.functions_in(source))
        if imports and len(imports) == len(heads) and not is_bare:
            return source
        text = source.without(heads).text.strip("\n")
        text = f"class Solution {{\n{text}\n}}" if is_bare else text
        return source.like("\n".join([*(imports or _USUAL_IMPORTS), "", text]))

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        java, memory = builder.tools.found["java"], builder.settings.memory
        sources = {name: driver(name) for name in ("CodepickSteps.java", "CodepickCompiler.java")}
        ours = builder.shared(
            "steps-in-java", "javac -nowarn -XDstringConcat=inline *.java", sources
        )
        source = self.parse(code)
        if steps:
            code, names = self._with_steps(source, steps)
            start = [_BRIEF, "CodepickSteps", *names]
        else:
            package = re.search(r"(?m)^\s*package\s+([\w.]+)", code)
            main = self.find(source, "main")
            start = [f"{package[1] + '.' if package else ''}{main.owner if main else 'Main'}"]
        jars = [*_own_jars(), *_installed_jars(code)]
        sizes = f"-Xmx{memory >> 10}k", f"-Xss{min(memory // 2, _LARGEST_STACK) >> 10}k"
        path = ":".join([ours, *jars] if steps else [".", *jars])
        compiler = [
            java,
            *_QUICK,
            _BRIEF,
            "-Xss64m",
            "-Xmx1g",
            "-cp",
            ours,
            "CodepickCompiler",
            ":".join(jars) or ".",
        ]
        return Recipe(
            {"Main.java": code},
            [java, *_QUICK, *sizes, "-ea", "-cp", path, *start],
            compiler=compiler,
        )

    def _with_steps(self, source: Source, steps: Steps) -> tuple[str, list[str]]:
        """The code with its tests, and the names that the driver takes."""
        function = steps.function
        holders = list(above(function.node, *_CLASSES)) if function else []
        holder = holders[0] if holders else next(below(source.root, *_CLASSES), None)
        owner = function.owner if function else field(holder, "name") if holder else ""
        names, edits, after = [owner or "Solution", steps.entry], list[Edit](), ""
        for number, text in enumerate(steps.tests):
            test, name = self.parse(text), f"CodepickTest{number}"
            heads = [node for node in test.root.children if node.type in self.imports]
            edits += ((0, text_of(node)) for node in heads if node.type == self.imports[0])
            main = self.find(test, "main")
            if main and main.owner:
                classes = [node for node in test.root.children if node.type in _CLASSES]
                inner = test.edited(
                    [*((n, "") for n in heads), *((n.start_byte, "static ") for n in classes)]
                )
                after += f"\nclass {name} {{ {inner.text}\n}}"
                names.append(f"{name}${main.owner}")
                continue
            text = test.without(heads).text
            if main:  # as MultiPL-E has it, with the end of the class
                text = text.rstrip().removesuffix("}") if test.depth < 0 else text
            else:
                run = f"void codepickRun() throws Throwable {{ {text}\n; }}"
                start = f"new {name}().codepickRun();"
                text = f"public static void main(String[] a) throws Throwable {{ {start} }} {run}"
            is_static = not function or "static" in text_of(function.node.children[0]).split()
            parent = "" if is_static else f"extends {owner.rpartition('$')[2]}"
            edits.append(
                (
                    holder.end_byte - 1 if holder else 0,
                    f"static class {name} {parent} {{ {text}\n}}",
                )
            )
            names.append(f"{owner}${name}")
        return source.edited(edits).text + after, names


def _own_jars() -> list[str]:
    return [
        os.path.abspath(path)
        for path in os.environ.get("CLASSPATH", "").split(":")
        if path.endswith(".jar")
    ]


def _installed_jars(code: str) -> list[str]:
    """The system's, where a part of an imported package has one's name."""
    packages = re.findall(r"\bimport\s+(?:static\s+)?(?!javax?\.)\w+\.([\w.]+)", code)
    jars = {_JARS / f"{part}.jar" for package in packages for part in package.split(".")[:3]}
    return sorted(str(jar) for jar in jars if jar.is_file())
