"""Java, by the JDK. A warm compiler builds each program, and each runs in a JVM of its own."""

import os
import re
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import ClassVar

import tree_sitter
import tree_sitter_java
from tree_sitter import Node

from ..errors import MissingToolError
from ..sandbox.toolchains import Tools
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.names import free_words, uncalled
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import (
    Edit,
    Function,
    Operator,
    ParsedSource,
    above,
    all_below,
    below,
    field,
    text_of,
)
from .conventions import without_class_end

_CLASSES = ("class_declaration", "record_declaration", "enum_declaration", "interface_declaration")
_QUICK = "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto"
_BRIEF = "-XX:TieredStopAtLevel=1"
_JARS = Path("/usr/share/java")
_USUAL_IMPORTS = [
    f"import java.{name}.*;" for name in ("util", "util.function", "util.stream", "math")
]
_JUNIT_5, _JUNIT_4 = "org.junit.jupiter", "org.junit"
_JUNIT_JARS = {
    _JUNIT_5: """junit-jupiter-api junit-jupiter-engine junit-jupiter-params junit-platform-commons
        junit-platform-engine junit-platform-launcher opentest4j apiguardian-api
        univocity-parsers""",
    _JUNIT_4: "junit4 hamcrest",
}
_RUN_JUNIT = {
    _JUNIT_5: """{{
        var results = new org.junit.platform.launcher.listeners.SummaryGeneratingListener();
        var request = org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder.request()
            .selectors(org.junit.platform.engine.discovery.DiscoverySelectors.selectClass({}.class));
        org.junit.platform.launcher.core.LauncherFactory.create().execute(request.build(), results);
        for (var failure : results.getSummary().getFailures()) throw failure.getException(); }}""",
    _JUNIT_4: """for (var failure : org.junit.runner.JUnitCore.runClasses({}.class).getFailures())
        throw failure.getException();""",
}
_JUNIT_IMPORTS = f"import {_JUNIT_5}.api.*; import static {_JUNIT_5}.api.Assertions.*;"
_JUNIT_USE = r"@Test\b|(?<![\w.])assert(?:(?:Array|Not)?Equals|True|False|Throws|(?:Not)?Null)\("
_JUNIT_SECONDS = 2.0
_EXIT = r"System\.exit|Runtime\.getRuntime\(\)\.(?:exit|halt)"
_LARGEST_STACK = 1 << 30


