"""Finds the task that a sample belongs to: by its id, its prompt or its place in the file."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...strings import unix_lines
from .rows import Id, Row

_NUMBERED = re.compile(r"(.+?)[-_#:/|. ]+(?:(?:sample|run|n)[-_]?)?(\d{1,9})", re.IGNORECASE)


class IndexedTask(NamedTuple):
    """As much of a task as is needed to match samples to it."""

    id: Id
    prompt: str
    aliases: list[Id]
    database: str


class TaskIndex:
    """The tasks in their files' order. None stands for one that could not be read."""

    def __init__(self, tasks: Iterable[IndexedTask | None], prefix: str) -> None:
        self.tasks = list(tasks)
        self._number = re.compile(rf"(?:{re.escape(prefix)}[/_ -]?)?(\d{{1,9}})", re.IGNORECASE)
        self._numbered = bool(prefix)
        self._by_name: dict[str, Id] = {}
        self._by_prompt: dict[str, list[Id]] = {}
        for task in filter(None, self.tasks):
            self.add_prompt(task.prompt, task.id)
            for name in (task.id, *task.aliases):
                self._by_name[str(name)] = task.id
                self._by_name.setdefault(self._plain(name), task.id)

    def _plain(self, name: Id) -> str:
        """`Mbpp/2`, `mbpp_2` and `0002` are all task 2 of MBPP."""
        # A data frame writes 2.0 for 2 once its column has a gap.
        text = str(name).removesuffix(".0")
        number = self._number.fullmatch(text) if self._numbered else None
        return str(int(number[1])) if number else text.replace("/", "_")

    def named(self, name: Id) -> Id | None:
        return self._by_name.get(str(name), self._by_name.get(self._plain(name)))

    def add_prompt(self, prompt: str, task: Id) -> None:
        if prompt:
            self._by_prompt.setdefault(unix_lines(prompt).strip(), []).append(task)

    def prompted(self, row: Row, field: str) -> list[Id]:
        tasks = self._by_prompt.get(unix_lines(row.text(field)).strip())
        if not tasks:
            raise row.fault(field, "no task has this text, so its samples are left out")
        return tasks


def split_number(name: Id) -> tuple[str, int] | None:
    """A batch needs an id for each request, so people add a number to the task's."""
    match = _NUMBERED.fullmatch(str(name))
    return (match[1], int(match[2])) if match else None
