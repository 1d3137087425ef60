"""Turns pools into a ranker's training and validation data, by running their candidates."""

import os
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ..errors import InputError
from ..evaluation.grading import Grader
from ..evidence.gathering import Gatherer
from ..formats.pool_files import Pool, entries
from ..hashing import digest
from ..methods import lever
from ..problem import Candidate, Problem
from ..rankers.hyperparameters import HParams, LeverHParams, RankEFHParams
from ..rankers.inputs import RankerInput
from ..rankers.labels import CLASSES, CORRECT, Example, feedback_target, label_of
from ..results import Failure
from . import splits
from .progress import Corpus, Labelled

NOT_RUN = (
    "these verdicts come from no run, so every wrong candidate counts as an intent error; "
    "the binary task suits them better"
)


@dataclass
class Selection:
    """The problems of a run, before any is labelled."""

    training: list[Problem]
    validation: list[Problem]
    failures: list[Failure]


def pool_name(pool: Pool) -> str:
    return os.path.basename(pool) if isinstance(pool, str | os.PathLike) else "(in memory)"


def select(
    pools: Sequence[Pool],
    validate: Sequence[Pool],
    exclude: Sequence[Pool],
    hparams: HParams,
    seed: int,
) -> Selection:
    failures: list[Failure] = []

    def read(given: Sequence[Pool]) -> list[Problem]:
        found = [entry for pool in given for entry in entries(pool)]
        failures.extend(entry for entry in found if isinstance(entry, Failure))
        return [entry.problem for entry in found if not isinstance(entry, Failure)]

    def among(problems: list[Problem], indexes: list[int]) -> list[Problem]:
        return [problems[index] for index in indexes]

    training, validation, excluded = read(pools), read(validate), read(exclude)
    if not training:
        raise InputError(failures[0].error if failures else "give a pool to train on")
    training = among(training, splits.apart_from(training, excluded))
    if validate:
        validation = among(validation, splits.apart_from(validation, excluded))
        training = among(training, splits.apart_from(training, validation))
    else:
        rest, held = splits.split(training, hparams.validation, seed)
        training, validation = among(training, rest), among(training, held)
    if not training:
        raise InputError("no problem is left to train on: all are excluded, or for validation")
    if hparams.problems:
        training = among(training, splits.at_most(training, hparams.problems, seed))
    training = [_for_training(problem, hparams, seed) for problem in training]
    return Selection(training, validation, failures)


def _for_training(problem: Problem, hparams: HParams, seed: int) -> Problem:
    """With its share of the candidates, and the reference solution as one more."""
    count, reference = len(problem.candidates), problem.reference
    if reference is None or not count:
        return problem
    rng = random.Random(digest(seed, problem.prompt))
    kept = sorted(rng.sample(range(count), max(round(count * hparams.subsample), 1)))
    gold = [Candidate(text=reference.solution)] if hparams.gold and reference.solution else []
    if reference.labels is not None:
        labels = [reference.labels[index] for index in kept] + [True] * len(gold)
        reference = reference.model_copy(update={"labels": labels})
    candidates = [problem.candidates[index] for index in kept] + gold
    return problem.model_copy(update={"candidates": candidates, "reference": reference})


def labelled(gatherer: Gatherer, grader: Grader, hparams: HParams) -> Labelled:
    masses = groups = None
    evidence, read = gatherer.evidence, gatherer.ranker_inputs(hparams)
    kind = evidence.kind
    if isinstance(hparams, LeverHParams):
        own = lever.own_likelihoods(evidence.samples, normalize=kind.normalizes_likelihood)
        masses = lever.masses(evidence.programs, own)
        groups = lever.same_results(evidence.outputs(), evidence.programs)
    examples, verdicts = [], grader.verdicts()
    for (shown, listing), verdict, program in zip(read, verdicts, evidence.programs, strict=True):
        # A small decoder that learns the parser's messages gives them for programs that parse.
        is_told = hparams.surprisal and program.syntax_error()
        is_written = isinstance(hparams, RankEFHParams) and not is_told
        feedback = feedback_target(verdict, listing) if is_written else ""
        examples.append(Example(shown, label_of(verdict), listing.place_of(verdict.line), feedback))
    is_coarse = len(CLASSES[hparams.objective]) > 2 and not grader.runs_programs
    return Labelled(kind.name, examples, [NOT_RUN] * is_coarse, masses, groups)


def corpus_of(
    selection: Selection, results: Iterable[Labelled | Failure], advance: Callable[[], object]
) -> Corpus:
    """`results` are for the training problems, and then for the validation ones."""
    corpus = Corpus(failures=list(selection.failures))
    problems = [*selection.training, *selection.validation]
    by_task: dict[str, dict[RankerInput, Example]] = {}
    for index, found in enumerate(results):
        advance()
        if isinstance(found, Failure):
            corpus.failures.append(replace(found, error=f"problem {found.id}: {found.cause}"))
            continue
        corpus.warnings.update(found.warnings)
        if index >= len(selection.training):
            corpus.validation.append(found)
            continue
        corpus.kinds.add(found.kind)
        distinct = by_task.setdefault(splits.problem_marks(problems[index])[0], {})
        for example in found.examples:
            distinct.setdefault(example.shown, example)
    corpus.training = [list(distinct.values()) for distinct in by_task.values()]
    _require_both_outcomes(corpus)
    return corpus


def _require_both_outcomes(corpus: Corpus) -> None:
    right = {example.label == CORRECT for problem in corpus.training for example in problem}
    if not right:
        raise InputError(f"no training problem could be labelled; {corpus.failures[0].error}")
    if len(right) == 1:
        every = "correct" if right.pop() else "wrong"
        raise InputError(f"every training candidate is {every}, so there is nothing to tell apart")
