"""What a format of tasks must supply, and the parts of a problem that several formats share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from ...settings import Count, PositiveCount, Validated
from ..output import path_from
from .files import Columns, InputFile
from .rows import Id, Report, Row
from .task_index import TaskIndex

Fields = dict[str, Any]
"""A problem, as it is written to the pool."""

SampleReader = Callable[
    [Sequence[InputFile], Sequence[InputFile], TaskIndex, Report], dict[Id, Fields]
]
"""From the files of samples and those of tasks, the fields to add to each task's problem."""

ID_FIELDS = ("task_id", "question_id", "problem_id", "custom_id", "id")
PROMPT_FIELDS = ("prompt", "question", "instruction", "problem")
ALIASES = "task_aliases"
"""A field that `Format.gather` may add: the other ids by which samples know the task."""


class Choices(Validated):
    """What the user asked for. docs/reference/convert.md describes each."""

    pool_folder: Path | None = None
    """None for a pool on standard output, whose place is unknown."""
    all_tasks: bool = False
    base_only: bool = False
    challenge: bool = False
    shown: Count = 0
    databases: Path | None = None
    repositories: Path | None = None
    per_task: PositiveCount = 1
    ordered: bool = False
    expose_inputs: bool = False
    kind: str | None = None
    columns: Columns = Field(default_factory=dict)

    def from_pool(self, path: Path) -> str:
        return path_from(self.pool_folder, path)


def _as_they_are(rows: Iterable[Row], report: Report) -> Iterable[Row]:
    return rows


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    other_names: Sequence[str] = ()
    marks: Sequence[Sequence[str]]
    """A row is one of its tasks if it has all the fields of any of these."""
    build: Callable[[Row, Choices, Path], Fields]
    """The problem for a row, less its id and samples. The path is the folder of the row's file."""
    id_fields: Sequence[str] = ID_FIELDS
    prefix: str = ""
    """Where tasks are numbered, the name before the number, as in `Spider/7`."""
    flags: Sequence[str] = ()
    """The choices that apply to this format and not to all."""
    gather: Callable[[Iterable[Row], Report], Iterable[Row]] = _as_they_are
    """Makes one row of the rows that describe the same task."""
    gathers_samples: bool = False
    """Whether `gather` and `build` keep the samples that stand in a file of tasks."""
    read_samples: SampleReader | None = None
    """For samples in none of the usual shapes."""
    holds_samples: Callable[[Row], bool] = lambda row: False
    """Whether a row is of that shape."""
    unread: Callable[[Row], Iterable[str]] = lambda row: ()
    """The user's own columns in a row, which go to `meta`."""
    generic: bool = False
    """Whether other formats' files have its marks too, so that those formats come first."""

    def recognises(self, row: Row) -> bool:
        return any(row.has(*fields) for fields in self.marks)

    def claims(self, files: Sequence[InputFile]) -> bool:
        """Whether the files are in this format together, whatever each looks like alone."""
        return False

    def task_files(self, files: Sequence[InputFile]) -> list[InputFile]:
        return [file for file in files if self.recognises(file.first)]


def filled(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def with_starter_code(statement: str, starter: str) -> str:
    return f"{statement.rstrip()}\n\n```python\n{starter.strip()}\n```\n" if starter else statement
