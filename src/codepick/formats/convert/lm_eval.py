"""The samples that lm-evaluation-harness logs. Each row holds its benchmark's own row."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from . import registry
from .rows import Report, Row, reported
from .tasks import ID_FIELDS, Choices, Fields, Format


def _gather(rows: Iterable[Row], report: Report) -> Iterator[Row]:
    """A task is logged once for each filter, with the same replies. Each file adds its own."""
    tasks: dict[object, tuple[Row, dict[str, list[str]]]] = {}
    for row in rows:
        with reported(report):
            row.check()
            name = row.part("doc").id(*ID_FIELDS)
            replies = [
                t for each in row.items("resps") for t in (each if type(each) is list else [each])
            ]
            if not all(isinstance(text, str) for text in replies):
                raise row.fault("resps", "these are no generated texts")
            by_file = tasks.setdefault(row.id("doc_id") if name is None else name, (row, {}))[1]
            by_file.setdefault(row.origin.rpartition(":")[0], replies)
    for key, (row, by_file) in tasks.items():
        candidates = [text for replies in by_file.values() for text in replies]
        yield Row(row.origin, {"id": key, "doc": row.get("doc"), "candidates": candidates})


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    doc = row.part("doc")
    form = next((form for form in registry.formats() if form.recognises(doc)), None)
    if form is None:
        raise row.fault("doc", f"it is no task in a known format: it has {', '.join(doc.fields)}")
    return form.build(doc, choices, folder) | {"candidates": row.items("candidates")}


FORMAT = Format(
    name="lm-eval",
    other_names=["lm-evaluation-harness"],
    marks=[("doc_id", "doc", "resps")],
    build=_build,
    id_fields=["id"],
    gather=_gather,
    gathers_samples=True,
)
