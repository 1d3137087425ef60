"""Solved problems from a pool, to show a model before its own task."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import replace

from ..errors import InputError, OptionError
from ..formats.pool_files import unsampled_entries
from ..kinds import infer_kind, open_kind
from ..kinds.prompt_fields import PromptFields, fields_for_prompt
from ..languages.worked_examples import without_examples
from ..problem import Candidate, KindName, Problem
from ..results import Failure
from ..settings import Settings


class Demonstrations:
    """The first of each kind in the file, so that all tasks share one prefix."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._shots = settings, settings.models.shots
        self._found: dict[KindName, list[PromptFields]] = {}
        self._lock = threading.Lock()

    def before(self, task: PromptFields) -> list[PromptFields]:
        """Never the task itself, whose solution would give the answer away."""
        if self._settings.models.demos is None or not self._shots:
            return []
        with self._lock:
            if task.kind not in self._found:
                try:
                    self._found[task.kind] = self._read(task.kind)
                except InputError as error:
                    raise OptionError(f"demos: {error}") from None
        return [demo for demo in self._found[task.kind] if _gist(demo) != _gist(task)][
            : self._shots
        ]

    def _read(self, name: KindName) -> list[PromptFields]:
        found: dict[str, PromptFields] = {}
        for problem in self._problems():
            if infer_kind(problem) == name and (solution := _solution(problem)):
                solved = problem.model_copy(update={"candidates": [Candidate(text=solution)]})
                kind = open_kind(solved, self._settings)
                brief = replace(
                    fields_for_prompt(kind), program=kind.extract(solution).code.strip(), context=()
                )
                found.setdefault(_gist(brief), brief)
                # One to spare, for the task that is itself among them.
                if len(found) > self._shots:
                    break
        if not found:
            raise InputError(
                f"no {name} problem there has a reference.solution or a candidate labelled correct"
            )
        return list(found.values())

    def _problems(self) -> Iterator[Problem]:
        for _, entry in unsampled_entries(self._settings.models.demos or ""):
            if isinstance(entry, Failure):
                raise InputError(entry.error)
            yield entry.problem


def _gist(task: PromptFields) -> str:
    """Equal for two copies of a task, though only one of them may have its worked examples."""
    return " ".join(without_examples(task.text, task.entry_point).lower().split())


def _solution(problem: Problem) -> str | None:
    reference = problem.reference
    if reference is None:
        return None
    labelled = zip(problem.candidates, reference.labels or (), strict=False)
    return reference.solution or next((c.text for c, correct in labelled if correct), None)
