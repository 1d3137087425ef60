"""Model-written, model-labelled cases, each after a kind of fault that other harnesses have."""

from pathlib import Path

import pytest
from support import json_lines

import codepick

CASES = json_lines(Path(__file__).with_name("cases.jsonl").read_text())


def is_right(case, **options):
    strict = case["meta"].get("strict", False)
    [verdict] = codepick.check(codepick.Problem(**case), strict=strict, **options)
    return verdict.passed == (case["meta"]["expected"] == "pass")


@pytest.mark.parametrize("sandbox", ["auto", "none"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_gets_its_verdict(case, sandbox):
    assert is_right(case, timeout=0.4, sandbox=sandbox), case["meta"]["why"]


@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
@pytest.mark.parametrize(
    "case",
    json_lines(Path(__file__).with_name("verdicts.jsonl").read_text()),
    ids=lambda c: c["id"],
)
def test_a_reported_case_gets_its_verdict(case):
    assert is_right(case, timeout=2), case["meta"]["why"]
