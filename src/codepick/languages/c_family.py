"""C and C++, by GCC or whatever stands under its names."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import ClassVar

import tree_sitter
import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node

from ..sandbox.toolchains import Tools, installation
from .built.builder import Builder, Recipe, driver
from .built.language import BuiltLanguage, Steps
from .built.names import OWN, declared, renamed, type_words, uncalled, with_aliases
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

_EVERYTHING = "bits/stdc++.h"
_LEADS_WITH_EVERYTHING = re.compile(
    r"(?:\s++|//.*+|(?s:/\*.*?\*/)|# *include *<[\w./]+>)*+# *include *<bits/stdc\+\+\.h>"
).match
_USUAL_C = "assert ctype limits math stdbool stdint stdio stdlib string".split()
# Contest programs read a file in place of their input unless that macro is defined.
_AS_A_JUDGE = "-O2 -DONLINE_JUDGE"
_NAMES = ("identifier", "field_identifier", "qualified_identifier")
_CLASSES = ("class_specifier", "struct_specifier", "union_specifier")
_COMPARING = {f"operator{sign}" for sign in "== != < > <= >= <=> ! + - / % ^".split()}
_RESULT_SIZE = re.compile(r"(?i)(?:return|ret|out|res)\w*(?:size|len|length|count)").fullmatch


class _Family(BuiltLanguage):
    functions, stdio = BuiltFunctions, BuiltStdio
    imports = ("preproc_include", "using_declaration")
    missing_library = r"fatal error: ([\w./]+): No such file"
    name_clash = r"redeclar|redefin|conflicting|ambig|follows non-static|expected .* before"
    call_note = "cp_called = 1;"

    def examine(self, tools: Tools) -> None:
        """Asked to preprocess nothing, it tells its version, options, parts and headers."""
        [name] = self.needs
        asked = "-E", "-v", "-o", os.devnull, "-x", "c++" if name == "g++" else "c", os.devnull
        said = tools.ask(name, *asked)
        version = re.search(r"(?m)^.*\b(?:gcc|clang) version .*", said)
        options = re.findall(r"(?m)^COLLECT_GCC_OPTIONS=.*", said)
        tools.description = "\n".join([version[0].strip() if version else name, *options])
        for real in re.findall(r"(?m)^COLLECT_GCC=(/.*)", said):
            tools.readable += installation(real)
        tools.add_libraries(*map(os.path.normpath, re.findall(r"(?m)^ (/\S+)", said)))
        tools.trace_scripts()

    def members(self, node: Node) -> set[tuple[str, str]]:
        """A method that is defined outside its class, or an operator."""
        name = next(declared(node), "") if node.type == "function_definition" else ""
        if "::" in name:
            return {(re.split("[:<]", name)[0], name)}
        types = below(node.child_by_field_name("declarator") or node, "type_identifier")
        return {(text_of(each), name) for each in types} if re.match(r"operator\W", name) else set()

    def functions_in(self, source: ParsedSource) -> list[Function]:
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
                returns, constant = re.subn(r"\bconst(?:expr|eval)\b", "", returns)
                found.append(
                    Function(
                        text_of(name), node, body, parameters, returns.strip(), owner, constant > 0
                    )
                )
        return found

    def _with_steps(self, code: str, steps: Steps, call: str) -> str:
        """`assert.h` comes again, so that a program can neither switch it off nor replace it."""
        parts, cases = [code, f"void cp_call(cp_value *given) {{ {call * steps.takes_calls} }}"], []
        for number, text in enumerate(steps.tests):
            source = self.parse(text)
            includes = list(below(source.root, "preproc_include"))
            source = source.edited((node, "\n") for node in includes)
            source = self._with_main(source.redirected("(?:std::|::)?(?:exit|_Exit)", "cp_exit"))
            parts += [*map(_include, includes), "#undef NDEBUG", "#include <assert.h>"]
            test, main = self._apart(source, f"codepick_test_{number}_", steps)
            parts += ['#line 1 "test"', test]
            cases.append(f"if (number == {number}) return {main};")
        # Contest programs often define `int` as a macro, and `signed` is its other name.
        run = f"signed cp_test(signed number) {{ {' '.join(cases)} return 1; }}\n"
        return "\n".join([*parts, run])

    def _with_main(self, test: ParsedSource) -> ParsedSource:
        """One that takes nothing and returns 0 at its end, as only the real `main` does unasked."""
        functions = self.functions_in(test)
        if (main := self.find(test, "main")) and main.body:
            head = (main.node.start_byte, main.body.start_byte)
            given = zip(main.parameters, ("1", "cp_arguments", "cp_arguments + 1"), strict=False)
            arguments = "".join(
                f"{kind} {name} = ({kind})({value});"
                for (name, kind), value in given
                if name.isidentifier()
            )
            start, end = main.body.start_byte + 1, main.body.end_byte - 1
            returns = below(main.body, "return_statement", "lambda_expression")
            bare = [(node, "return 0;") for node in returns if not node.named_children]
            edits: list[Edit] = [(head, "int main() "), (start, arguments), (end, "return 0;")]
            return test.edited([*edits, *bare])
        last = max((f.node.end_byte for f in functions), default=0)
        nodes = test.root.named_children
        outer = [n for n in nodes if n.start_byte < last and not n.type.endswith("_statement")]
        body = test.without(outer).text
        if not any(node.type.endswith("_statement") and text_of(node) != ";" for node in nodes):
            free = (f for f in uncalled(test, functions) if not (f.parameters or f.owner))
            body += "".join(f"\n{f.name}();" for f in free if f.returns == "void")
        declarations = "".join(
            f"{text_of(node)}{';' * ('_specifier' in node.type)}\n" for node in outer
        )
        return test.like(f"{declarations}int main() {{\n{body}\n; return 0; }}")

    def _apart(self, test: ParsedSource, prefix: str, steps: Steps) -> tuple[str, str]:
        """The test with names that are its own alone, and the call of its `main`."""
        raise NotImplementedError

    def _runtime(self, builder: Builder, compiler: str) -> str:
        sources = {name: driver(name) for name in ("steps.c", "steps.h", "steps.hpp")}
        return builder.shared("steps-in-c", f"{compiler} -x c -w -O1 -c steps.c", sources)


def _include(node: Node) -> str:
    """A test's header of its own folder stands for the program, which is there already."""
    path = field(node, "path")
    is_beside = path.startswith('"') and "/" not in path
    return f"#if __has_include({path})\n#include {path}\n#endif" if is_beside else text_of(node)


