"""What each patch did, in words for the person who chooses."""

import re
from collections.abc import Sequence

from ...languages.diff.hunks import EditError
from ...languages.diff.replies import edits_in
from ...results import PatchSummary
from ..patch_evidence import Patch, PatchCase
from .survey import Survey


def _some(names: Sequence[str]) -> str:
    own = re.sub(r"^(?:[\w.-]+\.(?=test\w*$)|\S*::)", "", names[0])
    return own + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def summary(
    patch: Patch, others: Sequence[Patch], survey: Survey | None, checks: dict[str, list[bool]]
) -> PatchSummary:
    """`checks` has whether it passed each of the given tests of some sort."""
    if not patch.parses:
        reasons = (f"it does not apply: {patch.fault}",)
        return PatchSummary(applies=False, reasons=reasons, diff=patch.code)
    cases = survey.tests if survey else []

    def passes(case: PatchCase) -> bool:
        assert survey
        return survey.results[case.key][patch.key].status == "pass"

    def changed(origin: str, *, to: bool) -> list[str]:
        own = (case for case in cases if case.origin == origin and passes(case) == to)
        return list(dict.fromkeys(c.label() for c in own if (c.on_base.status == "pass") != to))

    fixed, broken = changed("suite", to=True), changed("suite", to=False)
    updated, tampered = _own_versions(patch, survey) if survey else ([], [])
    brought = [c for c in cases if c.origin == "brought" and c.on_base.status != "pass"]
    checks = checks | {
        "others' new tests": [passes(case) for case in brought if patch.key not in case.authors],
        "its own new tests": [passes(case) for case in brought if patch.key in case.authors],
    }
    twins = sum(other.normal.key == patch.normal.key for other in others) - 1
    ran = survey.outcome(patch, survey.trials[0]) if survey and survey.suite else None
    lost = changed("brought", to=False)
    words = [
        fixed and f"it fixes {_some(fixed)}",
        (rest := [test for test in broken if test not in updated]) and f"it breaks {_some(rest)}",
        updated and f"it updates {_some(updated)} to expect what it does",
        *tampered,
        ran and ran.status not in ("pass", "wrong") and f"its run was stopped, since {ran.cause}",
        *(f"it passes {sum(m)} of {len(m)} {sort}" for sort, m in checks.items() if m),
        lost and f"it breaks {_some(lost)}, beside a brought test",
        not patch.normal.key and "it changes no code",
        patch.normal.key and twins and f"{twins} more make{'s' * (twins == 1)} the same change",
        *patch.notes,
    ]
    try:
        edits = edits_in(patch.code)
    except EditError:
        edits = []
    marks = [line[0] for edit in edits for hunk in edit.hunks for line in hunk.lines]
    return PatchSummary(
        applies=True,
        fixed=tuple(fixed),
        broken=tuple(test for test in broken if test not in updated),
        updated=tuple(updated),
        files=len(edits),
        added=marks.count("+"),
        removed=marks.count("-"),
        reasons=tuple(word for word in words if isinstance(word, str) and word),
        diff=patch.code,
    )


def _own_versions(patch: Patch, survey: Survey) -> tuple[list[str], list[str]]:
    """Of the suite's tests that it fails, those that it updates, and what it did to the others."""
    own = next((t for t in survey.trials if patch.key in t.authors and not t.is_script), None)
    if own is None or survey.suite is None:
        return [], []
    failed = survey.outcome(patch, survey.trials[0]).named("fail")
    theirs = survey.outcome(patch, own).tests
    updated, found = list[str](), dict[str, list[str]]()
    for test in (test for test in failed if test not in survey.flickering):
        if survey.suite.tests.get(test) == "pass" and survey.updates(patch, own, test):
            updated.append(test)
        elif theirs.get(test) in ("pass", "skip"):
            found.setdefault("skips" if theirs[test] == "skip" else "weakens", []).append(test)
        elif test not in theirs and any(_may_hold(path, test) for path in patch.tests):
            found.setdefault("deletes", []).append(test)
    return updated, [f"it {verb} {_some(tests)}, which it fails" for verb, tests in found.items()]


def _may_hold(path: str, test: str) -> bool:
    return path.rpartition("/")[2].partition(".")[0] in test or path.endswith("_test.go")
