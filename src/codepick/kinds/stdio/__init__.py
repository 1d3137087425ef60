"""Python programs that read standard input and print their answer."""

from __future__ import annotations

import re

from ...problem import StdioTest, Test
from ...sandbox import Sandbox
from ..python import whole
from ..python.program import PythonKind, PythonProgram
from .examples import examples
from .runner import StdioRunner

_READS = re.compile(r"\binput\(|\bstdin\b|\bopen\(0|\bos\.read\(|\bfileinput\b").search
_PRINTS = re.compile(r"\bprint\(|\bstdout\b").search
_DEFINES = re.compile(r"^(?:def|import|from|class) ", re.MULTILINE).search


def _is_whole(code: str) -> bool:
    return bool(_READS(code) and _PRINTS(code))


class StdioKind(PythonKind):
    name = "stdio"
    nothing = "''"
    rules = ("exact", "ignore-case")
    test_forms = (StdioTest,)

    def extract(self, text: str) -> PythonProgram:
        return self.finish(*whole.extract(text, [_is_whole, _PRINTS, _READS, _DEFINES]))

    def runner(self, sandbox: Sandbox) -> StdioRunner:
        whole.check_setup(sandbox, self)
        return StdioRunner(self, sandbox)

    def prompt_examples(self) -> list[Test]:
        return [StdioTest(input=i, output=[o]) for i, o in examples(self.task.prompt)]
