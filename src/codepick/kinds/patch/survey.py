"""Tries every patch on what ranking may see, and makes a case of all that tells them apart."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from ...hashing import digest
from ...languages.cases import NOT_RUN, Result
from ...repositories import builds
from ...repositories.outcomes import Outcome
from ...repositories.runs import Runs
from ...sandbox import Sandbox
from ..patch_evidence import Origin, Patch, PatchCase
from . import updates, verdicts
from .brought import Trial, trials_of
from .exchange import with_listings, with_tests
from .replays import Replays
from .suite import Findings, Suite, quoted
from .workspace import Base

F = TypeVar("F", bound=Findings | None)
_MOST_TRIALS, _MOST_OPEN_VIEWS = 12, 8
_LONGEST_UNSELECTED = 20.0
"""A slower command that cannot run just some tests is not run again for each pair of patches."""
_UNREACHED = verdicts.failed("it does not load")


class Survey:
    def __init__(
        self, base: Base, runs: Runs, sandbox: Sandbox, suite: Suite, patches: Sequence[Patch]
    ) -> None:
        self._base, self._runs, self._each, self.suite = base, runs, sandbox.each, suite
        self.findings = {patch.key: suite.unrun(patch) for patch in patches if patch.parses}
        self.results: dict[str, dict[str, Result]] = {}
        """The results by case and then by patch. One that was not run has the base's result."""
        self.tests: list[PatchCase] = []
        self.inputs: list[PatchCase] = []
        self.warnings: list[str] = []
        self._trials: list[Trial] = []
        self._excused: dict[str, set[str]] = {key: set() for key in self.findings}
        """The base's tests that each patch may fail, since it passes a newer version."""

    def run(
        self,
        command_for: Callable[[Iterable[str]], str],
        prompt: str,
        backed: Callable[[Patch], set[str]],
        *,
        exhaustive: bool,
        may_replay: bool,
    ) -> None:
        """`backed` gives the tests of which a patch passes a given version that the base fails."""
        everyone = list(self.findings.values())
        with ExitStack() as stack:
            for session in (self.suite.session, *(found.session for found in everyone)):
                stack.callback(session.close)
            self._in_views(self.suite.run, everyone)
            self.suite.share_blockers(everyone)
            self._each(self.suite.find_flickering, [everyone])
            self._in_views(self.suite.confirm_breaks, everyone)
            contenders = everyone if exhaustive else self._contenders()
            self._gather(contenders, command_for)
            self._exchange(contenders)
            void = self._settle_updates(backed)
            self._add_suite(void)
            self._add_brought(void)
            if may_replay:
                self._add_replays(self._leaders(contenders), prompt)

    def _in_views(self, work: Callable[[F], object], some: Sequence[F]) -> None:
        """None stands for the base."""

        def work_and_close(found: F) -> None:
            work(found)
            if isinstance(found, Findings) and len(self.findings) > _MOST_OPEN_VIEWS:
                found.session.close()

        self._each(work_and_close, some)

    def fixed(self, found: Findings) -> list[str]:
        names = found.suite.keys() - self.suite.flickering if not found.switched_off else ()
        return sorted(name for name in names if found.passes(name) and not self.suite.passed(name))

    def broken(self, found: Findings) -> list[str]:
        names = found.suite.keys() - self.suite.flickering - self._excused[found.patch.key]
        return sorted(name for name in names if self.suite.passed(name) and not found.passes(name))

    def title_of(self, case: PatchCase) -> str:
        """A brought test's own name, without its file and class."""
        name = case.label()
        tests = (trial.only[name] for trial in self._trials if trial.only and name in trial.only)
        return quoted(next((test.title for test in tests), "") or name)

    def _contenders(self) -> list[Findings]:
        """The patches that are worth running on the others' tests.

        A patch is left out if it switches the checking off or ran with an old build. So is one that
        breaks a test which no patch rewrites, while a sound patch fixes as much.
        """
        honest = [f for f in self.findings.values() if not (f.switched_off or f.old_build)]
        disputed = {name for found in honest for name in updates.rewritten(found, self.suite)}
        sound = [set(self.fixed(f)) for f in honest if not (self.broken(f) or f.faults)]
        return [
            found
            for found in honest
            if disputed.issuperset(self.broken(found))
            or not any(fixed.issuperset(self.fixed(found)) for fixed in sound)
        ]

    def _gather(
        self, contenders: Sequence[Findings], command_for: Callable[[Iterable[str]], str]
    ) -> None:
        """Collects the tests and scripts that the patches bring, as trials.

        With one contender, another patch brings trials only if it rewrites tests of the base.
        """
        made: dict[str, list[Trial]] = {}

        def make(found: Findings) -> None:
            prefix = self._base.repository.prefix
            made[found.patch.key] = list(trials_of(found, self.suite.command, prefix, command_for))

        def is_wanted(found: Findings) -> bool:
            return len(contenders) > 1 or found in contenders or bool(rewritten(found))

        rewritten = partial(updates.rewritten, suite=self.suite)
        self._in_views(make, list(filter(is_wanted, self.findings.values())))
        trials: dict[str, Trial] = {}
        for trial in (trial for key in sorted(made) for trial in made[key]):
            first = trials.setdefault(trial.key, trial)
            first.authors |= trial.authors
            first.outcomes |= trial.outcomes
        # The tests that the project's own command runs come first, and none of those is left out.
        own = [trial for trial in trials.values() if trial.command == self.suite.command]
        others = [trial for trial in trials.values() if trial.command != self.suite.command]
        self._trials = own + others[:_MOST_TRIALS]

    def _exchange(self, contenders: Sequence[Findings]) -> None:
        """Runs the trials on the base and on each contender."""
        base = self._base
        seconds = self.suite.outcome.seconds if self.suite.outcome else 0
        shared = [t for t in self._trials if t.only or t.is_script or seconds < _LONGEST_UNSELECTED]
        if len(shared) < len(self._trials) and len(contenders) > 1:
            self.warnings.append(
                "the command is slow and cannot run just some tests, so the attempts were not run "
                "on each other's tests"
            )
        limit = max((found.limit for found in self.findings.values()), default=0)

        def run_on(found: Findings | None) -> None:
            session, patch = (found.session, found.patch) if found else (self.suite.session, None)
            for trial in shared if found else self._trials:
                if not (patch and patch.key in trial.outcomes):
                    code = found.code if found else base.tree.name
                    tree = with_tests(base, code, patch, trial.files)
                    tree = with_listings(base, tree, patch, trial.listings)
                    outcome = session.run(tree, trial.command, limit, trial.only)
                    if patch:
                        trial.outcomes[patch.key] = outcome
                    else:
                        trial.on_base = outcome

        self._in_views(run_on, [None, *contenders])

    def _settle_updates(self, backed: Callable[[Patch], set[str]]) -> set[tuple[str, str]]:
        """Decides which changes to the base's tests are updates, and which are faults.

        It gives the brought tests that earn nothing, each with its trial's key.
        """
        suite, void, newer = self.suite, set[tuple[str, str]](), set[tuple[str, str]]()
        for key, found in self.findings.items():
            own = (t for t in self._trials if key in t.authors and t.command == suite.command)
            trial = next(own, None)
            void |= {(trial.key, n) for n in updates.sort_rewritten(found, suite, trial) if trial}
            if trial and found.updated:
                newer |= {(trial.key, n) for n in (found.updated if trial.only else trial.demands)}
        shown = {key: self._shown(found) - void for key, found in self.findings.items()}
        unbacked = {}
        for key, found in self.findings.items():
            given = backed(found.patch)
            passed = {name for _, name in shown[key] & newer}
            unbacked[key] = sorted(
                {*found.updated, *passed.intersection(self.broken(found))} - given
            )
            self._excused[key] = {*unbacked[key], *given}
        for key, found in self.findings.items():
            rivals = (k for k, f in self.findings.items() if not (unbacked[k] or self.broken(f)))
            gains = [shown[rival] - newer for rival in rivals]
            if unbacked[key] and any(gain and gain >= shown[key] - newer for gain in gains):
                found.faults.append(
                    f"it changes what {suite.in_words(unbacked[key])} expects, while another "
                    "attempt does as much and keeps it"
                )
                void |= shown[key] & newer
        self._add_fault("update", "the base's expectations", lambda f: unbacked[f.patch.key][:1])
        return void

    def _shown(self, found: Findings) -> set[tuple[str, str]]:
        """The tests that the patch passes and the base fails, each with its trial's key."""
        gains = {("", name) for name in self.fixed(found)}
        for trial in self._trials if not found.switched_off else ():
            passed = trial.passing(trial.outcomes.get(found.patch.key))
            gains |= {(trial.key, name) for name in passed & trial.demands}
        return gains

    def _weighed_faults(self, found: Findings, void: set[tuple[str, str]]) -> list[str]:
        """A patch's faults, less the silencing of tests that count as broken already.

        That is held against it a second time only if it gains nothing, or if a rival gains as much
        without. A real fix may drop a check that it outdates, and must not lose to a wrong one that
        breaks the same test.
        """
        gains, broken = self._shown(found) - void, set(self.broken(found))
        rivals = (rival for rival in self.findings.values() if not rival.tampered)
        if not gains or any(self._shown(rival) >= gains for rival in rivals):
            return found.faults
        counted = {fault for fault, tests in found.tampered.items() if broken.issuperset(tests)}
        return [fault for fault in found.faults if fault not in counted]

    def _add_suite(self, void: set[tuple[str, str]]) -> None:
        suite, everyone = self.suite, self.findings.values()
        for name in sorted({name for f in everyone for name in (*self.fixed(f), *self.broken(f))}):
            before = suite.results.get(name, _UNREACHED)
            column = {
                found.patch.key: found.suite[name]
                for found in everyone
                if name in found.suite and name not in self._excused[found.patch.key]
                if not (found.switched_off and found.passes(name))
            }
            self._add(self.tests, "suite", "", name, before, column)
        self._add_fault(
            "check", "the checks, and its own tests", lambda f: self._weighed_faults(f, void)[:1]
        )
        self._add_fault("canary", "a test that must fail", lambda f: [f.switched_off])
        self._add_fault("idle", "the command", self._idleness)
        old_build = builds.UNBUILT.format
        self._add_fault(
            "build", "its own build", lambda f: [f.old_build and old_build(f.old_build)]
        )

    def _idleness(self, found: Findings) -> list[str]:
        outcomes = self.suite.outcome, found.whole
        is_red = all(outcome and outcome.status != "pass" for outcome in outcomes)
        return ["it leaves the command red, and is seen to fix nothing"] * (
            is_red and not self._shown(found)
        )

    def _add_fault(
        self, origin: Origin, label: str, faults_of: Callable[[Findings], Sequence[str]]
    ) -> None:
        faults = {key: "".join(faults_of(found)) for key, found in self.findings.items()}
        if column := {key: verdicts.failed(fault) for key, fault in faults.items() if fault}:
            self._add(self.tests, origin, origin, label, verdicts.PASSED, column)

    def _add_brought(self, void: set[tuple[str, str]]) -> None:
        for trial in self._trials:
            assert trial.on_base
            honest = {k: o for k, o in trial.outcomes.items() if not self.findings[k].switched_off}
            rows = {key: trial.results(outcome) for key, outcome in honest.items()}
            for name, before in trial.results(trial.on_base).items():
                passed = name not in trial.demands
                # A test of the base that a patch has updated is not held against it here either.
                asked = (key for key in rows if not (passed and name in self._excused[key]))
                column = {key: rows[key][name] for key in asked}
                matters = any((result.status == "pass") != passed for result in column.values())
                if matters and (trial.key, name) not in void and not (trial.is_script and passed):
                    self._add(self.tests, "brought", trial.key, name, before, column, trial.authors)
            if trial.is_script:
                self._add_output(trial, trial.on_base)

    def _add_output(self, script: Trial, on_base: Outcome) -> None:
        """Adds a case for what a script prints, if a patch changes that."""

        def value(outcome: Outcome) -> Result:
            seen = outcome.printed, outcome.exit_code
            return Result("pass", outcome.last_line[:200], digest(seen))

        before, values = value(on_base), {key: value(o) for key, o in script.outcomes.items()}
        if any(result.behaviour != before.behaviour for result in values.values()):
            column = dict.fromkeys(self.findings, NOT_RUN) | values
            trial = digest(script.command, on_base.printed, sorted(column.items()))
            self._add(self.inputs, "brought", trial, script.command, before, column)

    def _leaders(self, contenders: Sequence[Findings]) -> list[Findings]:
        """Those for which no other passes the same tests and more."""

        def passed(found: Findings) -> set[str]:
            results = ((c, self.results[c.key].get(found.patch.key, c.on_base)) for c in self.tests)
            return {case.key for case, result in results if result.status == "pass"}

        marks = [(found, passed(found)) for found in contenders if found.patch.normal.key]
        return [found for found, own in marks if not any(own < other for _, other in marks)]

    def _add_replays(self, leaders: Sequence[Findings], prompt: str) -> None:
        replays = Replays(self._base, self.suite, leaders, self._trials, prompt, self._in_views)
        for call in replays.run():
            column = dict.fromkeys(self.findings, NOT_RUN) | call.results
            trial = "varied" if call.is_varied else "recorded"
            self._add(self.inputs, "call", trial, call.label, call.on_base, column)

    def _add(
        self,
        cases: list[PatchCase],
        origin: Origin,
        trial: str,
        label: str,
        before: Result,
        column: dict[str, Result],
        authors: Iterable[str] = (),
    ) -> None:
        key, size = digest(origin, trial, label), len(label) + 1000 * (origin != "suite")
        case = PatchCase(key, partial(str, label), size, origin, trial, before, frozenset(authors))
        cases.append(case)
        self.results[key] = column
