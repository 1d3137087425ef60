"""Spider's questions. They have no ids, so each is named by its place in the file."""

from collections.abc import Sequence
from pathlib import Path

from ..rows import Row
from ..tasks import Choices, Fields, Format

_USUAL_FOLDERS = ("database", "test_database", "databases")


def database_of(row: Row, choices: Choices, folder: Path, usual: Sequence[str]) -> Path:
    name = row.text("db_id").strip()
    roots = [choices.databases] if choices.databases else [folder / f for f in usual]
    places = [place / f"{name}.sqlite" for root in roots for place in (root / name, root)]
    found = next((place for place in places if place.is_file()), None)
    if found is None:
        raise row.fault("db_id", f"there is no file {places[0]}; add --databases FOLDER")
    return found


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    return {
        "kind": "sql",
        "prompt": row.text("question"),
        "database": choices.from_pool(database_of(row, choices, folder, _USUAL_FOLDERS)),
        "compare": {"rule": "spider"},
        "reference": {"solution": row.text("query")},
        "meta": row.subset("db_id"),
    }


FORMAT = Format(
    name="spider",
    marks=[("db_id", "question", "query")],
    build=_build,
    prefix="Spider",
    flags=["databases"],
)
