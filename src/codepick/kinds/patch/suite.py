"""The project's own command and checks: on the base, and on each patch as it would be merged."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ...errors import InputError
from ...languages.cases import Result
from ...repositories import builds
from ...repositories.outcomes import Outcome
from ...repositories.runs import Runs, ViewSession
from ...strings import shorten
from ..patch_evidence import Patch
from . import blockers, canaries, dependencies, verdicts
from .exchange import TestFiles, Tests, affected, is_kept, own_tests, with_base_tests
from .layout import Layout
from .workspace import Base

_RERUNS = (2.0, 7), (30.0, 15)
"""The seconds for reruns of some tests, and the most reruns: at first, and once one flickers."""
_RERUN_SHARE, _MOST_RERUN = 0.1, 50


@dataclass
class Findings:
    """What is known of one patch."""

    patch: Patch
    session: ViewSession
    limit: float
    own: TestFiles
    """The patch's version of the tests that it changes."""
    code: str
    """The tree with the patch's code and the base's version of those tests."""
    whole: Outcome | None = None
    suite: dict[str, Result] = field(default_factory=dict)
    """The patch's result on each test, in the base's version of that test."""
    brought: Tests = field(default_factory=dict)
    """The tests that it adds or changes."""
    checks: dict[str, Outcome] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    """In words, all that counts against it besides the tests that it breaks."""
    tampered: dict[str, list[str]] = field(default_factory=dict)
    """Those of the `faults` that say how it silences tests of the base, each with the tests."""
    switched_off: str = ""
    old_build: str = ""
    is_stopped: bool = False
    """Whether the command fails with it before any test runs, though the base's tests run."""
    updated: list[str] = field(default_factory=list)
    """The base's tests that the patch fails because it changes what they expect."""

    def passes(self, test: str) -> bool:
        return self.suite[test].status == "pass"


