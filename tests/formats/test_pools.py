import gzip
import json

import pytest

import codepick

PROBLEMS = [
    {
        "id": "a",
        "prompt": "Größe – f(x)",
        "entry_point": "f",
        "candidates": ["def f(x): return '\u00e9'"],
        "meta": {"Key": 1},
    },
    {
        "id": "b",
        "prompt": "two",
        "candidates": [{"text": "x", "logprob": -1.5}],
        "reference": {"labels": [True]},
    },
]
CLEAN = "".join(json.dumps(problem, ensure_ascii=False) + "\n" for problem in PROBLEMS)


def read(tmp_path, data):
    (tmp_path / "pool").write_bytes(data if isinstance(data, bytes) else data.encode())
    return list(codepick.read_pool(tmp_path / "pool"))


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(CLEAN.encode()),
        gzip.compress(CLEAN.encode("utf-16")),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        "\n" + CLEAN.replace("\n", "\r\n  \r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        json.dumps(PROBLEMS),
        json.dumps(PROBLEMS, indent=2),
        "\n".join(json.dumps(problem, indent=2) for problem in PROBLEMS),
        CLEAN.replace('"prompt"', '"Prompt"')
        .replace("entry_point", "entryPoint")
        .replace('"text"', '"TEXT"'),
        CLEAN.replace('"id"', '"tests": null, "task_id"'),
    ],
)
@pytest.mark.filterwarnings("ignore::codepick.CodepickWarning")
def test_a_pool_reads_the_same_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, data) == [codepick.Problem(**problem) for problem in PROBLEMS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"prompt": "x", "candidates": [', "not valid JSON"),
        ('{"prompt": "x"}', "candidates: this field is required"),
        ('{"prompt": 3, "candidates": []}', "prompt: should be a valid string, not 3"),
        ('{"prompt": "", "candidates": "x"}', "candidates: should be a valid list"),
        ('{"prompt": "", "candidates": ["a", 5]}', "candidates[1]: a candidate is text"),
        ('{"prompt": "", "candidates": [], "kind": "rust"}', "kind: should be 'function'"),
        ('{"prompt": "", "candidates": [], "test": []}', "did you mean 'tests'"),
        (
            '{"prompt": "", "candidates": [], "tests": [{"args": [1]}]}',
            "tests[0].expected: this field is required",
        ),
        (
            '{"prompt": "", "candidates": ["a"], "reference": {"labels": []}}',
            "0 entries for 1 candidates",
        ),
        ('{"prompt": "", "Prompt": "", "candidates": []}', "given twice"),
        ('{"prompt": "", "candidates": [], "pool_version": 2}', "newer than this codepick"),
        ('{"task_id": "x", "completion": ""}', "codepick convert"),
        ("7", "expected an object"),
        ('{"a": ' * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_and_the_rest_are_read(tmp_path, line, cause):
    first, second = CLEAN.splitlines()
    before, failure, after = read(tmp_path, f"{first}\n\n{line}\n{second}\n")
    assert (before.id, after.id) == ("a", "b")
    assert failure.error.startswith(f"{tmp_path / 'pool'}:3: ") and cause in failure.error


@pytest.mark.parametrize(
    "first", ['{"prompt": "x", "candidates": [', '{"prompt": "x",', "[1, 2", "junk"]
)
def test_a_bad_first_line_does_not_hide_the_rest(tmp_path, first):
    assert [found.id for found in read(tmp_path, f"{first}\n{CLEAN}")][-2:] == ["a", "b"]


def test_a_cut_off_archive_keeps_what_came_before(tmp_path):
    lines = "".join(json.dumps({"prompt": str(n**9), "candidates": []}) + "\n" for n in range(9000))
    *problems, failure = read(tmp_path, gzip.compress(lines.encode())[:-2000])
    assert len(problems) > 8000 and "cut short" in failure.error


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"[]", "empty list"),
        (b"a,b\n1,2\n", "one JSON object on each line"),
        (b"PAR1\0", "Parquet"),
        ('{"prompt": "Привет"}'.encode("cp1251"), "save it as UTF-8"),
    ],
)
def test_a_file_that_is_no_pool_gets_one_message(tmp_path, data, cause):
    with pytest.raises(codepick.InputError, match=cause):
        read(tmp_path, data)


def test_unknown_fields_are_kept_as_meta(tmp_path):
    [problem] = read(tmp_path, '{"prompt": "", "candidates": [], "difficulty": 3}')
    assert (problem.id, problem.meta) == (0, {"difficulty": 3})


def test_a_pool_is_streamed():
    taken = []

    def endless():
        while True:
            taken.append(1)
            yield {"prompt": "", "candidates": ["def f(): ..."]}

    results = codepick.rank_pool(endless(), "first", workers=1)
    assert next(results).best == 0 and len(taken) < 100
    results.close()
