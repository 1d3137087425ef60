"""codepick's side of the process that holds one function candidate."""

from __future__ import annotations

from collections.abc import Sequence
from types import CodeType
from typing import Any

from ....lazy import lazy
from ....sandbox import Process, Sandbox, Service
from ....sandbox.replies import did_not_load, is_timeout, reply_for
from ...values import modules_in
from ..program import IMPORT_SECONDS, PythonProgram
from .testcode import SEEDED_MODULES, TestCode

_SERVICE = Service(
    "function", ("typing", "math", "re", "string", "collections", "itertools", "heapq", "bisect")
)
_PRELOADED = frozenset({*_SERVICE.preload, "functools", "operator", "json"})


class Host:
    """Starts the process when it is first needed, and again whenever it is spent or dead."""

    def __init__(
        self, sandbox: Sandbox, program: PythonProgram, entry: str, setup: str, shared: list[str]
    ) -> None:
        self._sandbox, self._program = sandbox, program
        self._spec: dict[str, Any] = {
            "entry": entry,
            "setup": setup,
            "shared": shared,
            "absent": program.absent,
        }
        self._process: Process | None = None
        self._unloadable = ""
        self._imports, self._plain = program.imports, program.plain
        self._steps: list[list[Any]] = []

    @lazy
    def _code(self) -> CodeType | bytes | str:
        return self._program.compiled()

    def _start(self, imports: Sequence[str], *, plain: bool, once: bool = False) -> str | None:
        """None when it is ready, or else the reply that says how it died."""
        self.close()
        if isinstance(self._code, str):
            return self._code
        threads = self._program.may_start_threads or plain != self._program.plain
        if self._program.absent:
            imports = []  # loading will fail, so no slow import is worth waiting for
        process = self._process = self._sandbox.start(_SERVICE, imports=imports, threads=threads)
        spec = self._spec | {
            "code": self._code,
            "imports": [name for name in imports if name not in _PRELOADED],
            "watched": None if once else imports,
            "import_seconds": IMPORT_SECONDS,
            "plain": plain,
            "seeded": not plain or not SEEDED_MODULES.isdisjoint(imports),
        }
        if plain and not spec["imports"]:
            process.tell(spec)
            return None
        ending = process.ask(spec, IMPORT_SECONDS)[1]
        return reply_for(ending) if ending else None

    def _ask(self, verb: str, limit: float, payload: Any, tests: int = 1) -> list[str]:
        """At least one reply. If the process died, the last says how."""
        if self._unloadable:
            return [self._unloadable] * tests
        if not (self._process and self._process.usable):
            if verb == "next":
                return [reply_for(None)]
            if failure := self._start(self._imports, plain=self._plain):
                return [failure] * (1 if is_timeout(failure) else tests)
        assert self._process is not None
        request = (verb, limit, payload)
        lines, ending = self._process.ask(request, limit, tests=tests, resume=verb == "next")
        replies = [line.decode(errors="replace") for line in lines]
        if (
            replies
            and verb == "calls"
            and payload[0][1] == self._spec["entry"]
            and did_not_load(replies[0])
        ):
            self._unloadable = replies[0]
        # A spool that earlier replies helped to fill is no fault of the next one.
        crowded_out = replies and ending and ending.status == "memory"
        if len(replies) < tests and (ending or not replies) and not crowded_out:
            replies.append(reply_for(ending))
            self.close()
        return replies

    def calls(self, steps: list[list[Any]], limit: float) -> list[str]:
        """Replies to the first of these steps, each on a freshly loaded program."""
        self._prepare_for("".join([step[2] for step in steps]))
        return self._ask("calls", limit, steps, len(steps))

    def step(self, step: list[Any], limit: float, *, first: bool) -> str:
        if first:
            self._steps.clear()
        self._steps.append(step)
        if self._prepare_for(step[2]):
            for at, earlier in enumerate(self._steps[:-1]):
                self._ask("next" if at else "first", limit, earlier)
        return self._ask("first" if first else "next", limit, step)[0]

    def _prepare_for(self, arguments: str) -> bool:
        """Whether it must start anew, to import what these arguments need outside the limit."""
        lacking = modules_in(arguments).difference(self._imports)
        if "pandas" in self._imports:
            lacking -= {"numpy"}
        if lacking:
            self._imports, self._plain = (*self._imports, *sorted(lacking)), False
            self.close()
        return bool(lacking)

    def end_test(self, limit: float) -> None:
        if self._process and self._process.usable and not self._plain:
            self._process.ask(("end", limit, None), IMPORT_SECONDS)

    def run_beside(self, test: TestCode, helpers: str, limit: float) -> str:
        imports = sorted({*self._program.imports, *test.imports})
        return (
            self._start(imports, plain=False, once=True)
            or self._ask("beside", limit, test.request() | {"helpers": helpers})[0]
        )

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None
