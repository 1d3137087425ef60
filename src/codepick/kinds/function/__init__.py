"""Python functions, judged by what they return."""

from __future__ import annotations

import ast
from collections import Counter

from ...errors import InputError
from ...languages.python import whole_programs
from ...languages.python.functions.declarations import Prompt, infer_entry_point
from ...languages.python.functions.examples import examples
from ...languages.python.functions.extraction import Extractor
from ...languages.python.program import PythonKind, PythonProgram
from ...languages.python.source import Source
from ...lazy import lazy
from ...problem import CallTest, Problem, Test
from ...sandbox import Sandbox
from .invention import Signature, is_hinted
from .runner import FunctionRunner


class FunctionKind(PythonKind):
    name = "function"
    rules = ("unordered", "set")
    test_forms = (str, CallTest)

    @classmethod
    def entry_point(cls, problem: Problem) -> str:
        # "Solution().twoSum" is how some data sets write it.
        name = (problem.entry_point or infer_entry_point(problem)).strip().rpartition(".")[2]
        if not name.isidentifier():
            raise InputError(f"entry_point: {problem.entry_point!r} is not a Python name")
        return name

    @lazy
    def prompt(self) -> Prompt:
        return Prompt(self.task.prompt, self.task.entry_point)

    @lazy
    def _extractor(self) -> Extractor:
        return Extractor(
            self.prompt, self.task.entry_point, self.interpreter, repair=self.settings.repair
        )

    def extract(self, text: str) -> PythonProgram:
        return self.finish(*self._extractor.extract(text))

    def runner(self, sandbox: Sandbox) -> FunctionRunner:
        whole_programs.check_setup(sandbox, self)
        return FunctionRunner(self, sandbox)

    def prompt_examples(self) -> list[Test]:
        return list(examples(self.prompt.text, self.task.entry_point))

    def signature(self) -> Signature | None:
        """The prompt's, if it has type hints, or else the one that most candidates wrote."""
        if self.prompt.function and is_hinted(self.prompt.function):
            return self.prompt.function
        written: dict[str, Signature] = {}
        votes = Counter[str]()
        for sample in self.task.samples:
            source = Source.of(self.extract(sample.text).code)
            for node in ast.walk(source.tree) if source else ():
                if isinstance(node, Signature) and node.name == self.task.entry_point:
                    if is_hinted(node):
                        written[shape := ast.dump(node.args)] = node
                        votes[shape] += 1
        return written[max(sorted(votes), key=votes.__getitem__)] if votes else None
