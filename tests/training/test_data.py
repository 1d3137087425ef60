"""From pools to batches. None of this needs torch."""

from collections import Counter

import pytest
from graded_pools import FUNCTIONS, QUERY, SCRIPTS

from codepick import InputError, Problem
from codepick.pipeline.train_ranker import label
from codepick.rankers.hyperparameters import hparams_taken_from
from codepick.rankers.inputs import RankerInput
from codepick.rankers.labels import Example
from codepick.settings import PoolSettings
from codepick.training import splits, validation
from codepick.training.batches import Batches
from codepick.training.corpus import NOT_RUN, select
from codepick.training.progress import Labelled


def corpus_of(method, *pools, validate=(), exclude=(), **options):
    hparams = hparams_taken_from(method, {"validation": 0} | options)
    return label(
        select(pools, validate, exclude, hparams, 0), hparams, PoolSettings(), lambda: None
    )


def inputs_of(method, problem, **options):
    [examples] = corpus_of(method, [problem], **options).training
    return [example.shown for example in examples]


def problems(count, **fields):
    made = ({"id": f"P/{n}", "prompt": f"Task {n}", "candidates": ["x"]} for n in range(count))
    return [Problem(**own | {k: v(n) for k, v in fields.items()}) for n, own in enumerate(made)]


def test_a_ranker_reads_the_program_without_the_prompt_that_it_continues():
    [[raising, empty, right], _] = corpus_of("coderanker", FUNCTIONS).training
    assert raising.shown.lines == ("\ty = 0", "\treturn z")
    assert raising.shown.task == FUNCTIONS[0]["prompt"].strip()
    assert (raising.label, raising.line) == ("name-error", 1)
    assert (empty.label, right.label) == ("none-returned", "correct")


def test_comments_can_be_left_out_without_moving_the_faulty_line():
    commented = (
        'def total(x):\n    """Adds\n    up."""\n    # First\n    s = "#"  # Second\n    return z\n'
    )
    problem = FUNCTIONS[0] | {"candidates": [commented, "    return sum(x)"]}
    [[raising, _]] = corpus_of("coderanker", [problem], comments=False).training
    assert raising.shown.lines == ("def total(x):", '\ts = "#"', "\treturn z")
    assert raising.line == 2


def test_lever_reads_each_kind_of_result():
    assert [r.results for r in inputs_of("lever", SCRIPTS[0])] == [("float=0.25",), ("int=4",)]
    assert [(*r.lines, *r.results) for r in inputs_of("lever", QUERY)] == [
        ("select name from pet where kind = 'Cat'", "no rows"),
        ("select title from pet", "ERROR OperationalError no such column: title"),
        ("select name from pet where kind = 'cat'", "'Tom'"),
        ("select name from pet where kind in ('cat')", "'Tom'"),
    ]
    function = FUNCTIONS[0] | {"inputs": ["total([1, 2])"]}
    assert [r.results for r in inputs_of("lever", function)][1:] == [
        ("total([1, 2]) -> NoneType=None",),
        ("total([1, 2]) -> int=3",),
    ]
    assert {r.results for r in inputs_of("lever", function, result=False)} == {()}


def test_lever_reads_a_table(tmp_path):
    (tmp_path / "pet.csv").write_text("name,kind\nTom,cat\nRex,dog\n")
    table = {"schema": None, "database": {"pet": tmp_path / "pet.csv"}}
    found = inputs_of("lever", QUERY | table | {"reference": {"answer": ["Tom"]}})
    assert [shown.results[0][:7] for shown in found] == ["no rows", "ERROR O", "'Tom'"]


def test_what_lever_reads_does_not_depend_on_the_reference():
    problem = FUNCTIONS[0] | {"inputs": ["total([1, 2])"]}
    other = problem | {"reference": {"tests": ["assert total([9]) is None"]}}
    assert inputs_of("lever", problem) == inputs_of("lever", other)


def test_gold_programs_are_for_training_only():
    other = QUERY | {"id": "Pets/1", "prompt": "Name the cats."}
    corpus = corpus_of("lever", [QUERY], validate=[[other]])
    assert [e.label == "correct" for e in corpus.training[0]] == [False, False, True, True]
    assert len(corpus.validation[0].examples) == 3
    assert len(inputs_of("lever", QUERY, gold=False)) == 3


def test_pools_are_mixed_by_problem_and_subsampled():
    second = [FUNCTIONS[0] | {"candidates": ["    pass\n", "    return 7\n"]}]
    assert list(map(len, corpus_of("coderanker", FUNCTIONS, second).training)) == [4, 3]
    hparams = hparams_taken_from("coderanker", {"subsample": 0.25, "problems": 3, "validation": 0})
    many = {
        "candidates": lambda _: list("abcdefgh"),
        "reference": lambda _: {"labels": [True] + [False] * 7},
    }
    chosen = select([problems(10, **many), problems(10, **many)], (), (), hparams, 0).training
    assert sorted(Counter(problem.id for problem in chosen).values()) == [2, 2, 2]
    for problem in chosen:
        assert problem.reference.labels == [c.text == "a" for c in problem.candidates]
        assert len(problem.candidates) == 2


