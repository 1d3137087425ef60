"""Tries every patch on what ranking may see: the project's suite, and given and brought tests."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ...errors import InputError
from ...hashing import digest
from ...languages.cases import Result
from ...repositories.git import Files
from ...repositories.outcomes import Outcome
from ...repositories.runs import Runs
from ...sandbox import Sandbox
from ...strings import shorten
from ..patch_evidence import Origin, Patch, PatchCase
from . import verdicts
from .verdicts import WHOLE

_RERUNS = (4.0, 7), (30.0, 15)
"""Seconds for reruns of the base, and the most runs: at first, and once a test has flickered."""
_UNLOADED = Result("wrong", behaviour="unloaded", message="it does not load")
_NOT_FOUND = re.compile(r"No module named '?(\w+)|Cannot find module '(\w[\w-]*)'")


class Trial(NamedTuple):
    """A command, and the files that it needs in place of a patch's own."""

    origin: Origin
    command: str
    files: Files
    authors: frozenset[str] = frozenset()
    is_script: bool = False

    @property
    def key(self) -> str:
        return digest(self.origin, self.command, sorted(self.files.items()))


class Survey:
    def __init__(self, runs: Runs, sandbox: Sandbox, patches: Sequence[Patch]) -> None:
        self._runs, self._sandbox = runs, sandbox
        self._patches = [patch for patch in patches if patch.parses]
        self.results: dict[str, dict[str, Result]] = {}
        """By case, and then by patch."""
        self.tests: list[PatchCase] = []
        """Those of the suite, and of the brought ones, that some patch has an effect on."""
        self.inputs: list[PatchCase] = []
        self.flickering: set[str] = set()
        self.suite: Outcome | None = None
        self.trials: list[Trial] = []
        self.warnings: list[str] = []

    def outcome(self, patch: Patch, trial: Trial) -> Outcome:
        return self._runs.on(patch.source, trial.command, trial.files)

    def on_base(self, trial: Trial) -> Outcome:
        return self._runs.on_base(trial.command, trial.files)

    def run(self, trials: Sequence[Trial]) -> None:
        """The suite, if there is one, comes first."""
        self.trials, each = list(trials), self._sandbox.each
        for first in trials[:1]:
            [outcome] = each(self.on_base, [first])
            if first.origin == "suite":
                self.suite = outcome
                require_runnable(first.command, outcome, self._runs, self._patches, "run")
        each(self.on_base, trials)
        pairs = [(patch, trial) for trial in trials for patch in self._patches]
        each(lambda pair: self.outcome(*pair), pairs)
        for trial in trials:
            if trial.origin == "suite":
                self._add_suite(trial)
            elif trial.origin == "brought":
                self._add_tests(trial)
            if trial.is_script or trial.origin == "probe":
                self._add_values(trial)

    def _by_test(self, trial: Trial) -> Iterator[tuple[str, Result, dict[str, Result]]]:
        """Each test's result on the base, and with each patch."""
        base = self.on_base(trial)
        before = verdicts.of_tests(base, base)
        rows = {
            p.key: verdicts.of_tests(self.outcome(p, trial), base, forces_exit=p.forces_exit)
            for p in self._patches
        }
        for test in sorted({test for row in rows.values() for test in row}):
            column = {key: row.get(test, _UNLOADED) for key, row in rows.items()}
            yield test, before.get(test, _UNLOADED), column

    def _add_suite(self, trial: Trial) -> None:
        assert self.suite
        columns = [found for found in self._by_test(trial) if _matters(*found[1:])]
        if self.suite.status == "timeout":
            self.warnings.append(f"on the base, {self.suite.cause}; --timeout allows more")
        elif columns:
            self._find_flickering(trial, self.suite, {test for test, _, _ in columns})
        for test, before, column in columns:
            if test not in self.flickering:
                if before.status == "pass":
                    column |= {p.key: before for p in self._patches if self._is_excused(p, test)}
                self._add(self.tests, trial, test, before, column)
        if not any(self.outcome(p, trial).named("pass") for p in self._patches):
            if self.suite.status != "pass" and not columns and self._patches:
                cause = verdicts.of_command(self.suite, self.suite).message
                self.warnings.append(f"the command fails on the base and with every patch: {cause}")

    def _find_flickering(self, trial: Trial, first: Outcome, changed: set[str]) -> None:
        """Where some tests flicker, others that do have only been lucky so far."""
        outcomes, rerun = [first], partial(self._runs.on_base, trial.command, trial.files)
        for seconds, most in _RERUNS:
            count = min(max(int(seconds / (first.seconds + 0.1)), 1), most)
            outcomes += self._sandbox.each(rerun, range(len(outcomes), count + 1))
            self.flickering = verdicts.flickering(outcomes)
            if not self.flickering or changed <= self.flickering:
                break

    def _is_excused(self, patch: Patch, test: str) -> bool:
        """A test that another hand has changed to expect just what this patch does."""
        others = (t for t in self.trials if t.files and t.authors != {patch.key})
        return any(self.updates(patch, trial, test) for trial in others)

    def updates(self, patch: Patch, trial: Trial, test: str) -> bool:
        statuses = self.on_base(trial).tests.get(test), self.outcome(patch, trial).tests.get(test)
        return statuses == ("fail", "pass")

    def _add_tests(self, trial: Trial) -> None:
        """The base's version of a test wins, so a patch's own counts only if it is new."""
        for test, before, column in self._by_test(trial):
            is_the_suites = self.suite is not None and test in self.suite.tests
            is_moot = trial.is_script and before.status == "pass"
            if _matters(before, column) and not is_the_suites and not is_moot:
                self._add(self.tests, trial, test, before, column)

    def _add_values(self, trial: Trial) -> None:
        def values(outcome: Outcome) -> dict[str, Result]:
            if trial.is_script:
                seen = outcome.printed, outcome.exit_code, outcome.last_line
                return {WHOLE: Result("pass", outcome.last_line[:200], digest(seen))}
            return {
                call: Result("pass", value, digest(value))
                for call, status in outcome.tests.items()
                for value in ["raises " * (status == "fail") + outcome.messages.get(call, "")]
            }

        rows = {patch.key: values(self.outcome(patch, trial)) for patch in self._patches}
        for call, before in values(self.on_base(trial)).items():
            column = {key: row.get(call, Result("error")) for key, row in rows.items()}
            if any(result.behaviour != before.behaviour for result in column.values()):
                self._add(self.inputs, trial, call, before, column)

    def _add(
        self,
        cases: list[PatchCase],
        trial: Trial,
        test: str,
        before: Result,
        column: dict[str, Result],
    ) -> None:
        key, label = digest(trial.key, test, cases is self.inputs), test or trial.command
        size = len(label) + 1000 * (trial.origin != "suite")
        cases.append(
            PatchCase(
                key, partial(str, label), size, trial.origin, trial.key, before, trial.authors
            )
        )
        self.results[key] = column


def _matters(before: Result, column: dict[str, Result]) -> bool:
    return any((r.status == "pass") != (before.status == "pass") for r in column.values())


def require_runnable(
    command: str, base: Outcome, runs: Runs, patches: Sequence[Patch], field: str
) -> None:
    """A failure that a patch might mend, such as a test of a function to come, is let pass."""
    if base.status == "pass" or base.named("pass", "fail"):
        return
    if base.status == "memory":
        raise InputError(f"{field}: on the base, {base.cause}; allow more with --memory")
    added = " ".join(path for patch in patches for path in (*patch.source, *patch.tests))
    is_empty = base.runners and not base.tests and not any(patch.tests for patch in patches)
    cause = " ".join(base.output.split("\n")[-3:]).strip() or base.cause
    lacking = _NOT_FOUND.search("\n".join([*base.messages.values(), base.output]))
    if lacking and not runs.has_module(name := lacking[1] or lacking[2], added):
        hint = "give the project's environment with --python" if lacking[1] else "install it"
        cause = f"it needs {name}, which is not installed; {hint}"
    elif not (base.exit_code in (126, 127) or (is_empty and base.status == "wrong")):
        return
    raise InputError(f"{field}: `{shorten(command, 80)}` cannot run on the base: {cause}")
