"""A Python program, with what the sandbox needs to know before it runs."""

import ast
import re
import sys
from collections.abc import Container, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from types import CodeType
from typing import NamedTuple

from ...errors import InputError
from ...hashing import digest
from ...lazy import lazy
from ...sandbox import GARBLED, ChildReply, Failed, Process, Returned, Sandbox, Service, parse_reply
from ...sandbox.attempts import attempt
from ...sandbox.interpreter import Interpreter
from ..base import Programs
from ..cases import Flaws, Program, Result
from . import endless_loops, syntax
from .coverage import Instrumented, marked
from .functions.prompt import find_function
from .mutation import mutant
from .reading import uses_setup
from .source import TYPING_IMPORTS, USUAL_IMPORTS, Source

IMPORT_SECONDS = 30.0
"""CPU time for a program's or a test's imports, which is not charged to its tests."""
_SERVICE = Service(
    "languages.python.guest.program_service",
    parse_reply,
    ("math", "collections", "itertools", "heapq", "bisect"),
)
_PRELOADED = frozenset({*_SERVICE.preload, "functools", "operator", "re", "sys", "typing"})
# Contest programs import these as a habit, and that takes longer than most of their runs.
_HABITUAL = ("copy", "datetime", "decimal", "fractions", "json", "random", "statistics", "string")
UNCLEAR_ANSWER = "UnclearAnswer"
# Taken for its truth, an answer such as `(False, "why")` would pass every program.
_PLAIN_ANSWER = f"""
def __checker__(*given, check=check):
    answer = check(*given)
    if type(answer).__name__ in ("bool", "bool_", "int", "float") and answer in (0, 1):
        return bool(answer)
    raise type("{UNCLEAR_ANSWER}", (Exception,), {{}})(
        "it must return True or False, and not a " + type(answer).__name__
    )
"""
_MOST_SETUPS_KEPT = 100
_sound_setups: set[str] = set()
_IMPORT = re.compile(r"^(?:from|import) +(\w[\w.]*)", re.MULTILINE)


def service_for(usual: Service[ChildReply], imports: Sequence[str]) -> Service[ChildReply]:
    """A worker with more modules forks more slowly, so serves only those that need several."""
    if len(set(_HABITUAL).intersection(imports)) < 3:
        return usual
    return replace(usual, preload=(*usual.preload, *_HABITUAL, *sorted(_PRELOADED)))


@dataclass(frozen=True)
class PythonProgram(Program):
    imports: tuple[str, ...] = ()
    self_contained: bool = True
    names: frozenset[str] = frozenset()
    """What it defines at the top level."""
    used: frozenset[str] = frozenset()
    bound: tuple[str, ...] = ()
    """The names that it binds in any scope."""
    absent: tuple[str, int] | None = None
    """The first package that it always imports and that seems not to be installed, and the line."""
    portable: bool = False
    """Whether the program is for another version of Python, and so is sent as text."""
    linted: Flaws | None = None

    @property
    def flaws(self) -> Flaws:
        return self.linted or Flaws(broken=not self.portable)

    def is_empty(self, function: str | None) -> bool:
        """As in Coder-Reviewer's paper, code that does not parse counts too."""
        if (source := Source.of(self.code)) is None:
            return True
        return all(
            syntax.is_docstring(statement)
            or isinstance(statement, ast.Pass | ast.Import | ast.ImportFrom)
            or (isinstance(statement, ast.Return) and statement.value is None)
            for statement in (find_function(source, function or "") or source.tree).body
        )

    def syntax_error(self) -> Result | None:
        if not isinstance(found := self.compiled(), Failed):
            return None
        return Result("error", error=found.error, message=found.message, line=found.line)

    def uses_setup(self, setup: str) -> bool:
        return uses_setup(self.code, setup)

    def watched(self) -> Program | None:
        code = endless_loops.watched(self.code)
        return replace(self, code=code, key=digest("watched", self.key)) if code else None

    def mutant(self, rng: Random, *, subtle: bool) -> str | None:
        return mutant(self.code, rng, subtle=subtle)

    def compiled(self) -> CodeType | bytes | Failed:
        """What the sandbox is sent. If it does not compile, why not."""
        return self.code.encode(errors="replace") if self.portable else syntax.bytecode(self.code)

    @lazy
    def imports_only_standard(self) -> bool:
        return sys.stdlib_module_names.issuperset(name.partition(".")[0] for name in self.imports)

    @property
    def may_start_threads(self) -> bool:
        """Some packages start one as they are imported."""
        return not (self.self_contained and self.imports_only_standard)


