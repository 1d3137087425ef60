"""Figures on real model samples, against those of other harnesses. The benchmarks run all pools."""

import gzip
import json
from importlib.util import find_spec

import pytest
from support import DATA, needs_data

import codepick

pytestmark = [needs_data, pytest.mark.xdist_group("pools")]
CODEGEN = DATA / "pools" / "humaneval-codegen16b.jsonl.gz"


def authors_verdicts():
    stored = (DATA / "expected" / "humaneval-codegen16b.verdicts.json.gz").read_bytes()
    words = json.loads(gzip.decompress(stored))
    return {name: [word == "pass" for word in own] for name, own in words.items()}


def test_codet_ranks_its_own_samples_as_the_authors_code_does():
    # Their verdicts are the labels, since ours depend on which libraries are installed.
    labels = authors_verdicts()
    problems = map(json.loads, gzip.decompress(CODEGEN.read_bytes()).splitlines())
    pool = [problem | {"reference": {"labels": labels[problem["id"]]}} for problem in problems]
    found = codepick.evaluate(pool, "codet", timeout=0.1)
    assert (found.problems, found.errors) == (164, [])
    # What the authors' code prints for these samples.
    codet = [100 * found.methods["codet"][f"pass@{k}"] for k in (1, 2, 10)]
    assert codet == pytest.approx([36.77, 44.73, 59.36], abs=1)


def test_the_verdicts_on_codets_own_samples():
    theirs = authors_verdicts()
    ours = {
        grading.id: [verdict.passed for verdict in grading.verdicts]
        for grading in codepick.check_pool(CODEGEN, timeout=0.1)
    }
    agreed = [a == b for name in theirs for a, b in zip(ours[name], theirs[name], strict=True)]
    assert sum(agreed) >= 0.995 * 16_400
    assert sum(map(sum, ours.values())) / 164 == pytest.approx(22.12, abs=0.5)
    # The only right sample for one problem imports pandas, which the authors' run lacked.
    assert sum(map(any, ours.values())) == 121 + bool(find_spec("pandas"))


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
