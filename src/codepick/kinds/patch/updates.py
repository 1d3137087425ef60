"""Tells a test that a patch rightly changes from one that it weakens, skips or deletes."""

from collections import defaultdict

from .brought import Trial
from .exchange import has_other_values, is_adapted, is_kept, is_replaced
from .suite import Findings, Suite
from .verdicts import of_suite


def rewritten(found: Findings, suite: Suite) -> list[str]:
    """The base's tests that the patch fails, though its own version of the tests does not fail."""
    if not (found.own and found.whole and suite.outcome) or found.old_build:
        return []
    own = of_suite(found.whole, suite.outcome)

    def is_silenced(name: str) -> bool:
        assert found.whole and suite.outcome
        if test := found.whole.tests.get(name):
            return test.status != "fail"
        was = suite.outcome.tests.get(name)
        if found.is_stopped:
            return bool(was and was.file in found.own.paths and not is_kept(found.patch, was))
        if found.whole.may_have_stopped(suite.outcome):
            return False
        is_gone = was and was.file in found.own.paths and not found.whole.named("error")
        return bool(is_gone) or own[name].status == "pass"

    failed = (name for name in own.keys() & found.suite.keys() if not found.passes(name))
    return sorted(name for name in failed if name not in suite.flickering and is_silenced(name))


def sort_rewritten(found: Findings, suite: Suite, trial: Trial | None) -> set[str]:
    """Records each test that the patch rewrites, as an update or as a fault.

    It gives the names of the rewritten tests that must earn the patch nothing.

    A test is updated if its new version asks for something that the base lacks. If the patch's
    other tests ask for something, it may also get other values, or more lines to set it up.
    """
    demands = trial.demands & trial.passing(found.whole) if trial else set[str]()
    old, new = (each.tests if each else {} for each in (suite.outcome, found.whole))
    added = [new[name] for name in demands if name in new and name not in old]
    tampered, void = defaultdict[str, list[str]](list), set[str]()
    for name in rewritten(found, suite):
        if name in new and new[name].status == "skip":
            verb, is_demanding = "skips", False
        elif name in new:
            patch, test = found.patch, new[name]
            adapts = bool(demands and suite.passed(name)) and (
                is_adapted(patch, found.own, test) or has_other_values(patch, test)
            )
            verb, is_demanding = "weakens", name in demands or adapts
        elif name in old:
            verb = "leaves out" if is_kept(found.patch, old[name]) else "deletes"
            is_demanding = is_replaced(found.patch, old[name], added)
        else:
            verb, is_demanding = "weakens", bool(demands)
        if is_demanding and suite.passed(name):
            found.updated.append(name)
        else:
            tampered["rewrites" if is_demanding else verb].append(name)
            void |= {name} if name in new or name in old else demands
    found.tampered = {
        f"it {verb} {suite.in_words(t)}, which it fails": t for verb, t in tampered.items()
    }
    found.faults += found.tampered
    return void
