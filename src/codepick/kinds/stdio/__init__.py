"""Python programs that read standard input and print their answer."""

from __future__ import annotations

import re

from ...languages.python import whole_programs
from ...languages.python.program import PythonKind, PythonProgram
from ...problem import StdioTest, Test
from ...sandbox import Sandbox
from .examples import examples
from .runner import StdioRunner

NONE_PRINTS = (
    'no candidate prints, and {"input", "output"} tests are for programs that do; '
    'for a function, give {"args", "expected"}'
)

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
        return self.finish(*whole_programs.extract(text, [_is_whole, _PRINTS, _READS, _DEFINES]))

    def runner(self, sandbox: Sandbox) -> StdioRunner:
        whole_programs.check_setup(sandbox, self)
        runner, texts = StdioRunner(self, sandbox), [sample.text for sample in self.task.samples]
        if any("def " in text for text in texts) and not any(map(_PRINTS, texts)):
            runner.warnings.append(NONE_PRINTS)
        return runner

    def prompt_examples(self) -> list[Test]:
        return [StdioTest(input=i, output=[o]) for i, o in examples(self.task.prompt)]