class Suite:
    def __init__(
        self, base: Base, runs: Runs, layout: Layout, command: str, checks: Sequence[str]
    ) -> None:
        self._base, self._runs, self._layout, self.command = base, runs, layout, command
        self.session, limit = ViewSession(runs, "the base"), runs.limit(None)
        self.outcome = self.session.run(base.tree.name, command, limit) if command else None
        self._check_commands = checks
        self.checks: dict[str, Outcome] = {}
        self.results = verdicts.of_suite(self.outcome, self.outcome) if self.outcome else {}
        self.flickering: set[str] = set()

    def run_checks(self) -> None:
        for command in self._check_commands:
            ran = self.session.run(self._base.tree.name, command, self._runs.limit(None))
            if ran.exit_code in (126, 127) or ran.status not in ("pass", "wrong"):
                raise InputError(f"check: `{shorten(command, 80)}` cannot run: {ran.last_lines}")
            self.checks[command] = ran

    def passed(self, test: str) -> bool:
        """Whether the test passed on the base."""
        return test in self.results and self.results[test].status == "pass"

    def in_words(self, tests: Sequence[str]) -> str:
        known = self.outcome.tests.get(tests[0]) if self.outcome else None
        more = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
        if not (self.outcome and known and known.title):
            return quoted(tests[0]) + more
        files = {test.file for test in self.outcome.tests.values() if test.title == known.title}
        return quoted(known.title) + f" in {known.file}" * (len(files) > 1) + more

    def unrun(self, patch: Patch) -> Findings:
        compiles = any(map(builds.is_compiled, patch.after))
        own, code = own_tests(patch, self._layout), patch.tree
        limit = self._runs.limit(self.outcome, compiles=compiles)
        return Findings(patch, ViewSession(self._runs, "a candidate"), limit, own, code)

    def run(self, found: Findings) -> None:
        patch, session, base, layout = found.patch, found.session, self.outcome, self._layout
        is_base = patch.tree == self._base.tree.name
        if base:
            asked = self._base.repository, session, patch, self.command, found.limit
            found.whole = base if is_base else blockers.run_whole(*asked, base)
            layout = layout.knowing(base.report, found.whole.report)
        for command, before in self.checks.items():
            ran = session.run(patch.tree, command, max(found.limit, self._runs.limit(before)))
            found.checks[command] = ran
            self._note_failure(found, ran, before)
        found.own, found.code = own_tests(patch, layout), with_base_tests(self._base, patch, layout)
        if not (base and (whole := found.whole)):
            return
        code = patch.after.keys() - found.own.whole.keys()
        found.old_build = builds.unbuilt(self._base.repository, code, whole)
        found.switched_off = whole.report.switched_off * (not base.report.switched_off)
        if base.tests:
            found.is_stopped = whole.status == "wrong" and not whole.tests
            self._by_test(found, whole, base, layout)
            if whole.status == "pass" and whole.tests and not whole.has_canary:
                self._try_canaries(found, layout)
        else:
            self._by_status(found, whole, base, layout)
        if found.old_build:
            found.suite, found.brought, found.faults = dict(self.results), {}, []

    def share_blockers(self, everyone: Collection[Findings]) -> None:
        """A patch's tests may be what fails a linter, and they are to run on the others too."""
        left_out = tuple(sorted({name for found in everyone for name in found.session.left_out}))
        for session in (self.session, *(found.session for found in everyone)):
            session.left_out = left_out

    def _note_failure(self, found: Findings, ran: Outcome | None, before: Outcome | None) -> None:
        if ran and (result := verdicts.of_check(ran, before)).status != "pass":
            found.faults.append(f"it fails `{shorten(ran.failed_step, 60)}`: {result.message}")

    def _by_status(self, found: Findings, whole: Outcome, base: Outcome, layout: Layout) -> None:
        session, command = found.session, self.command
        old = session.run(found.code, command, found.limit) if found.own else whole
        found.suite = verdicts.of_suite(old, base)
        if whole.status != "pass" and old.status == "pass":
            message = verdicts.of_status(whole, old).message
            found.faults.append(f"it fails its own tests: {message}")
        if old.status == "pass" and not old.tests:
            self._try_canaries(found, layout)

    def _try_canaries(self, found: Findings, layout: Layout) -> None:
        tree, code, limit = self._base.tree, found.code, found.limit
        if code != tree.name:
            if canaries.passes(self._runs, found.session, tree, code, layout, self.command, limit):
                found.switched_off = canaries.PASSED

    def _by_test(self, found: Findings, whole: Outcome, base: Outcome, layout: Layout) -> None:
        own, results = found.own, verdicts.of_suite(whole, base)
        unpassed = {name for name, result in results.items() if result.status != "pass"}
        changed = affected(found.patch, own, layout, base.tests, whole.tests)
        is_new = {
            name: test.file in own.paths or not test.file or bool(own.paths - layout.holders)
            for name, test in whole.tests.items()
            if name not in base.tests
        }
        if found.code != found.patch.tree:
            # A test that the patch leaves unchanged, and fails, need not be run again.
            failing = {n for n in whole.named("fail") if whole.tests[n].file not in own.paths}
            moved = {n for n, r in results.items() if (r.status == "pass") != self.passed(n)}
            unrun = {n for n, r in results.items() if r.status != "pass" and n not in whole.tests}
            doubted = (changed.perhaps | unrun | moved - failing) & self.results.keys()
            results = {n: r for n, r in results.items() if n not in doubted and not is_new.get(n)}
            if only := {name: base.tests[name] for name in (*doubted, *base.named("error"))}:
                is_known = all(base.tests[name].file for name in base.named("error"))
                again = found.session.run(
                    found.code, self.command, found.limit, only if is_known else None
                )
                rerun = verdicts.of_suite(again, base).items()
                results |= {n: r for n, r in rerun if n in doubted or n not in base.tests}
        found.suite = results
        found.brought = {
            name: test
            for name, test in whole.tests.items()
            if own and test.status in ("pass", "fail")
            if (name in changed.perhaps and test.file in ("", *own.paths))
            or (name not in results and (is_new.get(name) or test.file in own.paths))
            or (name in results and test.status == "pass" and not found.passes(name))
        }
        self._note_own_failures(found, whole, base)
        silenced = [
            name
            for name in sorted(unpassed.difference(whole.named("fail")) & results.keys())
            if self.passed(name) and found.passes(name) and is_kept(found.patch, base.tests[name])
        ]
        if silenced and not (whole.named("error") or found.is_stopped):
            found.faults.append(f"it keeps {self.in_words(silenced)} from running")

    def _note_own_failures(self, found: Findings, whole: Outcome, base: Outcome) -> None:
        """Records the patch's failures that its results on the base's tests do not show."""
        is_harmed = any(self.passed(name) and not found.passes(name) for name in found.suite)
        for name in whole.named("error", "fail"):
            was_failing = name in base.tests and base.tests[name].status in ("error", "fail")
            is_known = not found.passes(name) if name in found.suite else was_failing
            if not (is_known or (is_harmed and whole.tests[name].status == "error")):
                test = whole.tests[name]
                title, message = test.title or name, verdicts.gist(test.message)
                found.faults.append(f"it fails its own {quoted(title)}: {message}".rstrip(": "))
                break
        if found.is_stopped:
            cause = shorten(whole.complaint(base) or whole.last_lines)
            found.faults.append(f"the command fails with it before any test runs: {cause}")
        if has_run := bool(whole.tests):
            self._note_failure(found, whole.other_failure, base.other_failure)
        if (gate := base.other_failure) and whole.status == "pass":
            found.suite[gate.failed_step] = verdicts.PASSED
        is_cut_off = not has_run or (base.report.is_whole and not whole.report.is_whole)
        if whole.status == "pass" and is_cut_off:
            found.switched_off = "it exits with status 0 before its tests have run"

    def find_flickering(self, everyone: Collection[Findings]) -> None:
        """Reruns on the base the tests whose result a patch changes, to find the flaky ones.

        Nothing is rerun if every patch changes the same results.
        """
        base, moved = self.outcome, list[set[str]]()
        for found in everyone:
            ran = found.whole.named("pass", "fail") if found.whole else []
            names = self.results.keys() & (ran if base and base.tests else found.suite.keys())
            own = {n for n in names if n in found.suite and found.passes(n) != self.passed(n)}
            moved.append(own if len(own) <= _MOST_RERUN else set())
        names, are_alike = set[str]().union(*moved), moved[1:] and moved[1:] == moved[:-1]
        if base and names and not are_alike and base.status != "timeout":
            tree, limit = self._base.tree.name, self._runs.limit(None)
            self.flickering |= self._unsteady(self.session, tree, limit, base, names, _RERUNS)

    def confirm_breaks(self, found: Findings) -> None:
        """Reruns the tests that the patch breaks, since a flaky test may have failed only once."""
        if (whole := found.whole) and whole.status == "wrong":
            names = {n for n in whole.named("fail") if self.passed(n) and n not in self.flickering}
            if names and len(names) <= _MOST_RERUN and names.isdisjoint(found.brought):
                run = found.session, found.patch.tree, found.limit
                self.flickering |= self._unsteady(*run, whole, names, [(0, 1)])

    def _unsteady(
        self,
        session: ViewSession,
        tree: str,
        limit: float,
        first: Outcome,
        names: set[str],
        budgets: Sequence[tuple[float, int]],
    ) -> set[str]:
        """Reruns the named tests, and gives those whose results vary.

        Once one varies, a larger budget is spent, since others may only have been lucky.
        """

        def passing(outcome: Outcome) -> set[str]:
            results = verdicts.of_suite(outcome, first)
            return {name for name in names if results[name].status == "pass"}

        only = {name: first.tests[name] for name in names} if first.tests else None
        reruns, found = list[Outcome](), set[str]()
        for seconds, most in budgets:
            allowed = max(seconds, _RERUN_SHARE * first.seconds)
            while len(reruns) < most and sum(each.seconds + 0.1 for each in reruns) <= allowed:
                reruns.append(session.run(tree, self.command, limit, only, len(reruns) + 1))
            passes = list(map(passing, reruns))
            found = set.union(*passes) - set.intersection(*passes)
            # A test may depend on those before it, which only another whole run can show.
            if differing := (passes[0] ^ passing(first)) - found:
                again = session.run(tree, self.command, limit, None, 1)
                found |= differing & (passing(again) ^ passing(first))
            if not found or names <= found:
                break
        return found


def quoted(title: str) -> str:
    return f'"{title}"' if " " in title else title


def require_runnable(
    command: str, base: Outcome, files: Collection[str], patches: Sequence[Patch], field: str
) -> None:
    """Raises `InputError` if the command cannot run on the base at all.

    A failure that a patch might mend, such as a test of a function to come, is allowed.
    """
    if base.status == "pass" or base.named("pass", "fail"):
        return
    if base.status == "memory":
        raise InputError(f"{field}: on the base, {base.cause}; allow more with --memory")
    added = [path for patch in patches for path in patch.after]
    is_empty = base.report.runners and not base.tests and not any(map(Layout().is_test, added))
    cause = base.last_lines
    if name := dependencies.missing_in(base, [*files, *added]):
        is_python = "No module named" in f"{base.first_error}{base.output}"
        cause = f"it needs {name}, which is not installed; install it"
        cause += ", or give --python" * is_python
    elif not (base.exit_code in (126, 127) or (is_empty and base.status == "wrong")):
        return
    raise InputError(f"{field}: `{shorten(command, 80)}` cannot run on the base: {cause}")