class PythonPrograms(Programs):
    """What functions, scripts and programs that print all share."""

    @lazy
    def interpreter(self) -> Interpreter:
        return self.sandbox.interpreter()

    @lazy
    def usual_imports(self) -> dict[str, str]:
        """For each name that code may use without importing it, the import that it means."""
        shown = (f for f in self.context if self.interpreter.can_import(f.module.partition(".")[0]))
        own = {name: f"from {file.module} import {name}" for file in shown for name in file.names}
        own.pop(self.task.entry_point, None)
        return USUAL_IMPORTS | own if own else USUAL_IMPORTS

    @lazy
    def setup(self) -> Source:
        return _setup(self.task.setup).source

    def finish(self, source: Source | None, fallback: str) -> PythonProgram:
        """Add the missing imports. Text that does not parse stays as it is, to fail as it is."""
        setup = self.setup.survey
        if source is None:
            key = digest("unparsed", fallback)
            if self.interpreter.runs_our_bytecode:
                return PythonProgram(fallback, key, parses=False)
            # Another Python may have syntax that this one lacks.
            imports = sorted({*_IMPORT.findall(fallback), *setup.imports})
            return PythonProgram(
                fallback, key, False, tuple(imports), self_contained=False, portable=True
            )
        known = self.usual_imports if self.settings.repair else TYPING_IMPORTS
        if not ("*" in setup.bound and "typing" in setup.imports):
            source = source.with_imports(known, setup.bound)
        found = source.survey
        return PythonProgram(
            source.text,
            found.key,
            imports=tuple(sorted({*imports_of(source), *_setup(self.task.setup).imports})),
            self_contained=found.self_contained and setup.self_contained,
            names=frozenset(source.names),
            used=found.used,
            bound=tuple(sorted(found.bound)),
            absent=first_absent(source, self.interpreter),
            portable=not self.interpreter.runs_our_bytecode,
            linted=lint(source, self.task.entry_point, setup.bound),
        )

    def with_coverage(self, program: Program) -> Instrumented | None:
        return marked(
            program.code, self.task.entry_point, lambda code: self.finish(Source.of(code), code)
        )

    def check_setup(self) -> None:
        setup, project = self.task.setup, self.interpreter.project
        if setup and (setup not in _sound_setups or project):
            nothing = self.finish(Source.of("_ = 0"), "")
            if isinstance(found := self.run_whole(nothing, IMPORT_SECONDS, variable="_"), Failed):
                raise InputError(f"setup: it fails with {found.cause}")
            if len(_sound_setups) < _MOST_SETUPS_KEPT and not project:
                _sound_setups.add(setup)

    def run_whole(
        self, program: Program, limit: float, *, variable: str = "", streams: Sequence[int] = ()
    ) -> ChildReply:
        """Runs the program once, as `__main__`, in a process that no other run has used.

        The reply holds the value of `variable`, if given.
        """
        assert isinstance(program, PythonProgram)
        if isinstance(code := program.compiled(), Failed):
            return code
        imports = () if program.absent else program.imports
        # A project's modules may do anything as they load. A repeat must tell a program's own
        # SIGKILL from another's, which only the first process of a tree can.
        in_place = program.self_contained or self.interpreter.project or attempt.is_repeat
        start = _Start(
            self.task.setup,
            tuple(name for name in imports if name not in _PRELOADED and name[:4] != "sys."),
            variable,
            program.self_contained,
            program.may_start_threads,
            program.portable,
            self.settings.memory,
            forks=not in_place,
        )
        pool = self.sandbox.reuse_pool("whole programs", _Launcher)
        with pool.borrow(lambda launcher: launcher.start == start) as launcher:
            replies, ending = launcher.run(
                self.sandbox, start, (limit, code, program.bound), limit, streams
            )
        if ending and ending.exit_code == 0 and not variable:
            return Returned.of("null")  # it left through os._exit, as fast contest programs do
        return ending or next(iter(replies), GARBLED)


class _Setup(NamedTuple):
    source: Source
    imports: tuple[str, ...]
    parts: tuple[str, str]
    """The imports that it begins with, and the rest."""
    compiled: tuple[CodeType | str, ...]


@lru_cache(maxsize=16)
def _setup(text: str) -> _Setup:
    """The rows of a data set share one."""
    source = trusted_source(text, "setup")
    rest = [s for s in source.tree.body if not isinstance(s, ast.Import | ast.ImportFrom)]
    cut = syntax.line_span(rest[0]).start if rest else len(source.lines)
    if "__future__" in source.survey.imports or (rest and rest[0].col_offset):
        cut = 0
    parts = "\n".join(source.lines[:cut]), "\n" * cut + "\n".join(source.lines[cut:])
    codes = (syntax.bytecode(part, "<setup>") for part in parts)
    compiled = [p if isinstance(c, Failed) else c for p, c in zip(parts, codes, strict=True)]
    return _Setup(source, imports_of(source), parts, tuple(compiled))


