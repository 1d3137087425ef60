"""Whole Python programs, which the kinds `stdio` and `script` both extract and run."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence

from ...errors import InputError
from ...kinds.base import Result
from ...sandbox import Sandbox, Service
from ...sandbox import replies as outcomes
from ...sandbox.replies import reply_for
from ..markdown import after_reasoning, answers, blocks, readable
from . import syntax
from .program import IMPORT_SECONDS, PythonKind, PythonProgram
from .source import LANGUAGES, Source, looks_like_code, salvage

_SERVICE = Service("program", ("math", "collections", "itertools", "heapq", "bisect"))
_PRELOADED = frozenset({*_SERVICE.preload, "functools", "operator", "re", "typing"})
_MOST_SETUPS_KEPT = 100
_sound_setups: set[str] = set()


def extract(reply: str, signs: Sequence[Callable[[str], object]]) -> tuple[Source | None, str]:
    """The last block that shows the best of the `signs` of being the program, and its text."""
    reply = readable(reply)
    if source := Source.of(reply):
        return source, reply
    reply = after_reasoning(reply)
    found = blocks(reply, LANGUAGES)
    texts = [textwrap.dedent(block.code) for block in answers(found)] or [textwrap.dedent(reply)]
    chosen = next(filter(None, ([t for t in texts if sign(t)] for sign in signs)), texts)[-1]
    source = Source.of(chosen) or _between_prose(chosen)
    others = [other for block in found if (other := Source.of(textwrap.dedent(block.code)))]
    return source and _with_driver(source, others).completed_from(others), chosen


def _with_driver(source: Source, others: list[Source]) -> Source:
    """Definitions in one block may be called from the next."""
    if all(isinstance(statement, syntax.DECLARATIONS) for statement in source.tree.body):
        for other in reversed(others):
            if other.survey.undefined & source.names and not other.names & source.names:
                return Source.of(f"{source.text}\n\n{other.text}") or source
    return source


def _between_prose(text: str) -> Source | None:
    """Only sentences may go. A broken statement is part of the program, and must fail it."""
    source = salvage(text, looks_like_code)
    return source if source and source.tree.body else None


def check_setup(sandbox: Sandbox, kind: PythonKind) -> None:
    """A `setup` that fails is the problem's fault, and must not be blamed on each candidate."""
    setup = kind.task.setup
    if setup and (setup not in _sound_setups or kind.interpreter.project):
        nothing = kind.finish(Source.of("_ = 0"), "")
        fields = outcomes.read(run_whole(sandbox, nothing, setup, IMPORT_SECONDS, variable="_"))
        if isinstance(fields, Result):
            raise InputError(f"setup: it fails with {outcomes.cause(fields)}")
        if len(_sound_setups) < _MOST_SETUPS_KEPT and not kind.interpreter.project:
            _sound_setups.add(setup)


def run_whole(
    sandbox: Sandbox,
    program: PythonProgram,
    setup: str,
    limit: float,
    *,
    variable: str = "",
    streams: Sequence[int] = (),
) -> str:
    """The child's reply: the variable's value, if one is named."""
    code = program.compiled()
    if isinstance(code, str):
        return code
    imports = [] if program.absent else [n for n in program.imports if n not in _PRELOADED]
    spec = {
        "code": code,
        "setup": setup,
        "variable": variable,
        "plain": program.plain,
        "prepare": bool(imports) or not program.plain,
        "imports": imports,
        "import_seconds": IMPORT_SECONDS,
    }
    threads = program.may_start_threads
    with sandbox.start(_SERVICE, imports=imports, threads=threads, streams=streams) as process:
        if not spec["prepare"]:
            process.tell(spec)
        elif ending := process.ask(spec, IMPORT_SECONDS)[1]:
            return reply_for(ending)
        lines, ending = process.ask(limit, limit)
    if ending and ending.exit_code == 0 and not variable:
        return '["ok",null]'  # it left through os._exit, as fast contest programs do
    return lines[0].decode(errors="replace") if lines and not ending else reply_for(ending)