def test_a_split_keeps_a_problem_on_one_side_whatever_pool_it_is_in():
    reworded = problems(20, prompt=lambda n: f"Another way to put {n}")
    renamed = problems(20, id=lambda n: f"Q/{n}", prompt=lambda n: f" Task\n{n}")
    rest, held = splits.split([*problems(20), *reworded, *renamed], 0.25, seed=0)
    assert len(held) == 15
    assert not {index % 20 for index in rest} & {index % 20 for index in held}
    assert splits.split(problems(20), 0.25, seed=1) != splits.split(problems(20), 0.25, seed=0)


def test_sql_is_split_by_database_unless_there_is_only_one():
    several = problems(20, schema=lambda n: f"CREATE TABLE t{n % 5} (a)")
    _, held = splits.split(several, 0.4, seed=0)
    assert (len(held), len({index % 5 for index in held})) == (8, 2)
    assert splits.apart_from(several, several[:1]) == [n for n in range(20) if n % 5]
    one = problems(20, schema=lambda _: "CREATE TABLE t (a)")
    assert len(splits.split(one, 0.4, seed=0)[1]) == 8
    assert splits.apart_from(one, one[:1]) == list(range(1, 20))


def test_excluded_and_validation_problems_are_not_trained_on():
    hparams, pool = hparams_taken_from("lever", {}), problems(5)
    chosen = select([pool], [pool[:2]], [pool[1:3]], hparams, 0)
    assert ([p.id for p in chosen.training], [p.id for p in chosen.validation]) == (
        ["P/3", "P/4"],
        ["P/0"],
    )
    with pytest.raises(InputError, match="no problem is left"):
        select([pool], (), [pool], hparams, 0)


def test_problems_that_cannot_be_labelled_are_reported_and_the_rest_go_on():
    ungraded = {"id": "bare", "prompt": "def f():", "candidates": ["    pass"]}
    corpus = corpus_of("coderanker", [*FUNCTIONS, ungraded, {"prompt": 3}])
    assert len(corpus.training) == 2
    assert "problem bare: there is nothing to grade by" in corpus.failures[1].error
    with pytest.raises(
        InputError, match=r"no training problem could be labelled.*nothing to grade"
    ):
        corpus_of("coderanker", [ungraded])
    with pytest.raises(InputError, match="every training candidate is wrong"):
        corpus_of("coderanker", [FUNCTIONS[0] | {"candidates": ["    pass"]}])


def test_given_labels_only_suit_the_binary_task():
    pool = [FUNCTIONS[0] | {"reference": {"labels": [False, False, True]}}]
    assert NOT_RUN in corpus_of("coderanker", pool).warnings
    assert not corpus_of("coderanker", pool, task="binary").warnings


def examples(task, *labels):
    return [
        Example(RankerInput("python", task, (str(n),)), label) for n, label in enumerate(labels)
    ]


SKEWED = [
    examples("a", "correct", *["wrong-type"] * 4, "key-error"),
    examples("b", *["wrong-type"] * 2),
]


def batches(**options):
    return Batches(SKEWED, hparams_taken_from("coderanker", options), 0)


def test_an_epoch_holds_each_candidate_once_and_any_batch_can_be_made_again():
    made = [batches(batch_size=2).batch(number).draws for number in range(8)]
    flat = [example for batch in made for [example] in batch]
    assert Counter(flat[:8]) == Counter(flat[8:]) == Counter([*SKEWED[0], *SKEWED[1]])
    assert flat[:8] != flat[8:]
    in_turn = batches(batch_size=2)
    assert [in_turn.batch(number).draws for number in range(8)] == made


def test_class_weights_are_inverse_to_frequency():
    assert batches().class_weights() == pytest.approx([8 / 3, 8 / 3, 8 / 18])
    assert batches(samples=3, balance=True).class_weights() == pytest.approx([1, 1, 1])


def test_balanced_draws_are_fresh_and_skip_problems_with_one_outcome():
    draws = batches(samples=6, balance=True, batch_size=9).batch(0).draws
    for draw in draws:
        assert sorted(example.label for example in draw) == ["correct", "key-error", "wrong-type"]
    assert len(set(map(tuple, draws))) > 1


def test_validation_measures_ranked_pass_at_1_and_scores_only_what_matters():
    held_out = [Labelled("function", found, []) for found in SKEWED]
    scored = validation.worth_scoring(held_out)
    assert scored == [example.shown for example in SKEWED[0]]
    found = validation.figures(
        held_out, dict(zip(scored, [0.8, 0.8, 0.1, 0.1, 0.1, 0.1], strict=True))
    )
    assert found == pytest.approx({"pass@1": 0.25, "random": 1 / 12, "pairs": 0.9})


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("codet", {}, "can be trained are coderanker, rankef, lever"),
        ("lever", {"task": "binary"}, "task is an option of coderanker"),
        ("coderanker", {"task": "quaternary"}, "task: should be 'binary'"),
        ("coderanker", {"validation": 1}, "validation: should be less than 1"),
        ("coderanker", {"balance": True}, "balance needs `samples`"),
        ("rankef", {"strategy": "soft", "feedback_weight": 0}, "needs a feedback_weight"),
    ],
)
def test_bad_options_are_named(method, options, message):
    with pytest.raises(InputError, match=message):
        hparams_taken_from(method, options)
