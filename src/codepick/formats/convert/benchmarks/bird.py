"""BIRD's questions, and predictions in its own form."""

from collections.abc import Sequence
from pathlib import Path

from ..files import InputFile
from ..rows import Id, Report, Row, reported
from ..sample_files import Samples
from ..task_index import TaskIndex
from ..tasks import Choices, Fields, Format
from .spider import database_of

_MARK = "\t----- bird -----\t"
_USUAL_FOLDERS = ("dev_databases", "train_databases", "test_databases", "databases")


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    question, hint = row.text("question"), row.text("evidence", required=False)
    return {
        "kind": "sql",
        "prompt": f"{question}\n\n{hint}" if hint else question,
        "database": choices.from_pool(database_of(row, choices, folder, _USUAL_FOLDERS)),
        "compare": {"rule": "bird"},
        "reference": {"solution": row.text("SQL")},
        "meta": row.subset("db_id", "difficulty"),
    }


def _are_predictions(row: Row) -> bool:
    return bool(row.fields) and all(key.isdecimal() for key in row.fields)


def _read_samples(
    files: Sequence[InputFile], _: Sequence[InputFile], index: TaskIndex, report: Report
) -> dict[Id, Fields]:
    """Its own scripts number the predictions by their place, and not by `question_id`."""
    samples = Samples(FORMAT, index, 1, report)
    for file in files:
        if not _are_predictions(row := file.first):
            samples.read(file)
            continue
        for number, given in row.fields.items():
            with reported(report):
                task = index.tasks[int(number)] if int(number) < len(index.tasks) else None
                for text in given if isinstance(given, list) else [given]:
                    query, _mark, database = (text if isinstance(text, str) else "").partition(
                        _MARK
                    )
                    if not task or database.strip() not in ("", task.database):
                        raise row.fault(number, "the question at this place is not on its database")
                    samples.by_task[task.id].append(query.strip())
    return {task: {"candidates": found} for task, found in samples.by_task.items()}


FORMAT = Format(
    name="bird",
    marks=[("db_id", "question", "SQL", "evidence")],
    build=_build,
    prefix="BIRD",
    flags=["databases"],
    read_samples=_read_samples,
    holds_samples=_are_predictions,
)
