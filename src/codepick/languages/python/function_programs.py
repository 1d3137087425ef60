"""Python functions, as the kind `function` asks for them."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from random import Random
from typing import Any

from ...errors import InputError
from ...lazy import lazy
from ...problem import Task, Test
from ...sandbox import ChildReply
from ..base import Functions, Stub
from ..cases import Program, Result
from .functions.entry_point import infer_entry_point, stated_name
from .functions.examples import examples
from .functions.extraction import Extractor
from .functions.generated_tests import asserts_in, inputs_in
from .functions.hints import from_hints, is_hinted
from .functions.prompt import Prompt, PythonStub, find_function, signature_of
from .guest.test_runner import BOUND_METHOD
from .program import PythonProgram, PythonPrograms
from .source import Source
from .syntax import Function
from .testing.source_tests import PythonHarness


class PythonFunctions(PythonPrograms, Functions):
    @staticmethod
    def entry_point(task: Task, tests: Sequence[str]) -> str:
        replies = (sample.text for sample in task.samples)
        given = task.entry_point or infer_entry_point(task.prompt, replies, tests, task.setup)
        # "Solution().twoSum" is how some data sets write it.
        if not (name := given.strip().rpartition(".")[2]).isidentifier():
            raise InputError(f"entry_point: {given!r} is not a Python name")
        return name

    stated_name = staticmethod(stated_name)

    @staticmethod
    def is_declared(name: str, text: str) -> bool:
        return bool(re.search(rf"(?:def|class) {re.escape(name.rpartition('.')[2])}\b", text))

    @lazy
    def _prompt(self) -> Prompt:
        return Prompt(self.task.prompt, self.task.entry_point)

    @lazy
    def _extractor(self) -> Extractor:
        entry, repair = self.task.entry_point, self.settings.repair
        return Extractor(self._prompt, entry, self.interpreter, repair=repair)

    def extract(self, reply: str) -> PythonProgram:
        return self.finish(*self._extractor.extract(reply))

    def harness(self, observe: Callable[[ChildReply], Result]) -> PythonHarness:
        return PythonHarness(self, self._prompt, observe)

    def examples(self) -> list[str]:
        return examples(self._prompt.text, self.task.entry_point)

    def returns_value(self) -> bool | None:
        return self._prompt.returns_value()

    def random_calls(self) -> Callable[[Random], Any] | None:
        """Makes calls from the prompt's type hints, or else from those of most candidates."""
        if self._prompt.function and is_hinted(self._prompt.function):
            return partial(from_hints, self._prompt.function)
        written: dict[str, Function] = {}
        votes = Counter[str]()
        for sample in self.task.samples:
            source = Source.of(self.extract(sample.text).code)
            for node in ast.walk(source.tree) if source else ():
                if isinstance(node, Function) and node.name == self.task.entry_point:
                    if is_hinted(node):
                        written[shape := ast.dump(node.args)] = node
                        votes[shape] += 1
        usual = max(sorted(votes), key=votes.__getitem__, default=None)
        return partial(from_hints, written[usual]) if usual else None

    def stub(self) -> Stub | None:
        return PythonStub.of(self._prompt)

    def signature(self, code: str | None) -> str:
        if code is None:
            return f"def {self.task.entry_point}(...):"
        function = (source := Source.of(code)) and find_function(source, self.task.entry_point)
        return signature_of(function) if function else ""

    def is_defined_by(self, program: Program) -> bool:
        names = program.names if isinstance(program, PythonProgram) else ()
        return self.task.entry_point in names or BOUND_METHOD in names

    def renamed(self, reply: str) -> str:
        name = self.task.entry_point
        with contextlib.suppress(InputError):
            if not self.is_declared(name, reply):
                own = infer_entry_point("", [reply], [])
                return re.sub(rf"(?<![\w.'\"]){own}\b(?!['\"])", name, reply)
        return reply

    def tests_in(self, reply: str, most: int, *, chat: bool) -> list[Test]:
        return list(asserts_in(reply, self.task.entry_point, most, chat=chat))

    def calls_in(self, replies: Iterable[str]) -> list[str]:
        return inputs_in(replies, self.task.entry_point)
