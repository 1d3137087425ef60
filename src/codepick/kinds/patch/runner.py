"""Turns a patch task's command and tests into cases, and gives each patch's result on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...errors import InputError
from ...hashing import digest
from ...languages.cases import Program, ReplyMemory, Result
from ...languages.chat_tokens import after_reasoning
from ...languages.diff.hunks import EditError
from ...languages.diff.replies import edits_in
from ...languages.markdown import blocks
from ...lazy import lazy
from ...problem import CommandTest, Input, Reference, Test
from ...repositories.changes import Change
from ...repositories.environment import Environment
from ...repositories.runs import Runs
from ...results import PatchSummary
from ..base import Kind
from ..patch_evidence import Patch, PatchCase
from ..running import StepwiseRunner
from . import commands, probes, verdicts
from .layout import started_by
from .summaries import summary
from .survey import Survey, Trial, require_runnable
from .workspace import Workspace, commands_of

_MOST_BROUGHT = 12


@dataclass(eq=False)
class _CommandCase(PatchCase):
    """It passes when its command does."""

    whole: Trial | None = None
    solution: Patch | None = None
    """With one, it is enough to pass the tests that this does."""


class PatchRunner(StepwiseRunner[PatchCase]):
    def __init__(self, kind: Kind, workspace: Workspace, memory: ReplyMemory) -> None:
        super().__init__(kind.task, kind.settings, memory)
        self._kind, self._workspace, self._base = kind, workspace, workspace.base
        self._commands = commands_of(self.task)

    @property
    def context(self) -> object:
        """Nothing is kept under it, since `Runs` caches whole commands."""
        return None

    @lazy
    def _runs(self) -> Runs:
        assert self._base
        kind, environment = self._kind, Environment(self._base, self.settings, self._commands)
        return Runs(self._base, environment, self.settings, kind.sandbox, kind.cache)

    @lazy
    def _patches(self) -> list[Patch]:
        patches = (self._workspace.patch(sample.text) for sample in self.task.samples)
        return sorted({patch.key: patch for patch in patches}.values(), key=lambda p: p.key)

    def _trial(self, test: Test) -> Trial:
        assert self._base
        test = test if isinstance(test, CommandTest) else CommandTest(command=str(test))
        files = Change(self._base, edits_in(test.patch, self._base)).files
        if test.patch.strip() and not (files or edits_in(test.patch)):
            raise EditError("it holds no diff")
        if not (command := test.command or self._command_for(files or _named_in(test.patch))):
            raise EditError("it needs a `command`")
        return Trial("given", command, files)

    def _command_for(self, paths: Iterable[str]) -> str:
        assert self._base
        pattern = next(iter(self._commands), None)
        return commands.for_tests(list(paths), pattern, self._base, self._workspace.layout)

    def _trials(self, tests: Sequence[Test], field: str = "") -> list[Trial]:
        """A fault in one is the problem's, where their `field` is named."""
        trials = []
        for index, test in enumerate(tests if self._base else ()):
            try:
                trials.append(self._trial(test))
            except EditError as error:
                if field:
                    raise InputError(f"{field}[{index}] cannot be used: {error}") from None
                self.warnings.append(f"tests[{index}] is left out: {error}")
        return trials

    def _brought(self) -> list[Trial]:
        trials: dict[str, Trial] = {}
        for patch in self._patches:
            own = [Trial("brought", self._command_for(patch.tests), patch.tests)]
            for path, file in list(patch.scripts.items())[:2]:
                own.append(
                    Trial("brought", commands.for_script(path), {path: file}, is_script=True)
                )
            for trial in (trial for trial in own if trial.command):
                authors = trials.get(trial.key, trial).authors | {patch.key}
                trials[trial.key] = trial._replace(authors=authors)
        return list(trials.values())[:_MOST_BROUGHT]

    @lazy
    def _survey(self) -> Survey | None:
        if self._base is None:
            return None
        task, patches = self.task, self._patches
        trials = [Trial("suite", task.run, {})] if task.run else []
        trials += [*self._trials(task.examples, "examples"), *self._trials(task.tests)]
        trials += self._brought()
        if len({patch.normal.key for patch in patches if patch.normal.key}) > 1:
            if script := probes.probe_files(self._base, patches, task.prompt, self.settings.seed):
                trials.append(Trial("probe", probes.COMMAND, script))
        survey = Survey(self._runs, self._kind.sandbox, patches)
        survey.run(list({trial.key: trial for trial in trials}.values()))
        self.warnings += survey.warnings
        if flickering := sorted(survey.flickering - {""}):
            self.warnings.append(
                f"these flicker on the base, so are ignored: {', '.join(flickering[:5])}"
            )
        if survey.suite and survey.suite.status != "pass":
            said = " ".join([survey.suite.output, *survey.suite.messages.values()])
            for path in sorted(p for p in self._base.hidden if p.rpartition("/")[2] in said)[:3]:
                self.warnings.append(f"tests ask for {path}, which is hidden; --path shows it")
        return survey

    def _case(self, trial: Trial) -> _CommandCase:
        key, label = digest(trial.key), " ".join(trial.command.split()[-12:])
        return _CommandCase(key, partial(str, label), 500, "given", key, whole=trial)

    def _given(self, tests: Sequence[Test], field: str = "") -> list[PatchCase]:
        if not (survey := self._survey):
            return []
        cases = list(map(self._case, self._trials(tests, field)))
        bases = (survey.on_base(case.whole) for case in cases if case.whole)
        return [
            replace(case, on_base=verdicts.of_command(base, base))
            for case, base in zip(cases, bases, strict=True)
        ]

    def tests(self, tests: Sequence[Test]) -> list[PatchCase]:
        return [*self._given(tests), *(self._survey.tests if self._survey else ())]

    def examples(self, tests: Sequence[Test]) -> list[PatchCase]:
        return self._given(tests, "examples") if tests else []

    def inputs(self, inputs: Sequence[Input]) -> list[PatchCase]:
        if inputs:
            raise InputError("inputs: a patch takes none; give commands as `tests`")
        return []

    def found_inputs(self, tests: Sequence[Test]) -> list[PatchCase]:
        """Where running shows no values, patches agree by their diffs."""
        by_diff = PatchCase("diff", partial(str, "its change"), 0, "diff")
        return (self._survey and self._survey.inputs) or [by_diff]

    def written_cases(self, reply: str) -> list[PatchCase]:
        scripts = blocks(after_reasoning(reply), {"sh", "bash", "shell"})[-1:] if self._base else []
        cases = (self._case(Trial("given", script.code, {})) for script in scripts)
        return [
            replace(case, label=partial(str, case.whole.command)) for case in cases if case.whole
        ]

    def reference(self, reference: Reference) -> list[PatchCase]:
        if self._base is None:
            raise InputError("a patch is graded by `labels`, or else needs its `repository`")
        self._commands = [*self._commands, *commands_of(self.task, reference.tests)]
        if reference.tests:
            return list(map(self._case, self._trials(reference.tests, "reference.tests")))
        if not (reference.solution and self.task.run):
            raise InputError(
                "reference: a patch needs `tests`, `labels`, or a `solution` and `run`"
            )
        if not (solution := self._workspace.patch(reference.solution)).parses:
            raise InputError(f"reference.solution does not apply: {solution.fault}")
        return [
            replace(self._case(Trial("given", self.task.run, solution.tests)), solution=solution)
        ]

    def result(self, program: Program, case: PatchCase, limit: float) -> Result:
        assert isinstance(program, Patch)
        if not program.parses:
            return verdicts.unapplied(program.fault)
        if case.origin == "diff":
            return Result("pass", f"{program.normal.size} tokens", program.normal.key or None)
        if not isinstance(case, _CommandCase):
            assert self._survey
            return self._survey.results[case.key].get(program.key, Result("pass"))
        assert case.whole
        command, files = case.whole.command, case.whole.files
        # A script that a hidden test starts is no more the patch's to change than one of `run`'s.
        source = {p: file for p, file in program.source.items() if p not in started_by(command)}
        outcome = self._runs.on(source, command, files)
        if case.solution:
            right = self._runs.on(case.solution.source, command, files)
            wanted = {*right.named("pass"), verdicts.WHOLE}
            found = verdicts.of_tests(outcome, right, forces_exit=program.forces_exit)
            failures = (r for test, r in found.items() if test in wanted and r.status != "pass")
            return next(failures, Result("pass", isolated=False))
        base = self._runs.on_base(command, files)
        return verdicts.of_command(outcome, base, forces_exit=program.forces_exit)

    def blame_tests(self, failures: Iterable[Result], reference: Reference | None) -> None:
        """No patch passed. If the command could not even start, that is not their failure."""
        tests, field = (
            (reference.tests, "reference.tests") if reference else (self.task.examples, "examples")
        )
        for trial in self._trials(tests, field):
            require_runnable(
                trial.command,
                self._runs.on_base(trial.command, trial.files),
                self._runs,
                self._patches,
                field,
            )

    def summaries(self, programs: Sequence[Program]) -> list[PatchSummary]:
        survey: Survey | None = vars(self).get("_survey")
        patches = [program for program in programs if isinstance(program, Patch)]
        sorts = {"examples": self.task.examples, "given tests": self.task.tests} if survey else {}
        cases = {sort: self._given(tests) for sort, tests in sorts.items()}

        def checks(patch: Patch) -> dict[str, list[bool]]:
            return {
                sort: [self.result(patch, case, 0).status == "pass" for case in own]
                for sort, own in cases.items()
            }

        return [summary(patch, patches, survey, checks(patch)) for patch in patches]


def _named_in(diff: str) -> list[str]:
    return [edit.new for edit in edits_in(diff) if edit.new]
