"""C and C++, by GCC or whatever stands under its names."""

import re
from collections.abc import Iterator
from typing import ClassVar

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node

from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.programs import BuiltFunctions, BuiltStdio
from .built.syntax import Function, Source, above, below, field, text_of

_EVERYTHING = "bits/stdc++.h"
_LEADS_WITH_EVERYTHING = re.compile(
    r"(?:\s++|//.*+|(?s:/\*.*?\*/)|# *include *<[\w./]+>)*+# *include *<bits/stdc\+\+\.h>"
).match
_NEEDS_CPP20 = re.compile(
    r"\b(?:ranges|views)::|\.(?:contains|starts_with|ends_with)\(|<=>|\bspan<"
).search
_USUAL_C = "assert ctype limits math stdbool stdint stdio stdlib string".split()
_NAMES = ("identifier", "field_identifier", "qualified_identifier")
_RESULT_SIZE = re.compile(r"(?i)(?:return|ret|out|res)\w*(?:size|len|length|count)").fullmatch


class _Family(BuiltLanguage):
    functions, stdio = BuiltFunctions, BuiltStdio
    imports = ("preproc_include", "using_declaration")
    missing_library = r"fatal error: ([\w./]+): No such file"

    def functions_in(self, source: Source) -> list[Function]:
        found = []
        for node in below(source.root, "function_definition"):
            declarator = next(below(node, "function_declarator"), None)
            name = declarator and declarator.child_by_field_name("declarator")
            if declarator and name:
                owners = above(node, "class_specifier", "struct_specifier", "namespace_definition")
                returns = re.sub(
                    r"\b(?:static|inline)\b", "", source.slice(node.start_byte, name.start_byte)
                )
                parameters = list(_parameters(source, declarator))
                owner = "::".join([field(each, "name") for each in owners][::-1])
                body = node.child_by_field_name("body")
                found.append(
                    Function(text_of(name), node, body, parameters, returns.strip(), owner)
                )
        return found

    def _with_steps(self, code: str, steps: Steps, call: str) -> str:
        """`assert.h` comes again, so that a program can neither switch it off nor replace it."""
        parts, cases = [code, '#include "steps.h"'], []
        for number, text in enumerate(steps.tests):
            source, name = self.parse(text), f"codepick_test_{number}"
            includes = list(below(source.root, "preproc_include"))
            if (main := self.find(source, "main")) and main.body:
                head = source.slice(main.node.start_byte, main.body.start_byte)
                own = source.edited(
                    [*((node, "\n") for node in includes), (main.body.end_byte - 1, "return 0;")]
                )
                test = own.text.replace(head, f"int {name}() ", 1)
            else:
                test = f"int {name}() {{\n{source.without(includes).text}\n; return 0; }}"
            parts += [
                *map(text_of, includes),
                "#undef NDEBUG",
                "#include <assert.h>",
                '#line 1 "test"',
            ]
            test, name = self._apart(test, name)
            parts.append(test)
            cases.append(f"if (number == {number}) return {name}();")
        parts.append(f"int cp_test(int number) {{ {' '.join(cases)} return 1; }}")
        parts.append(f"void cp_call(cp_value *given) {{ {call * steps.takes_calls} }}\n")
        return "\n".join(parts)

    def _apart(self, test: str, name: str) -> tuple[str, str]:
        return test, name

    def _runtime(self, builder: Builder, compiler: str) -> str:
        sources = {name: driver(name) for name in ("steps.c", "steps.h", "steps.hpp")}
        return builder.shared("steps-in-c", f"{compiler} -x c -w -O1 -c steps.c", sources)


def _parameters(source: Source, declarator: Node) -> Iterator[tuple[str, str]]:
    listed = declarator.child_by_field_name("parameters")
    for node in listed.named_children if listed else ():
        if inner := node.child_by_field_name("declarator"):
            name = inner if inner.type in _NAMES else next(below(inner, *_NAMES), inner)
            declared = source.slice(node.start_byte, name.start_byte) + source.slice(
                name.end_byte, inner.end_byte
            )
            yield text_of(name), re.sub(r"\[\w*\]", "*", declared).strip()


def _libraries(text: str) -> str:
    return "-lm -pthread" + " -lcrypto" * ("<openssl/" in text)


class Cpp(_Family):
    name, title, suffixes = "cpp", "C++", (".cpp", ".cc", ".cxx", ".c++", ".hpp")
    needs: ClassVar = {"g++": "g++"}
    also_reads = ("c",)

    def load_grammar(self) -> object:
        return tree_sitter_cpp.language()

    def completed(self, source: Source) -> Source:
        """One without includes is as LeetCode has it, where `std` is taken for granted too."""
        if _LEADS_WITH_EVERYTHING(source.text):
            return source
        is_bare = "#include" not in source.text and "using namespace std" not in source.text
        return source.like(
            f"#include <{_EVERYTHING}>\n{'using namespace std;' * is_bare}\n{source.text}"
        )

    def _apart(self, test: str, name: str) -> tuple[str, str]:
        return f"namespace {name}s {{\n{test}\n}}", f"{name}s::{name}"

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        flags = f"-w -pthread -std=gnu++{20 if _NEEDS_CPP20(code) else 17} -O{0 if steps else 2}"
        header, more = f"#include <{_EVERYTHING}>\n" * bool(_LEADS_WITH_EVERYTHING(code)), ""
        if steps:
            runtime, owner = self._runtime(builder, "g++"), steps.function and steps.function.owner
            target = f"&{f'::{owner}' if owner else ''}::{steps.entry}"
            code = self._with_steps(
                code, steps, f"codepick::guarded([&] {{ codepick::call({target}, given); }});"
            )
            code = re.sub(
                r"return (codepick_test_\S+)\(\);", r"return codepick::guarded(\1);", code
            )
            header, more = '#include "steps.hpp"\n', f"-I {runtime} {runtime}/steps.o"
        if header:
            script = f"g++ {flags} {more.rpartition(' ')[0]} -x c++-header all.h"
            more += f" -include {builder.shared('headers', script, {'all.h': header})}/all.h"
        build = f"g++ {flags} -pipe -s main.cpp {more} -o main {_libraries(code)}"
        return Recipe({"main.cpp": code}, ["./main"], build, kept=["main"])


