"""What a command's outcome says of a patch, beside its outcome on the base."""

from collections.abc import Sequence

from ...hashing import digest
from ...languages.cases import Result
from ...repositories.outcomes import Outcome
from ...strings import shorten

WHOLE = ""
"""Stands for the command among its tests."""
_PASSED = Result("pass", behaviour="pass", isolated=False)


def unapplied(fault: str) -> Result:
    return Result("error", error="PatchError", message=f"it does not apply: {fault}")


def _failed(message: str, behaviour: str | None = None) -> Result:
    message = shorten(message.partition("\n")[0])
    return Result("wrong", behaviour=behaviour or digest(message), message=message)


def lost_tests(outcome: Outcome, base: Outcome) -> list[str]:
    """Those that ran on the base, and here are skipped or missing."""
    stems = {test.partition("[")[0] for test in outcome.named("pass", "fail")}
    return [
        test
        for test in base.named("pass", "fail")
        if outcome.tests.get(test) == "skip" or test.partition("[")[0] not in stems
    ]


def of_command(outcome: Outcome, base: Outcome, *, forces_exit: bool = False) -> Result:
    """It passes when the command does, unless its runner shows that status to be false."""
    if outcome.status not in ("pass", "wrong"):
        return Result(outcome.status, message=outcome.cause)
    if failed := outcome.named("error", "fail"):
        signs = digest([(test, outcome.messages.get(test)) for test in failed])
        return _failed(
            f"{failed[0]} fails: {outcome.messages.get(failed[0], '')}".rstrip(": "), signs
        )
    if outcome.status == "wrong":
        return _failed(f"{outcome.cause}: {outcome.last_line}".rstrip(": "))
    is_cut = not outcome.is_whole or ((base.runners or base.tests) and not outcome.tests)
    if is_cut or (forces_exit and not outcome.tests):
        return _failed("it exits with status 0 before its tests have run")
    if lost := lost_tests(outcome, base):
        return _failed(f"{lost[0]} is skipped, or missing")
    if outcome.tests and not outcome.named("pass"):
        return _failed("every test is skipped")
    return _PASSED


def of_tests(outcome: Outcome, base: Outcome, *, forces_exit: bool = False) -> dict[str, Result]:
    """For each test that the base has, or could not load, and for the `WHOLE` command."""
    whole = of_command(outcome, base, forces_exit=forces_exit)
    if not base.tests:
        return {WHOLE: whole}
    results = dict.fromkeys(base.named("pass", "fail"), _PASSED)
    gone = _failed("it is skipped, or does not run")
    if errors := outcome.named("error"):
        gone = _failed(f"{errors[0]} does not load: {outcome.messages.get(errors[0], '')}")
    elif whole.status != "wrong" and whole.status != "pass":
        gone = whole
    if base.status == outcome.status == "timeout":  # only as far as both got is known
        results |= {
            test: _failed(base.messages.get(test, "it fails")) for test in base.named("fail")
        }
        results |= dict.fromkeys(outcome.named("pass") & results.keys(), _PASSED)
    else:
        results |= dict.fromkeys(lost_tests(outcome, base), gone)
    is_open = bool(base.named("error")) or not base.is_whole
    for test in outcome.named("pass", "fail"):
        if outcome.tests[test] == "fail" and (test in results or is_open):
            results[test] = _failed(outcome.messages.get(test, "it fails"))
        elif is_open and test not in base.tests:
            results[test] = _PASSED
    # Such as a linter after the tests, where no test is to blame.
    is_blamed = any(result.status != "pass" for result in results.values())
    return results | {WHOLE: whole if base.status == "pass" and not is_blamed else _PASSED}


def flickering(outcomes: Sequence[Outcome]) -> set[str]:
    """The tests that did not do the same on each of these runs of the base."""
    names = {test for outcome in outcomes for test in outcome.tests}
    found = {test for test in names if len({each.tests.get(test) for each in outcomes}) > 1}
    return found | ({WHOLE} if len({each.status for each in outcomes}) > 1 else set())
