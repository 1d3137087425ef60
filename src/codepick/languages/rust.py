"""Rust, by rustc. Crates are those whose sources the system has, as Debian installs them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import tree_sitter
import tree_sitter_rust
from tree_sitter import Node

from ..sandbox.toolchains import Tools, tools_named
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.names import free_words, type_words, uncalled, with_aliases
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import Function, Operator, ParsedSource, above, all_below, below, field, text_of

_REGISTRY = Path("/usr/share/cargo/registry")
_MANIFEST = """package = {{ name = "needs", version = "0.1.0" }}
lib.path = "lib.rs"
dependencies.{} = "*"
"""
_SOURCES = (
    f'[source.crates-io]\nreplace-with = "system"\n[source.system]\ndirectory = "{_REGISTRY}"\n'
)
_OURS = "#[allow(warnings)]"  # since the program may have denied them
_STATEMENTS = ("expression_statement", "let_declaration", "macro_invocation")
_PRELUDE = "Option Some None Result Ok Err String Vec Box drop".split()
_COMPARING = {*"PartialEq PartialOrd Ord Not Neg Add Sub Div Rem BitXor".split()}
_CONVERTING = {*"From TryFrom FromStr FromIterator".split()}
_COLLECTIONS = "HashMap HashSet BTreeMap BTreeSet BinaryHeap VecDeque".split()


class Rust(BuiltLanguage):
    name, title, suffixes = "rust", "Rust", (".rs",)
    functions, stdio = BuiltFunctions, BuiltStdio
    needs: ClassVar = {"cc": "gcc", "rustc": "rustc"}
    imports = ("use_declaration", "extern_crate_declaration")
    call_note = "::codepick::note_call();"
    inside_notes = "let _codepick = ::codepick::Inside::enter();", ""
    operator_note = "::codepick::require_inside();"
    missing_library = (
        r"(?:unresolved import|undeclared crate or module|unlinked crate|crate for) `(\w+)`"
    )
    grammar = tree_sitter.Language(tree_sitter_rust.language())

    def examine(self, tools: Tools) -> None:
        root = tools.ask("rustc", "--print", "sysroot")
        cargo = tools_named(["cargo"])
        tools.folders += cargo.folders
        tools.readable += [f"{root}/bin", f"{root}/lib", *cargo.readable]
        tools.use("rustc", f"{root}/bin/rustc")
        tools.description = tools.ask("rustc", "--version")
        tools.add_libraries(str(_REGISTRY))

    def names_in(self, source: ParsedSource) -> set[str]:
        """A test is a module, in which the program's names would hide the prelude's."""
        macros = {field(node, "name") for node in below(source.root, "macro_definition")}
        return macros | (super().names_in(source) & {*_PRELUDE})

    def members(self, node: Node) -> set[tuple[str, str]]:
        if node.type != "impl_item":
            return set()
        owner, trait = field(node, "type").partition("<")[0], field(node, "trait")
        methods = [field(method, "name") for method in below(node, "function_item")]
        return {(owner, name) for name in ([trait] if trait else methods or [""])}

    def demonstrations(self, source: ParsedSource, entry: str) -> Iterator[Node]:
        """Its `main` and its own tests, each with the attributes and comments above it."""
        for node in (n for n in source.root.children if n.type in ("function_item", "mod_item")):
            above_it = list(_attributes(node))
            is_main = node.type == "function_item" and field(node, "name") == "main" != entry
            marks = {"".join(text_of(each).split()) for each in above_it}
            if (
                is_main
                or "#[test]" in marks
                or (node.type == "mod_item" and "#[cfg(test)]" in marks)
            ):
                yield from [node, *above_it]

    def functions_in(self, source: ParsedSource) -> list[Function]:
        return [
            Function(
                field(node, "name"),
                node,
                node.child_by_field_name("body"),
                [
                    (field(each, "pattern"), field(each, "type"))
                    for each in below(node.child_by_field_name("parameters") or node, "parameter")
                ],
                field(node, "return_type") or "void",
                next((field(each, "type") for each in above(node, "impl_item")), ""),
                any(
                    "const" in text_of(each)
                    for each in node.children
                    if each.type == "function_modifiers"
                ),
            )
            for node in below(source.root, "function_item")
            if not any(above(node, "mod_item"))
        ]

    def operators_in(self, source: ParsedSource) -> Iterator[Operator]:
        own = {field(node, "name") for node in all_below(source.root, "struct_item", "enum_item")}
        own, blocks = with_aliases(source, own), all_below(source.root, "impl_item")
        traits = {block: set(re.findall(r"\w+", field(block, "trait"))) for block in blocks}
        converting = {name for b in traits if traits[b] & _CONVERTING for name in type_words(b)}
        for block in (block for block in traits if traits[block] & _COMPARING):
            types = own & type_words(block)
            for node in below(block, "function_item"):
                other = next(
                    below(node.child_by_field_name("parameters") or node, "parameter"), None
                )
                words = type_words(other) if other and types else set()
                operands = types if "Self" in words else own & words
                if body := node.child_by_field_name("body"):
                    converts = bool(operands & converting)
                    yield Operator(field(node, "name"), node, body, types, operands, converts)

    def repeats(self, node: Node, imported: str) -> bool:
        names = r"(\w+)(?=\s*[,;}])"
        return bool({*re.findall(names, text_of(node))} & {*re.findall(names, imported)} - {"self"})

    def completed(self, source: ParsedSource) -> ParsedSource:
        """LeetCode declares `Solution` itself."""
        uses = " ".join(map(text_of, below(source.root, "use_declaration")))
        own = {field(node, "name") for node in source.root.named_children}
        lacking = [
            name
            for name in _COLLECTIONS
            if name in free_words(source) and name not in uses and name not in own
        ]
        head = "".join(
            f"use std::collections::{name};\n" for name in lacking if "collections::*" not in uses
        )
        if re.search(r"\bimpl Solution\b", source.text) and "struct Solution" not in source.text:
            head += "struct Solution;\n"
        return source.like(head + source.text) if head and "#![" not in source.text else source

    def recipes(self, builder: Builder, code: str, steps: Steps | None) -> Iterator[Recipe]:
        flags, start = "-O", ["./main"]
        if steps:
            script = "rustc --edition 2021 --crate-type rlib --crate-name codepick -O steps.rs"
            ours = builder.shared("steps-in-rust", script, {"steps.rs": driver("steps.rs")})
            code = self._with_steps(code, steps)
            flags = f"--extern codepick={ours}/libcodepick.rlib"
        if steps and steps.tests:
            # The test library gives each test a thread, and one of its tests is our driver.
            flags += " --test"
            start = ["env", f"RUST_MIN_STACK={builder.settings.memory}", *start]
            start += ["--exact", "codepick_steps", "--nocapture"]
        named = set(re.findall(r"\b(?:use|extern crate) (\w+)|(?<![:\w])([a-z]\w+)::", code))
        for crate in sorted({name for pair in named for name in pair if name} - {"std", "core"}):
            flags += _crate_flags(builder, crate)
        version = tuple(map(int, re.findall(r"\d+", builder.tools.description)[:2]))
        for edition in (2024, 2021) if version >= (1, 85) else (2021,):
            build = f"rustc --edition {edition} -A warnings -C strip=symbols {flags} main.rs"
            yield Recipe({"main.rs": code}, start, build, kept=["main"])

    def _with_steps(self, code: str, steps: Steps) -> str:
        tests = "".join(
            f"\n{_OURS} mod codepick_test_{at} {{ use super::*; {self._with_tests(text)}\n}}"
            for at, text in enumerate(steps.tests)
        )
        # An integration test imports the function from a crate, whose name the program then takes.
        crates = re.findall(rf"\buse (\w+)::(?:\{{[^}}]*)?\b{steps.entry}\b", "".join(steps.tests))
        own = {*crates} - {"crate", "super", "self", "std", "core"}
        tests += "".join(f"\nextern crate self as {name};" for name in sorted(own))
        call = _call(steps) if steps.takes_calls else "String::new()"
        head = "#[test] fn codepick_steps" if steps.tests else "fn main"
        return f"{code}{tests}\n{_OURS} {head}() {{ codepick::main(|words| {{ {call} }}); }}\n"

    def _with_tests(self, text: str) -> str:
        """A `main` is one. If none is marked, so are its statements or its uncalled functions."""
        test = self.parse(text).redirected(r"(?:(?:std::)?process::)?exit", "::codepick::exit")
        if "#[test]" in "".join(test.words):
            mains = (f for f in self.functions_in(test) if f.name == "main")
            unmarked = (f.node for f in mains if not any(_attributes(f.node)))
            return test.edited((node.start_byte, "#[test] ") for node in unmarked).text
        functions = [
            Function(field(node, "name"), node, None, [])
            for node in below(test.root, "function_item")
            if field(node, "parameters") == "()" and not any(above(node, "impl_item"))
            if re.fullmatch(r"|\(\)|.*(?:Result|ExitCode)\b.*", field(node, "return_type"))
        ]
        roots = [f for f in functions if f.name == "main"] or uncalled(test, functions)
        if roots and not any(node.type in _STATEMENTS for node in test.root.children):
            return test.edited((root.node.start_byte, "#[test] ") for root in roots).text
        return f"#[test] fn statements() {{ {test.text}\n; }}"


def _attributes(item: Node) -> Iterator[Node]:
    """With its comments, since one that documents nothing is an error."""
    node = item.prev_named_sibling
    while node and (node.type == "attribute_item" or text_of(node).startswith(("///", "/**"))):
        yield node
        node = node.prev_named_sibling


def _call(steps: Steps) -> str:
    if (function := steps.function) is None:
        return f"{steps.entry}()"
    fits = f'codepick::next(words, "l") == "{len(function.parameters)}"'
    lines, passed = [f'if !({fits}) {{ panic!("it takes another number of arguments") }}'], []
    for at, (_, declared) in enumerate(function.parameters):
        borrow, owned = re.fullmatch(
            r"(&(?:mut )?)?\s*(.*)", re.sub(r"'\w+\s*", "", declared), re.S
        ).groups("")  # type: ignore[union-attr]
        owned = re.sub(r"^\[([^;]*)\]$", r"Vec<\1>", re.sub(r"^str$", "String", owned))
        lines.append(f"let mut a{at}: {owned} = codepick::Value::from_words(words);")
        passed.append(f"{borrow}a{at}")
    call = f"{function.owner + '::' if function.owner else ''}{steps.entry}({', '.join(passed)})"
    if function.returns != "void":
        return f'{" ".join(lines)} format!(r#"["ok",{{}}]"#, codepick::Json::json(&{call}))'
    after = "".join(
        f"codepick::Json::json(&a{at})," if p[0] == "&" else "0.to_string(),"
        for at, p in enumerate(passed)
    )
    lines.append(f'{call}; let after = <[String]>::join(&[{after}], ",");')
    return " ".join(lines) + 'format!(r#"["ok",null,[[[{after}],null]]]"#)'


def _crate_flags(builder: Builder, crate: str) -> str:
    found = [path.name for path in _REGISTRY.glob(f"{crate.replace('_', '[-_]')}-[0-9]*")]
    if not found:
        return ""
    manifest = _MANIFEST.format(re.sub(r"-\d.*", "", found[0]))
    sources = {"Cargo.toml": manifest, "lib.rs": "", ".cargo/config.toml": _SOURCES}
    folder = builder.shared(
        f"crate-{crate}", "CARGO_HOME=$PWD/home cargo build --offline --release", sources
    )
    built = Path(folder, "target/release/deps")
    return "".join(
        f" -L {built} --extern {crate}={path}"
        for path in list(built.glob(f"lib{crate}-*.rlib"))[:1]
    )