class C(_Family):
    name, title, suffixes = "c", "C", (".c",)
    needs: ClassVar = {"gcc": "gcc"}

    def load_grammar(self) -> object:
        return tree_sitter_c.language()

    def completed(self, source: Source) -> Source:
        lacking = (name for name in _USUAL_C if f"<{name}.h>" not in source.text)
        if re.search(r"typedef[^;]*\bbool\b|#define +bool", source.text):
            lacking = (name for name in list(lacking) if name != "stdbool")
        return source.like("".join(f"#include <{name}.h>\n" for name in lacking) + source.text)

    def argument_types(self, function: Function) -> list[tuple[str, str]]:
        roles = _roles(function)
        return [each for each, role in zip(function.parameters, roles, strict=True) if not role]

    def recipe(self, builder: Builder, code: str, steps: Steps | None) -> Recipe:
        more = "-O2"
        if steps:
            runtime = self._runtime(builder, "gcc")
            code, more = (
                self._with_steps(code, steps, _c_call(steps)),
                f"-I {runtime} {runtime}/steps.o",
            )
        build = f"gcc -w -std=gnu17 -pipe -s main.c {more} -o main {_libraries(code)}"
        return Recipe({"main.c": code}, ["./main"], build, kept=["main"])


def _plain(declared: str) -> str:
    return re.sub(r"\b(?:const|restrict)\b|\s+(?=\*)", "", declared).strip()


def _roles(function: Function) -> list[str]:
    """C passes an array's `length` after it, and gives its result's `size` through a pointer."""
    roles, before = [], ""
    for name, declared in function.parameters:
        kind = _plain(declared)
        if (
            before.endswith("*")
            and before != "char*"
            and re.fullmatch(r"int|size_t|long|unsigned.*", kind)
        ):
            roles.append("length")
        else:
            roles.append("size" * bool(kind.endswith("*") and _RESULT_SIZE(name)))
        before = "" if roles[-1] else kind
    return roles


def _c_read(kind: str, value: str) -> str:
    if kind in ("char*", "char"):
        return f'cp_need({value}, "s")->text{"[0]" * (kind == "char")}'
    if kind.endswith("*"):
        return (
            f'({{ cp_value *all = cp_need({value}, "l");'
            f" {kind} made = cp_room(all->size * sizeof *made);"
            " for (int at = 0; at < all->size; at++) { cp_value *item = &all->items[at];"
            f" made[at] = {_c_read(kind[:-1], 'item')}; }} made; }})"
        )
    is_real = kind.endswith(("float", "double"))
    return f'cp_need({value}, "id")->real' if is_real else f'cp_need({value}, "itf")->whole'


def _c_put(kind: str, value: str, size: str) -> str:
    if kind == "char*":
        return f"cp_put_text({value}, -1);"
    if kind.endswith("*"):
        each = f'cp_put(at ? "," : ""); {_c_put(kind[:-1], f"{value}[at]", "")}'
        listed = f'cp_put("["); for (int at = 0; at < {size}; at++) {{ {each} }} cp_put("]");'
        return listed if size else 'cp_put("{\\"handle\\":[0,\\"pointer\\"]}");'
    return {
        "bool": f'cp_put({value} ? "true" : "false");',
        "char": f"cp_put_text(&{value}, 1);",
        "float": f"cp_put_real({value}, 1);",
        "double": f"cp_put_real({value}, 0);",
    }.get(kind, f"cp_put_{'unsigned' if re.match('u|size_t', kind) else 'whole'}({value});")


def _c_call(steps: Steps) -> str:
    """A call may give each array's length, or leave all of them out."""
    if (function := steps.function) is None:
        return f"(void){steps.entry};"
    roles, kinds = _roles(function), [_plain(kind) for _, kind in function.parameters]
    counts = roles.count(""), roles.count("") + roles.count("length")
    lines = [
        f"cp_value *next = given->items; int has_lengths = given->size == {counts[1]};",
        f"if (given->size != {counts[0]} && !has_lengths)",
        'cp_fail("TypeError", "it takes another number of arguments");',
    ]
    changed, size = [], ""
    for at, (kind, role) in enumerate(zip(kinds, roles, strict=True)):
        if role == "size":
            size = f"*a{at}"
            lines.append(f"{kind} a{at} = cp_room(8);")
        elif role:
            lines.append(f"{kind} a{at} = has_lengths ? next++->whole : v{at - 1}->size;")
        else:
            lines.append(f"cp_value *v{at} = next++; {kind} a{at} = {_c_read(kind, f'v{at}')};")
            changed.append(_c_put(kind, f"a{at}", f"v{at}->size"))
    call = f"{steps.entry}({', '.join(f'a{at}' for at in range(len(kinds)))})"
    if (returns := _plain(function.returns)) == "void":
        after = ' cp_put(","); '.join(changed)
        lines.append(f'{call}; cp_put("[\\"ok\\",null,[[["); {after} cp_put("],null]]]");')
    else:
        lines.append(f"{returns} result = ({returns}){call};")
        lines.append(f'cp_put("[\\"ok\\","); {_c_put(returns, "result", size)} cp_put("]");')
    return " ".join(lines)
