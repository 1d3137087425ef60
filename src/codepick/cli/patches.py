"""A problem made of attempts at a change to a repository, and what is done with the pick."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.text import read_text
from ..languages.diff import Diff
from ..problem import PATCH, Problem
from ..results import Ranking
from . import console
from .flags import File, Flag, Panels, Text
from .source_files import read_tests

REPOSITORY: Panels = {
    "Patches": [
        Flag("repo", File, "FOLDER", "The candidates are branches, worktrees or diffs of this."),
        Flag("run", Text, "COMMAND", "The project's own test command."),
        Flag("base", Text, "REVISION", "What they change. By default, the files as they are."),
    ]
}
PICK: Panels = {
    "Patches": [
        Flag("apply", bool, None, "Apply the pick to the working tree."),
        Flag("report", File, "FILE", "Also write a page with the leading diffs side by side."),
    ]
}
_NOT_CODE = (".diff", ".patch", ".md", ".txt", ".json", ".jsonl")


def are_meant(flags: dict[str, Any]) -> bool:
    return bool(flags.keys() & {"repo", "run", "base"}) or "::" in flags.get("entry_point", "")


def problem_of(attempts: Sequence[Path], flags: dict[str, Any], options: Any) -> Problem:
    """It adds the files of the command line to those that `options` hide."""
    from ..repositories.attempts import read_attempts

    fields, names = dict(flags), list(map(str, attempts))
    repository = fields.pop("repo", Path())
    # A file of code may be the repository's own, and one of tests is put into its copies.
    given = {
        os.path.abspath(p) for p in (*attempts, *flags.get("tests", ()), *flags.get("examples", ()))
    }
    hide = [p for p in options.get("hide", ()) if p not in given or p.endswith(_NOT_CODE)]
    options["hide"] = hide
    texts, fields["base"] = read_attempts(repository, names, fields.get("base"), hide)
    for name in ("tests", "examples"):
        fields[name] = [test for path in flags.get(name, ()) for test in _tests(path, repository)]
    candidates = [{"text": text, "source": name} for text, name in zip(texts, names, strict=True)]
    return Problem(
        **{"kind": PATCH, "prompt": ""} | fields, repository=repository, candidates=candidates
    )


def _tests(path: Path, repository: Path) -> list[Any]:
    """A file of tests keeps its place in the repository. One from outside goes to its root."""
    from ..repositories.git import File, as_bytes, diff_between

    if path.suffix.lower() in Diff.suffixes:
        return [{"patch": read_text(path)}]
    if ".json" in path.suffix:
        return read_tests(path)
    inside = os.path.relpath(path.resolve(), repository.resolve())
    place = path.name if inside.startswith("..") else inside
    return [{"patch": diff_between({}, {place: File(as_bytes(read_text(path)))})}]


def apply(problem: Problem, ranking: Ranking) -> None:
    from ..repositories.attempts import apply_diff

    assert problem.repository
    if ranking.abstained or not ranking.patches[ranking.best].applies:
        cause = "the confidence is too low" if ranking.abstained else "the pick does not apply"
        raise InputError(f"--apply: nothing was written, since {cause}")
    paths = apply_diff(problem.repository, ranking.code)
    console.note(f"applied {problem.candidates[ranking.best].source} to {', '.join(paths)}")