def _parameters(source: ParsedSource, declarator: Node) -> Iterator[tuple[str, str]]:
    listed = declarator.child_by_field_name("parameters")
    for node in listed.named_children if listed else ():
        if inner := node.child_by_field_name("declarator"):
            name = inner if inner.type in _NAMES else next(below(inner, *_NAMES), inner)
            kind = source.slice(node.start_byte, name.start_byte) + source.slice(
                name.end_byte, inner.end_byte
            )
            yield text_of(name), re.sub(r"\[\w*\]", "*", kind).strip()


def _fewest_arguments(function: Function) -> int:
    listed = next(below(function.node, "parameter_list"), function.node)
    return len(function.parameters) - sum("optional" in node.type for node in listed.children)


def _methods(holder: Node) -> list[Node]:
    """The declarators of a class's own methods, without those of the classes within it."""
    found = below(holder, "function_declarator", "compound_statement", *_CLASSES)
    return [node for node in found if node.type == "function_declarator"]


def _is_iterator(holder: Node) -> bool:
    heads = "".join("".join(map(text_of, _methods(holder))).split())
    return "operator++(" in heads and "operator*()" in heads


def _converts(holder: Node) -> bool:
    """Whether it has a constructor that may take a single value unasked, or inherits some."""
    return any(below(holder, "using_declaration")) or any(
        field(head, "declarator") == field(holder, "name")
        and field(head, "parameters") != "()"
        and len(list(below(head, "parameter_declaration"))) < 2
        and not any(below(head.parent or head, "explicit_function_specifier"))
        for head in _methods(holder)
    )


