"""Model-written, model-labelled cases, each after a kind of fault that other harnesses have."""

import json
from pathlib import Path

import pytest

import codepick

CASES = [
    json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case_gets_its_verdict(case, sandbox):
    [verdict] = codepick.check(codepick.Problem(**case), timeout=0.4, sandbox=sandbox)
    assert verdict.passed == (case["meta"]["expected"] == "pass"), case["meta"]["why"]