class Java(BuiltLanguage):
    name, title, suffixes = "java", "Java", (".java",)
    functions, stdio = BuiltFunctions, BuiltStdio
    needs: ClassVar = {"java": "default-jdk-headless", "javac": "default-jdk-headless"}
    start_seconds, runtime_memory = 0.5, 128 << 20
    imports = ("import_declaration", "package_declaration")
    missing_library = r"package ([\w.]+) does not exist"
    implied_libraries: ClassVar = {f"{_JUNIT_5}.api": _JUNIT_USE}
    call_note = "CodepickSteps.called = true;"
    inside_notes = (
        "CodepickSteps.running.incrementAndGet(); try {",
        "} finally { CodepickSteps.running.decrementAndGet(); }",
    )
    operator_note = 'CodepickSteps.requireInside(this, {}, "{}");'
    grammar = tree_sitter.Language(tree_sitter_java.language())

    def examine(self, tools: Tools) -> None:
        said = tools.ask("java", *_QUICK, "-XshowSettings:properties", "-version")
        settings = dict(re.findall(r"(?m)^ +(java\.[\w.]+) = (.*)", said))
        if "java.home" not in settings:
            raise MissingToolError(f"{tools.found['java']} does not say where its JDK is")
        tools.description = f"javac {settings['java.version']}"
        for name in self.needs:
            tools.use(name, f"{settings['java.home']}/bin/{name}")
        tools.add_libraries(f"{settings['java.home']}/lib/modules", str(_JARS), *_own_jars())

    def names_in(self, source: ParsedSource) -> set[str]:
        """Tests may stand inside its class, where its methods come before imported ones."""
        methods = {f.name for f in self.functions_in(source) if "$" not in f.owner}
        classes = list(below(source.root, *_CLASSES))
        classes += [inner for outer in classes for inner in below(outer, *_CLASSES)]
        return methods | {field(node, "name") for node in classes}

    def functions_in(self, source: ParsedSource) -> list[Function]:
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

    def operators_in(self, source: ParsedSource) -> Iterator[Operator]:
        for node in all_below(source.root, "method_declaration"):
            name, body = field(node, "name"), node.child_by_field_name("body")
            taken = list(below(node.child_by_field_name("parameters") or node, "formal_parameter"))
            compares = name in ("equals", "compareTo") and len(taken) == 1
            if body and compares and "static" not in _modifiers(node):
                holder = next(above(node, *_CLASSES, "object_creation_expression"), node)
                types = {field(holder, "name")} - {""}
                yield Operator(name, node, body, types, parameter=field(taken[0], "name"))

    def completed(self, source: ParsedSource) -> ParsedSource:
        heads = [node for node in source.root.children if node.type in self.imports]
        imports = [text_of(node) for node in heads if node.type == self.imports[0]]
        is_bare = any(not function.owner for function in self.functions_in(source))
        if imports and len(imports) == len(heads) and not is_bare:
            return source
        text = source.without(heads).text.strip("\n")
        text = f"class Solution {{\n{text}\n}}" if is_bare else text
        usual = _USUAL_IMPORTS if is_bare or not imports else []
        return source.like("\n".join([*dict.fromkeys([*imports, *usual]), "", text]))

    def recipes(self, builder: Builder, code: str, steps: Steps | None) -> Iterator[Recipe]:
        java, memory = builder.tools.found["java"], builder.settings.memory
        sources = {name: driver(name) for name in ("CodepickSteps.java", "CodepickCompiler.java")}
        ours = builder.shared(
            "steps-in-java", "javac -nowarn -XDstringConcat=inline *.java", sources
        )
        start, imports = ["@main-class"], [""]  # the compiler writes that file
        if steps:
            code, names = self._with_steps(self.parse(code), steps)
            start, imports = [_BRIEF, "CodepickSteps", *names], _supplied_imports(builder, code)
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
            ":".join([ours, *jars]),
        ]
        for supplied in imports:
            yield Recipe(
                {"Main.java": supplied + code},
                [java, *_QUICK, *sizes, "-ea", "-cp", path, *start],
                compiler=compiler,
                runner_seconds=_JUNIT_SECONDS * bool(_junit_in(code)),
            )

    def _with_steps(self, source: ParsedSource, steps: Steps) -> tuple[str, list[str]]:
        """The code with its tests, and the names that the driver takes."""
        function = steps.function
        holders = list(above(function.node, *_CLASSES)) if function else []
        holder = holders[0] if holders else next(below(source.root, *_CLASSES), None)
        owner = function.owner if function else field(holder, "name") if holder else ""
        names, edits, after = [owner or "Solution", steps.entry], list[Edit](), ""
        is_static = not function or _is_static(function)
        for number, text in enumerate(steps.tests):
            name = f"CodepickTest{number}"
            test = self.parse(text).redirected(_EXIT, "CodepickSteps.exit")
            if test.depth < 0:
                test = test.like(without_class_end(test.text))
            heads = [node for node in test.root.children if node.type in self.imports]
            written = [text_of(node) for node in heads if node.type == self.imports[0]]
            imports = [line for line in written if not _imports_class(line, names[0])]
            is_inside = len(imports) < len(written)
            uses = re.findall(
                _JUNIT_USE, " ".join(test.words).replace(" (", "(").replace("@ ", "@")
            )
            own = {f"{f.name}(" for each in (test, source) for f in self.functions_in(each)}
            if set(uses) - own and not imports:
                imports.append(_JUNIT_IMPORTS)
            edits += ((0, line) for line in imports)
            members = self._members(test.without(heads), name, _junit_in(" ".join(imports)))
            functions = self.functions_in(test)
            if holder and (is_inside or not (functions and all(f.owner for f in functions))):
                needs_instance = not is_static and steps.entry in free_words(test)
                parent = f"extends {owner.rpartition('$')[2]}" * needs_instance
                inner = f"public static class {name} {parent} {{ {members}\n}}"
                edits.append((holder.end_byte - 1, inner))
                names.append(f"{owner}${name}")
            else:
                after += f"\nclass {name} {{ {members}\n}}"
                names.append(name)
        return source.edited(edits).text + after, names

    def _members(self, test: ParsedSource, name: str, junit: str) -> str:
        """The body of a class of that name, whose `codepickRun` runs the test."""
        nodes, functions = test.root.named_children, self.functions_in(test)
        functions = [f for f in functions if not any(above(f.node, "object_creation_expression"))]
        is_script = not functions or any(node.type.endswith("_statement") for node in nodes)
        members = [node for node in nodes if not is_script or _is_member(node)]
        marked = [f for f in functions if re.search(r"@[\w.]*Test", text_of(f.node.children[0]))]
        marked = marked or [f for f in functions if "TestCase" in test.words]
        if is_script:
            run = test.without(members).text
        elif marked and junit:
            owners = dict.fromkeys(f.owner.partition("$")[0] or name for f in marked)
            run = "".join(map(_RUN_JUNIT[junit].format, owners))
        else:
            mains = [f for f in functions if f.name == "main"][-1:]
            unused = (f for f in uncalled(test, functions) if not f.parameters)
            run = "".join(map(_call, mains or (f for f in unused if f.returns == "void")))
        # A pool that only the program has left open is no reason to wait.
        run += "\n;CodepickSteps.joinThreads();" * ("Thread" in test.words and not junit)
        texts = ("static " * _is_inner_class(node) + text_of(node) for node in members)
        return "\n".join([*texts, f"void codepickRun() throws Throwable {{ {run}\n; }}"])


