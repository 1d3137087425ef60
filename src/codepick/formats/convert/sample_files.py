"""Sorts the rows of sample files among the tasks. A sample that fits none is reported."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

from ...errors import InputError
from . import openai_batch
from .candidates import ANSWER_FIELDS, Sample, has_samples, samples_in
from .files import QUERY_LINE, InputFile
from .rows import Id, Report, Row, reported
from .task_index import IndexedTask, TaskIndex, split_number
from .tasks import ID_FIELDS, PROMPT_FIELDS, Format

_UNKNOWN_NAMED = 5


def holds_samples(row: Row) -> bool:
    return has_samples(row) or any(map(row.has, (*ANSWER_FIELDS, QUERY_LINE))) or _is_index(row)


def _is_index(row: Row) -> bool:
    """One object from each task's id to its samples, as APPS writes them."""
    lists = all(isinstance(value, list) for value in row.fields.values())
    return lists and bool(row.fields) and not (has_samples(row) or any(map(row.has, ANSWER_FIELDS)))


class Samples:
    def __init__(self, form: Format, task_index: TaskIndex, per_task: int, report: Report) -> None:
        self._format, self._task_index = form, task_index
        self._per_task, self._report = per_task, report
        self._id_fields = (*ID_FIELDS, *form.id_fields)
        self.by_task: defaultdict[Id, list[Sample]] = defaultdict(list)

    def read(self, file: InputFile) -> None:
        first = file.first
        if openai_batch.is_output(first):
            self._by_id(file, from_batch=True)
        elif _is_index(first) or first.name(*self._id_fields):
            self._by_id(file, from_batch=False)
        elif field := first.name(*PROMPT_FIELDS):
            self._by_prompt(file, field)
        else:
            self._by_position(file)

    def _samples(self, row: Row) -> list[Sample]:
        return samples_in(row, of_tasks=self._format.recognises(row) and has_samples(row))

    def _by_id(self, file: InputFile, *, from_batch: bool) -> None:
        found: list[tuple[int, Id, list[Sample]]] = []
        unknown: dict[Id, str] = {}
        lost = 0
        for row in _spread(file):
            with reported(self._report):
                row.check()
                name = row.id("custom_id") if from_batch else row.id(*self._id_fields)
                if name is None:
                    field = file.first.name(*self._id_fields) or "task_id"
                    raise row.fault(field, "this field is required")
                samples = openai_batch.replies(row) if from_batch else self._samples(row)
                task, number = self._task_of(name, numbered=from_batch)
                if task is None:
                    unknown.setdefault(name, row.origin)
                    lost += len(samples)
                else:
                    found.append((number, task, samples))
        # A batch's answers come in no fixed order.
        for _, task, samples in sorted(found, key=itemgetter(0)):
            self.by_task[task] += samples
        if unknown:
            self._report(_unknown_tasks(unknown, lost))

    def _task_of(self, name: Id, *, numbered: bool) -> tuple[Id | None, int]:
        task = self._task_index.named(name)
        stem, number = (numbered and split_number(name)) or (name, 0)
        return self._task_index.named(stem) if task is None else task, number

    def _by_prompt(self, file: InputFile, field: str) -> None:
        for row in file:
            with reported(self._report):
                row.check()
                task, *others = self._task_index.prompted(row, field)
                if others:
                    raise row.fault(field, f"{task} and {others[0]} both have it; add `task_id`")
                self.by_task[task] += self._samples(row)

    def _by_position(self, file: InputFile) -> None:
        tasks, each = self._task_index.tasks, self._per_task
        rows = _without_padding(list(file), len(tasks) * each)
        if len(rows) != len(tasks) * each:
            times, spare = divmod(len(rows), len(tasks) or 1)
            hint = f"if each task has {times} in a row, add --per-task {times}"
            raise InputError(
                f"{file.name}: {len(rows)} samples with no ids cannot be matched to "
                f"{len(tasks)} tasks by their order" + ("" if spare or not times else f"; {hint}")
            )
        for index, row in enumerate(rows):
            if task := tasks[index // each]:
                with reported(self._report):
                    row.check()
                    self.by_task[task.id] += self._placed(row, task)

    def _placed(self, row: Row, task: IndexedTask) -> list[Sample]:
        if not row.has(QUERY_LINE):
            return self._samples(row)
        line = row.text(QUERY_LINE, required=False).strip()
        query, _, database = line.rpartition("\t")
        if database == task.database:
            return [query.strip()]
        if query and any(other and other.database == database for other in self._task_index.tasks):
            raise InputError(
                f"{row.origin}: this is for the database {database}, but {task.id} "
                f"is about {task.database}; are the lines in the tasks' order?"
            )
        return [line]


def _spread(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if _is_index(row):
            for name, samples in row.fields.items():
                yield Row(f"{row.origin}: {name}", {"task_id": name, "candidates": samples})
        else:
            yield row


def _without_padding(rows: list[Row], wanted: int) -> list[Row]:
    """A blank line is an empty prediction where the count needs it, and otherwise only a gap."""
    written = [row for row in rows if not row.has(QUERY_LINE) or row.get(QUERY_LINE)]
    if len(written) >= wanted or any(row.get(QUERY_LINE) for row in rows[wanted:]):
        return written
    return rows[:wanted]


def _unknown_tasks(origins: dict[Id, str], samples: int) -> str:
    names = list(map(repr, origins))
    more = f" and {len(names) - _UNKNOWN_NAMED} more" if len(names) > _UNKNOWN_NAMED else ""
    left = "1 sample is" if samples == 1 else f"{samples} samples are"
    return (
        f"{next(iter(origins.values()))}: no task has the id "
        f"{', '.join(names[:_UNKNOWN_NAMED])}{more}, so {left} left out"
    )
