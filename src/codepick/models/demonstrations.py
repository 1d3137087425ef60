"""Solved problems from a pool, to show a model before its own task."""

import threading
from dataclasses import replace

from ..errors import InputError, OptionError
from ..formats.pool_files import unsampled_entries
from ..kinds import infer_kind, open_kind
from ..kinds.base import Kind
from ..kinds.prompt_fields import PromptFields
from ..languages import language_named
from ..problem import Problem, Sample, Task
from ..results import Failure
from ..settings import Settings


class Demonstrations:
    """The first of each kind in the file, so that all tasks share one prefix."""

    def __init__(self, settings: Settings) -> None:
        self._path, self._shots = settings.demos, settings.shots
        self._found: dict[str, list[PromptFields]] = {}
        self._lock = threading.Lock()

    def before(self, kind: Kind, task: PromptFields) -> list[PromptFields]:
        """Never the task itself, whose solution would give the answer away."""
        if self._path is None or not self._shots:
            return []
        sort = f"{kind.name} {kind.language.name}"
        with self._lock:
            if sort not in self._found:
                try:
                    self._found[sort] = self._read(self._path, kind)
                except InputError as error:
                    raise OptionError(f"demos: {error}") from None
        others = [demo for demo in self._found[sort] if _gist(demo) != _gist(task)]
        return others[: self._shots]

    def _read(self, path: str, like: Kind) -> list[PromptFields]:
        found: dict[str, PromptFields] = {}
        for _, entry in unsampled_entries(path):
            if isinstance(entry, Failure):
                raise InputError(entry.error)
            reference, solution = entry.problem.reference, _solution(entry.problem)
            task = replace(Task.of(entry.problem), samples=[Sample(solution or "")])
            is_alike = task.language == like.task.language
            if solution and is_alike and infer_kind(task, reference) == like.name:
                kind = open_kind(task, like.settings, like.sandbox, reference)
                program = kind.extract(solution).code.strip()
                demo = replace(kind.prompt_fields(), program=program, context=())
                found.setdefault(_gist(demo), demo)
                # One to spare, for the task that is itself among them.
                if len(found) > self._shots:
                    break
        if not found:
            raise InputError(
                f"no {like.name} problem there has a reference.solution "
                "or a candidate labelled correct"
            )
        return list(found.values())


def _gist(task: PromptFields) -> str:
    """Equal for two copies of a task, though only one of them may have its worked examples."""
    bare = language_named(task.language).without_examples(task.text, task.entry_point)
    return " ".join(bare.lower().split())


def _solution(problem: Problem) -> str | None:
    reference = problem.reference
    if reference is None:
        return None
    labelled = zip(problem.candidates, reference.labels or (), strict=False)
    return reference.solution or next((c.text for c, correct in labelled if correct), None)