def _is_external(node: Node) -> bool:
    """Whether it only says that something is defined elsewhere."""
    is_prototype = any(below(node, "function_declarator")) and not any(
        below(node, "init_declarator")
    )
    return node.type == "declaration" and (is_prototype or text_of(node).startswith("extern"))


def _newest(builder: Builder) -> str:
    trial = "echo $s > newest; g++ -x c++ -std=$s -E /dev/null && break"
    script = f"for s in gnu++2b gnu++2a; do {trial}; done"
    return Path(builder.shared("standard", script), "newest").read_text().strip()


def _libraries(text: str) -> str:
    return "-lm -pthread" + " -lcrypto" * ("<openssl/" in text)


class Cpp(_Family):
    name, title, suffixes = "cpp", "C++", (".cpp", ".cc", ".cxx", ".c++", ".hpp")
    needs: ClassVar = {"g++": "g++"}
    also_reads = ("c",)
    inside_notes, watches_constants = ("codepick::Inside cp_inside;", ""), True
    operator_note = "if (!__builtin_is_constant_evaluated()) codepick::require_inside();"
    grammar = tree_sitter.Language(tree_sitter_cpp.language())

    def completed(self, source: ParsedSource) -> ParsedSource:
        """One without includes is as LeetCode has it, where `std` is taken for granted too."""
        if _LEADS_WITH_EVERYTHING(source.text):
            return source
        is_bare = "#include" not in source.text and "using namespace std" not in source.text
        return source.like(
            f"#include <{_EVERYTHING}>\n{'using namespace std;' * is_bare}\n{source.text}"
        )

    def entries_in(self, source: ParsedSource, named: Collection[str]) -> list[Function]:
        found = super().entries_in(source, named)
        for node in below(source.root, "lambda_expression", "function_definition"):
            name = field(node.parent or node, "declarator")
            if node.type == "lambda_expression" and name.removeprefix(OWN) in named:
                found.append(Function(name, node, node.child_by_field_name("body"), [], "auto"))
        return found

    def operators_in(self, source: ParsedSource) -> Iterator[Operator]:
        """An iterator's are left out, since every loop over a range has to run them."""
        nodes = all_below(source.root, *_CLASSES, "enum_specifier")
        types = [(field(node, "name"), node) for node in nodes if field(node, "body")]
        own = with_aliases(source, {name for name, _ in types} - {""})
        iterators = {name for name, node in types if _is_iterator(node)}
        converting = with_aliases(source, {name for name, node in types if _converts(node)})
        for node in all_below(source.root, "function_definition"):
            head, body = node.child_by_field_name("declarator"), node.child_by_field_name("body")
            name = "".join(text_of(next(below(head or node, "operator_name"), None)).split())
            if head and body and name in _COMPARING:
                holder = [field(each, "name") for each in above(node, *_CLASSES)][:1]
                words = holder or re.findall(r"\w+", text_of(head))
                taken = [own & type_words(each) for each in below(head, "parameter_declaration")]
                operands = set[str]().union(*taken if all(taken) and name != "operator!" else ())
                if not iterators.intersection(words):
                    converts = bool(operands & converting)
                    yield Operator(name, node, body, own.intersection(words), operands, converts)

    def _apart(self, test: ParsedSource, prefix: str, steps: Steps) -> tuple[str, str]:
        """A prototype there would declare a function of its own.

        An operator that is declared there hides the program's from the test, while the library's
        are still found through their operands.
        """
        own = test.without(
            n for n in test.root.children if _is_external(n) and steps.entry in declared(n)
        )
        hiding = "".join(
            f"void {name}(codepick::Never{', codepick::Never' * (name != 'operator!')});"
            for name in steps.private_operators
        )
        apart = f"namespace {prefix} {{{hiding}\n{own.text}\n}}"
        return apart, f"codepick::guarded({prefix}::main)"

    def recipes(self, builder: Builder, code: str, steps: Steps | None) -> Iterator[Recipe]:
        header, more = f"#include <{_EVERYTHING}>\n" * bool(_LEADS_WITH_EVERYTHING(code)), ""
        if steps:
            runtime = self._runtime(builder, "g++")
            call = f"codepick::guarded([&] {{ {self._call(code, steps)} }});"
            code = self._with_steps(code, steps, call)
            header, more = f'#include "{runtime}/steps.hpp"\n', f"{runtime}/steps.o"
        for standard in ("gnu++17", _newest(builder)):
            flags = f"-w -pthread -std={standard} {'' if steps else _AS_A_JUDGE}"
            if header:
                script = f"g++ {flags} -x c++-header all.h"
                flags += f" -include {builder.shared('headers', script, {'all.h': header})}/all.h"
            build = f"g++ {flags} -pipe -s main.cpp {more} -o main {_libraries(code)}"
            yield Recipe({"main.cpp": code}, ["./main"], build, kept=["main"])

    def _call(self, code: str, steps: Steps) -> str:
        """The number of arguments chooses among overloads, and says which defaults are used."""
        owner = steps.function.owner if steps.function else ""
        name = f"{f'::{owner}' if owner else ''}::{steps.entry}"
        forms = [
            (function, [kind for _, kind in function.parameters[:count]])
            for function in self.functions_in(self.parse(code))
            if (function.name, function.owner) == (steps.entry, owner)
            for count in range(_fewest_arguments(function), len(function.parameters) + 1)
        ]
        if len(forms) < 2:
            return f"codepick::call(&{name}, given);"
        calls = {}
        for function, kinds in forms:
            in_class = any(above(function.node, "class_specifier", "struct_specifier"))
            target = f"::{owner}().{steps.entry}" if in_class else name
            taken = ", ".join(f"{kind} a{at}" for at, kind in enumerate(kinds))
            passed = ", ".join(f"std::forward<{kind}>(a{at})" for at, kind in enumerate(kinds))
            calls[len(kinds)] = (
                f"codepick::call(+[]({taken}) {{ return {target}({passed}); }}, given);"
            )
        chosen = "".join(f"if (given->size == {count}) return {calls[count]}" for count in calls)
        return f'{chosen} cp_fail("TypeError", "it takes another number of arguments");'