def _supplied_imports(builder: Builder, code: str) -> list[str]:
    """Each choice to try. A whole package of the program's may have a name that ours have too."""
    usual = "".join(_USUAL_IMPORTS)
    if int(re.findall(r"\d+", builder.tools.description)[0]) >= 25:
        usual += "import module java.base;"  # as a compact program has it
    packages = set(re.findall(r"import [\w.]+\*;", code)) - {*_USUAL_IMPORTS}
    return [usual, ""] if packages else [usual]


def _imports_class(line: str, name: str) -> bool:
    """The program is built outside any package, so its tests cannot import it."""
    return name.partition("$")[0] in re.split(r"\W", line) and not re.search(r"\sjavax?\.", line)


def _modifiers(node: Node) -> list[str]:
    return text_of(node.children[0]).split() if node.children else []


def _is_static(function: Function) -> bool:
    return "static" in _modifiers(function.node)


def _is_member(node: Node) -> bool:
    return node.type in ("method_declaration", *_CLASSES) or "static" in _modifiers(node)


def _is_inner_class(node: Node) -> bool:
    return node.type in _CLASSES and "static" not in _modifiers(node)


def _call(method: Function) -> str:
    owner = method.owner.replace("$", ".")
    target = owner and (f"{owner}." if _is_static(method) else f"new {owner}().")
    has_arguments = field(method.node, "parameters") != "()"
    return f"{target}{method.name}({'new String[0]' * has_arguments});"


def _junit_in(code: str) -> str:
    imported = re.findall(r"\bimport\s+(?:static\s+)?([\w.]+)", code)
    imported += [_JUNIT_4 for name in imported if name.startswith("junit.")]  # which runs JUnit 3
    return next((each for each in _JUNIT_JARS if any(n.startswith(each) for n in imported)), "")


def _own_jars() -> list[str]:
    """As in Java, an entry that ends in `*` stands for all the jars in its folder."""
    entries = os.environ.get("CLASSPATH", "").split(":")
    listed = (sorted(glob(f"{entry}.jar")) if entry.endswith("*") else [entry] for entry in entries)
    return [os.path.abspath(path) for paths in listed for path in paths if path.endswith(".jar")]


def _installed_jars(code: str) -> list[str]:
    """The system's, where a part of an imported package has one's name."""
    packages = re.findall(r"\bimport\s+(?:static\s+)?(?!javax?\.)\w+\.([\w.]+)", code)
    names = [part for package in packages for part in package.split(".")[:3]]
    if _junit_in(code):
        names = [*" ".join(_JUNIT_JARS.values()).split(), *sorted(set(names) - {"junit"})]
    return [str(jar) for name in dict.fromkeys(names) if (jar := _JARS / f"{name}.jar").is_file()]