class _Start(NamedTuple):
    """All that is done in a whole program's process before it is given the program."""

    setup: str
    imports: tuple[str, ...]
    variable: str
    self_contained: bool
    threads: bool
    portable: bool
    memory: int
    forks: bool


class _Launcher:
    """Starts whole programs. Where it can, it keeps a process from which to fork the next."""

    usable = True

    def __init__(self) -> None:
        self._process: Process[ChildReply] | None = None
        self.start: _Start | None = None

    def run(
        self, sandbox: Sandbox, start: _Start, request: object, limit: float, streams: Sequence[int]
    ) -> tuple[list[ChildReply], Failed | None]:
        try:
            if start != self.start and (ending := self._begin(sandbox, start)):
                return [], ending
            assert self._process is not None
            return self._process.run(request, limit, streams, in_fork=bool(self.start))
        finally:
            if not (self.start and self._process and self._process.usable):
                self.close()

    def _begin(self, sandbox: Sandbox, start: _Start) -> Failed | None:
        self.close()
        setup, imports = _setup(start.setup), list(start.imports)
        spec = start._asdict() | {
            "imports": imports,
            "import_seconds": IMPORT_SECONDS,
            "prepare": bool(imports) or not start.self_contained,
        }
        spec["setup_imports"], spec["setup"] = setup.parts if start.portable else setup.compiled
        self._process = sandbox.start(
            service_for(_SERVICE, imports),
            imports=imports,
            threads=start.threads,
            processes=not start.self_contained,
        )
        if not spec["prepare"]:
            self._process.tell(spec)
            return None
        it_forks, ending = self._process.ask(spec, IMPORT_SECONDS)
        self.start = start if start.forks and it_forks and not ending else None
        return ending

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = self.start = None


def imports_of(source: Source) -> tuple[str, ...]:
    """Its modules, and what it takes from those that have state, which may be modules too."""
    modules = source.survey.imports
    if syntax.STATELESS_MODULES.issuperset(modules):
        return modules
    members = (
        f"{node.module}.{alias.name}"
        for node in ast.walk(source.tree)
        if isinstance(node, ast.ImportFrom) and node.module and not node.level
        if node.module not in syntax.STATELESS_MODULES
        for alias in node.names
        if alias.name != "*"
    )
    return (*modules, *members)


def first_absent(
    source: Source, interpreter: Interpreter, provided: Container[str] = ()
) -> tuple[str, int] | None:
    if syntax.STATELESS_MODULES.issuperset(source.survey.imports):
        return None
    for statement in source.tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for name in syntax.survey(statement).imports:
                package = name.partition(".")[0]
                if package and package not in provided and not interpreter.can_import(package):
                    return package, statement.lineno
    return None


def checker_source(text: str) -> Source:
    source = trusted_source(text, "compare.checker")
    takes = {s.name: s.args for s in source.tree.body if isinstance(s, ast.FunctionDef)}.get(
        "check"
    )
    if "check" not in source.names or (takes and len(takes.args) != 3 and not takes.vararg):
        raise InputError("compare.checker: it must define check(input, expected, actual)")
    return trusted_source(f"{text}\n{_PLAIN_ANSWER}", "compare.checker")


def trusted_source(text: str, field: str) -> Source:
    """Source that the problem gives, whose faults are therefore the problem's."""
    tree = syntax.try_parse(text)
    if isinstance(tree, SyntaxError):
        raise InputError(f"{field}: not valid Python, at line {tree.lineno or 1}: {tree.msg}")
    return Source(text, tree)


def lint(source: Source, entry: str, provided: Set[str]) -> Flaws:
    """What is visibly wrong with it. `provided` are the names that the problem's `setup` binds."""
    whole, body = source.survey, source.tree.body
    broken, ignores_argument = not body, False
    own = [s for s in body if not isinstance(s, ast.Import | ast.ImportFrom)]
    for statement in own:
        if isinstance(statement, syntax.Function) and statement.name == entry:
            used, spec = (whole if len(own) == 1 else syntax.survey(statement)).used, statement.args
            names = {a.arg for a in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)}
            ignores_argument = any(not name.startswith("_") for name in names - used)
            broken = syntax.is_stub(statement) or bool(names and names.isdisjoint(used))
    starred = "*" in whole.bound or "*" in provided
    undefined = not starred and whole.undefined - provided - {"__file__"}
    return Flaws(broken or bool(undefined), ignores_argument)
