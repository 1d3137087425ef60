"""Rust, by rustc. Crates are those whose sources the system has, as Debian installs them."""

import functools
import re
import subprocess
from pathlib import Path
from typing import ClassVar

import tree_sitter_rust
from tree_sitter import Node

from ..errors import MissingToolError
from ..sandbox.toolchains import Tools, tools_named
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import Edit, Function, Source, above, below, field, text_of

_REGISTRY = Path("/usr/share/cargo/registry")
_MANIFEST = """package = {{ name = "needs", version = "0.1.0" }}
lib.path = "lib.rs"
dependencies.{} = "*"
"""
_SOURCES = (
    f'[source.crates-io]\nreplace-with = "system"\n[source.system]\ndirectory = "{_REGISTRY}"\n'
)
_COLLECTIONS = "HashMap HashSet BTreeMap BTreeSet BinaryHeap VecDeque".split()


class Rust(BuiltLanguage):
    name, title, suffixes = "rust", "Rust", (".rs",)
    functions, stdio = BuiltFunctions, BuiltStdio
    needs: ClassVar = {"cc": "gcc", "rustc": "rustc"}
    imports = ("use_declaration", "extern_crate_declaration")
    missing_library = (
        r"(?:unresolved import|undeclared crate or module|unlinked crate|crate for) `(\w+)`"
    )

    def load_grammar(self) -> object:
        return tree_sitter_rust.language()

    def tools(self) -> Tools:
        """rustup's `rustc` only stands for the real one, which may change without it."""
        tools, cargo = super().tools(), tools_named(["cargo"])
        root = _sysroot(tools.found["rustc"])
        tools.found["rustc"] = f"{root}/bin/rustc"
        tools.folders = [f"{root}/bin", *tools.folders, *cargo.folders]
        tools.readable += [f"{root}/bin", f"{root}/lib", *cargo.readable]
        return tools

    def functions_in(self, source: Source) -> list[Function]:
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
            )
            for node in below(source.root, "function_item")
            if not any(above(node, "mod_item"))
        ]

    def repeats(self, node: Node, imported: str) -> bool:
        names = r"(\w+)(?=\s*[,;}])"
        return bool({*re.findall(names, text_of(node))} & {*re.findall(names, imported)} - {"self"})

    def completed(self, source: Source) -> Source:
        """LeetCode declares `Solution` itself."""
        uses = " ".join(map(text_of, below(source.root, "use_declaration")))
        lacking = [
            n for n in _COLLECTIONS if re.search(rf"(?<!:)\b{n}\b", source.text) and n not in uses
        ]
        head = "".join(
            f"use std::collections::{name};\n" for name in lacking if "collections::*" not in uses
        )
        if re.search(r"\bimpl Solution\b", source.text) and "struct Solution" not in source.text:
            head += "struct Solution;\n"
        return source.like(head + source.text) if head and "#![" not in source.text else source

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        flags = "-O"
        if steps:
            script = "rustc --edition 2021 --crate-type rlib --crate-name codepick -O steps.rs"
            ours = builder.shared("steps-in-rust", script, {"steps.rs": driver("steps.rs")})
            code, flags = (
                self._with_steps(code, steps),
                f"--extern codepick={ours}/libcodepick.rlib",
            )
        named = set(re.findall(r"\b(?:use|extern crate) (\w+)|(?<![:\w])([a-z]\w+)::", code))
        for crate in sorted({name for pair in named for name in pair if name} - {"std", "core"}):
            flags += _crate_flags(builder, crate)
        build = f"rustc --edition 2021 -A warnings -C strip=symbols {flags} main.rs"
        return Recipe({"main.rs": code}, ["./main"], build, kept=["main"])

    def _with_steps(self, code: str, steps: Steps) -> str:
        tests = "".join(
            f"\nmod codepick_test_{at} {{ use super::*; {self._test(text)}\n}}"
            for at, text in enumerate(steps.tests)
        )
        names = ", ".join(f"codepick_test_{at}::codepick_run" for at in range(len(steps.tests)))
        call = _call(steps) if steps.takes_calls else "String::new()"
        return f"{code}{tests}\nfn main() {{ codepick::main(|words| {{ {call} }}, &[{names}]); }}\n"

    def _test(self, text: str) -> str:
        """Functions marked as tests, a `main`, or statements."""
        source, edits = self.parse(text), list[Edit]()
        if runs := _runs(source.root, edits):
            return f"{source.edited(edits).text}\npub fn codepick_run() {{ {runs} }}"
        if edits:
            return 'pub fn codepick_run() { panic!("assertion failed: every test is skipped") }'
        return f"pub fn codepick_run() {{ {text}\n; }}"


def _runs(module: Node, edits: list[Edit]) -> str:
    """The calls of a module's tests. `edits` gets what makes them an ordinary program's."""
    runs, marks = "", list[str]()
    for node in module.named_children:
        if node.type == "attribute_item":
            marks.append(mark := "".join(text_of(node).split()))
            edits += [(node, "")] * bool(
                re.match(r"#\[(?:test|cfg\(test|should_panic|ignore)", mark)
            )
            continue
        name, body, said = field(node, "name"), node.child_by_field_name("body"), "".join(marks)
        if node.type == "mod_item" and body and (inner := _runs(body, edits)):
            edits.append((body.end_byte - 1, f"pub fn codepick_run() {{ {inner} }}"))
            runs += f"{name}::codepick_run();"
        elif (
            node.type == "function_item"
            and ("#[test]" in said or name == "main")
            and "#[ignore" not in said
        ):
            call = f"{name}(){'.unwrap()' * bool(field(node, 'return_type'))};"
            runs += (
                f"assert!(std::panic::catch_unwind({name}).is_err());"
                if "should_panic" in said
                else call
            )
        if "comment" not in node.type:
            marks = []
    return runs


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


@functools.cache
def _sysroot(rustc: str) -> str:
    done = subprocess.run([rustc, "--print", "sysroot"], cwd="/", capture_output=True, text=True)
    if done.returncode:
        raise MissingToolError(f"{rustc} does not work: {done.stderr.strip()}")
    return done.stdout.strip()
