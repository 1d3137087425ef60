"""Figures on real model samples, against those of other harnesses. The benchmarks run all pools."""

import gzip
import json
from importlib.util import find_spec

import pytest
from support import DATA, needs_data

import codepick

pytestmark = [needs_data, pytest.mark.xdist_group("pools")]
CODEGEN = DATA / "pools" / "humaneval-codegen16b.jsonl.gz"


def test_codet_and_the_verdicts_on_codets_own_samples():
    found = codepick.evaluate(CODEGEN, "codet", timeout=0.1)
    assert (found.problems, found.errors) == (164, [])
    # The only right sample for one problem imports pandas, which the authors' run lacked.
    more = bool(find_spec("pandas"))
    # What the authors' code prints for these samples.
    codet = [100 * found.methods["codet"][f"pass@{k}"] for k in (1, 2, 10)]
    assert codet == pytest.approx([36.77, 44.73, 59.36 + 100 * more / 164], abs=1)
    assert 100 * found.methods["random"]["pass@1"] == pytest.approx(22.12, abs=0.5)
    assert round(164 * found.methods["oracle"]["pass@1"]) == 121 + more

    theirs = json.loads(
        gzip.decompress((DATA / "expected" / "humaneval-codegen16b.verdicts.json.gz").read_bytes())
    )
    agreed = [
        verdict.passed == (word == "pass")
        for grading in codepick.check_pool(CODEGEN, timeout=0.1)
        for verdict, word in zip(grading.verdicts, theirs[grading.id], strict=True)
    ]
    assert sum(agreed) >= 0.995 * 16_400


@pytest.mark.parametrize(
    ("pool", "figures", "within"),
    [
        (
            "spider-gpt4",
            {"vote": 78.6, "first:executable=true": 78.4, "random": 77.4, "oracle": 84.8},
            2,
        ),
        ("wikitq-gpt35", {"random": 51.5, "oracle": 64.4}, 2),
        ("nl2bash-seq2seq", {"random": 23.9, "oracle": 51.5}, 0.1),
    ],
)
def test_a_pool_gives_its_published_figures(pool, figures, within):
    found = codepick.evaluate(DATA / "pools" / f"{pool}.jsonl.gz", figures)
    assert found.errors == []
    assert {name: 100 * found.methods[name]["pass@1"] for name in figures} == pytest.approx(
        figures, abs=within
    )
