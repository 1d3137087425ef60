"""One task's programs, where each candidate may be in a language of its own."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...errors import InputError
from ...languages import language_named
from ...languages.base import StdioPrograms
from ...languages.cases import Program
from ...problem import Task, Test
from ...sandbox import Failed


def programs_for(task: Task, *arguments: Any) -> StdioPrograms:
    if (stdio := language_named(task.language).stdio) is None:
        raise InputError(f"the kind stdio takes no programs in {task.language}")
    return stdio(task, *arguments)


class MixedPrograms(StdioPrograms):
    def __init__(self, task: Task, *arguments: Any) -> None:
        super().__init__(task, *arguments)
        self._usual = programs_for(task, *arguments)
        self._by_language = {task.language: self._usual}
        self._language_of = {sample.text: sample.language for sample in task.samples}
        for name in {sample.language for sample in task.samples} - {task.language, ""}:
            with suppress(InputError):  # a fence may name anything, and is then no program
                self._by_language[name] = programs_for(replace(task, language=name), *arguments)

    @staticmethod
    def are_meant(task: Task) -> bool:
        return True

    def _of(self, language: str) -> StdioPrograms:
        return self._by_language.get(language, self._usual)

    @property
    def identity(self) -> object:
        return [self._by_language[name].identity for name in sorted(self._by_language)]

    def check_setup(self) -> None:
        for programs in self._by_language.values():
            programs.check_setup()

    def extract(self, reply: str) -> Program:
        programs = self._of(self._language_of.get(reply, ""))
        return replace(programs.extract(reply), language=programs.task.language)

    def run(self, program: Program, limit: float, streams: Sequence[int]) -> Failed | None:
        return self._of(program.language).run(program, limit, streams)

    def least_limit(self, program: Program) -> float:
        return self._of(program.language).least_limit(program)

    def tests_in(self, reply: str, most: int, *, chat: bool) -> list[Test]:
        return self._usual.tests_in(reply, most, chat=chat)
