"""CodeT's four files: prompts and samples, for programs and for tests."""

from collections import defaultdict
from collections.abc import Sequence

from ....languages.python.functions.generated_tests import cut_completion, extract_asserts
from ..files import InputFile
from ..rows import Id, Report, Row, reported
from ..task_index import TaskIndex
from ..tasks import ID_FIELDS, Fields, Format
from . import humaneval


def _is_samples(row: Row) -> bool:
    return row.has("prompt", "samples") and not row.name(*ID_FIELDS)


def _is_for_tests(row: Row) -> bool:
    return row.text("prompt", required=False).rstrip().endswith("\nassert")


def _read_samples(
    files: Sequence[InputFile],
    task_files: Sequence[InputFile],
    task_index: TaskIndex,
    report: Report,
) -> dict[Id, Fields]:
    """Each task's cut programs and extracted tests. Samples name their task by its prompt."""
    entry_points: dict[Id, str] = {}
    for row in (row for file in files if not file.first.has("samples") for row in file):
        with reported(report):
            row.check()
            row.need("task_id")
            task = task_index.named(name := row.id("task_id") or 0)
            if task is None:
                raise row.fault("task_id", f"{task_files[0].name} has no task {name!r}")
            entry_points[task] = row.text("entry_point").strip()
            task_index.add_prompt(row.text("prompt"), task)

    found: defaultdict[Id, Fields] = defaultdict(lambda: {"candidates": [], "tests": []})
    for file in (file for file in files if file.first.has("samples")):
        if _is_for_tests(file.first) and not entry_points:
            raise file.first.fault("prompt", "these are test samples, so add their prompts' file")
        for row in file:
            with reported(report):
                row.check()
                tasks, samples = task_index.prompted(row, "prompt"), row.texts("samples")
                for task in tasks:
                    if _is_for_tests(row) and task in entry_points:
                        for sample in samples:
                            found[task]["tests"] += extract_asserts(sample, entry_points[task])
                    else:
                        found[task]["candidates"] += map(cut_completion, samples)
    return found


class _Codet(Format):
    """Its tasks are HumanEval's, so only the samples beside them tell it apart."""

    def claims(self, files: Sequence[InputFile]) -> bool:
        rows = [file.first for file in files]
        return any(map(_is_samples, rows)) and any(map(self.recognises, rows))

    def task_files(self, files: Sequence[InputFile]) -> list[InputFile]:
        return [file for file in super().task_files(files) if not _is_for_tests(file.first)]


FORMAT = _Codet(
    name="codet",
    marks=humaneval.FORMAT.marks,
    build=humaneval.build,
    prefix=humaneval.FORMAT.prefix,
    read_samples=_read_samples,
)