class C(_Family):
    name, title, suffixes = "c", "C", (".c",)
    needs: ClassVar = {"gcc": "gcc"}
    grammar = tree_sitter.Language(tree_sitter_c.language())

    def completed(self, source: ParsedSource) -> ParsedSource:
        lacking = (name for name in _USUAL_C if f"<{name}.h>" not in source.text)
        if re.search(r"typedef[^;]*\bbool\b|#define +bool", source.text):
            lacking = (name for name in list(lacking) if name != "stdbool")
        return source.like("".join(f"#include <{name}.h>\n" for name in lacking) + source.text)

    def argument_types(self, function: Function) -> list[tuple[str, str]]:
        roles = _roles(function)
        return [each for each, role in zip(function.parameters, roles, strict=True) if not role]

    def _apart(self, test: ParsedSource, prefix: str, steps: Steps) -> tuple[str, str]:
        nodes = (node for node in test.root.named_children if not _is_external(node))
        own = {name for node in nodes for name in declared(node)}
        return renamed(test, own, prefix).text, f"{prefix}main()"

    def recipes(self, builder: Builder, code: str, steps: Steps | None) -> Iterator[Recipe]:
        more = _AS_A_JUDGE
        if steps:
            runtime = self._runtime(builder, "gcc")
            code = self._with_steps(code, steps, _c_call(steps))
            # As a whole program its functions are private, so the driver still gets the library's.
            more = f"-fwhole-program -fno-builtin -include {runtime}/steps.h {runtime}/steps.o"
        for standard in ("gnu17", "gnu2x"):
            build = f"gcc -w -std={standard} -pipe -s main.c {more} -o main {_libraries(code)}"
            yield Recipe({"main.c": code}, ["./main"], build, kept=["main"])


def _plain(kind: str) -> str:
    return re.sub(r"\b(?:const|restrict)\b|\s+(?=\*)", "", kind).strip()


def _roles(function: Function) -> list[str]:
    """C passes an array's `length` after it, and gives its result's `size` through a pointer."""
    roles, before = [], ""
    for name, written in function.parameters:
        kind = _plain(written)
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
