"""One training run, from pools to a saved ranker."""

import os
import random
import shutil
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, cast

from ..cache.location import Location, locate
from ..cache.store import Cache, open_cache
from ..errors import CodepickWarning, InputError
from ..formats.overwriting import guarding
from ..formats.pool_files import Pool
from ..hashing import digest
from ..problem import Candidate, Problem
from ..rankers.hyperparameters import HParams, hparams_taken_from
from ..rankers.labels import CLASSES
from ..rankers.predictions import needing_torch
from ..rankers.saved import (
    BACKBONE,
    DESCRIPTION,
    HEADS,
    UNFINISHED,
    Description,
    SavedRanker,
    open_ranker,
    ranker_parts,
)
from ..settings import PoolSettings
from ..training import splits
from ..training.corpus import Selection, corpus_of, labelled, pool_name, select
from ..training.progress import Corpus, Labelled, Progress
from .engine import Engine
from .one_problem import ranked_and_graded, warnings_of
from .pools import over_pool

_RUN = "run.txt"


def _several(pools: Pool | Sequence[Pool]) -> list[Pool]:
    """A list of problems is one pool, and a list of anything else is several."""
    listed = isinstance(pools, list | tuple) and not any(
        isinstance(item, Problem | Mapping) for item in pools
    )
    return list(cast(Sequence[Pool], pools)) if listed else [cast(Pool, pools)]


def run_training(
    method: str,
    pools: Pool | Sequence[Pool],
    output: str | os.PathLike[str],
    validate: Pool | Sequence[Pool],
    exclude: Pool | Sequence[Pool],
    overwrite: bool,
    options: Mapping[str, Any],
    progress: Progress,
) -> SavedRanker | None:
    """Of several processes, only the first reads the pools, reports, and gets the ranker."""
    rest = dict(options)
    hparams = hparams_taken_from(method, rest)
    settings, folder, given = PoolSettings.of(rest), Path(output).expanduser(), _several(pools)
    if rest.get("shard"):
        raise InputError("a ranker is trained on whole pools: take `problems` in place of `shard`")
    _require_free(folder, overwrite)
    with needing_torch():
        from ..rankers.torch import storage
        from ..training import trainer
    processes = trainer.Processes()
    with ExitStack() as guards:
        for part in ranker_parts(folder):
            guards.enter_context(guarding("the ranker", part))
        if processes.leads:
            selection = select(given, _several(validate), _several(exclude), hparams, settings.seed)
        # This comes before the labelling, so that a mistake in the backbone's name costs no wait.
        network = storage.fresh(hparams, settings.seed)
    corpus = None
    if processes.leads:
        problems = [*selection.training, *selection.validation]
        run = digest(
            hparams, settings.seed, processes.size, [_content(problem) for problem in problems]
        )
        _require_same_run(folder, run, overwrite)
        with progress.phase("Labelling", len(problems)) as advance:
            corpus = label(selection, hparams, settings, advance)
        progress.labelled(corpus)
        _begin(folder, run)
    corpus = processes.shared(corpus)
    shown = progress if processes.leads else Progress()
    with closing(_states_cache(settings, folder)) as states:
        network.keep_states(states, training=True)
        fitted = trainer.fit(network, corpus, folder / UNFINISHED, settings.seed, processes, shown)
    if not processes.leads:
        return None
    replaced = [*ranker_parts(folder), *(folder / BACKBONE).glob("*")]
    modes = {path: path.stat().st_mode for path in replaced if path.exists()}
    (folder / DESCRIPTION).unlink(missing_ok=True)
    labels = Counter(example.label for problem in corpus.training for example in problem)
    description = Description(
        identity=digest(storage.save(network, folder), hparams),
        recipe=hparams,
        seed=settings.seed,
        classes=CLASSES[hparams.objective],
        versions={name: metadata.version(name) for name in ("codepick", "transformers", "torch")},
        pools=list(map(pool_name, given)),
        kinds=sorted(corpus.kinds),
        languages=sorted({each.shown.language for own in corpus.training for each in own}),
        training_problems=len(corpus.training),
        validation_problems=len(corpus.validation),
        labels=dict(labels.most_common()),
        **fitted._asdict(),
        **_seen(selection),
    )
    # The description is written last, since it is what makes the folder a ranker.
    (folder / UNFINISHED / DESCRIPTION).write_text(description.as_json(), encoding="utf-8")
    (folder / UNFINISHED / DESCRIPTION).replace(folder / DESCRIPTION)
    shutil.rmtree(folder / UNFINISHED)
    for path in filter(Path.exists, modes):
        path.chmod(modes[path])
    return open_ranker(output)


def _states_cache(settings: PoolSettings, folder: Path) -> Cache:
    """In the usual cache, a frozen backbone's output serves later runs too."""
    place = locate(settings.cache_dir) if settings.cache else Location(folder / UNFINISHED)
    return open_cache(place, lambda message: warnings.warn(message, CodepickWarning, stacklevel=1))


def label(
    selection: Selection, hparams: HParams, settings: PoolSettings, advance: Callable[[], object]
) -> Corpus:
    problems = [*selection.training, *selection.validation]
    if hparams.mutants:
        # Frozen layers do not notice one changed token, so such a mutant would only be noise.
        subtle = not hparams.frozen_layers or hparams.frozen_layers < (hparams.layers or 0)
        varied = over_pool(
            selection.training,
            settings,
            partial(_with_mutants, count=hparams.mutants, subtle=subtle),
        )
        for at, problem in enumerate(varied):
            problems[at] = problem if isinstance(problem, Problem) else problems[at]
    results = over_pool(problems, settings, partial(_label_problem, hparams=hparams))
    return corpus_of(selection, results, advance)


def _with_mutants(problem: Problem, engine: Engine, count: int, subtle: bool) -> Problem:
    """Adds mutants of the right programs, which are then graded like any candidate.

    A mutant that is still right teaches the ranker that a change is not always a fault.
    """
    if problem.reference is None or problem.reference.labels is not None:
        return problem
    with ranked_and_graded(problem, engine) as (runs, grader):
        graded = zip(runs.candidates, grader.verdicts(), strict=True)
        right = {program.code: program for program, verdict in graded if verdict.passed}
    rng, codes = random.Random(digest(problem.prompt)), sorted(right)
    made = (right[rng.choice(codes)].mutant(rng, subtle=subtle) for _ in range(count * bool(right)))
    added = [Candidate(text=code) for code in dict.fromkeys(made) if code]
    return problem.model_copy(update={"candidates": [*problem.candidates, *added]})


def _label_problem(problem: Problem, engine: Engine, hparams: HParams) -> Labelled:
    with ranked_and_graded(problem, engine) as (runs, grader):
        found = labelled(engine.gatherer(runs), grader, hparams)
    return replace(found, warnings=[*warnings_of(engine, runs, grader.runs), *found.warnings])


def _content(problem: Problem) -> str:
    return digest(problem.model_dump(exclude={"meta", "database"}), splits.database_mark(problem))


def _seen(selection: Selection) -> dict[str, Any]:
    """Validation problems count too, since they chose the checkpoint."""
    problems = [*selection.training, *selection.validation]
    return {
        "seen_problems": {mark for problem in problems for mark in splits.problem_marks(problem)},
        "seen_databases": set(map(splits.database_mark, problems)) - {None},
    }


def _require_free(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a ranker is saved as a folder")
    resumable = _begun(folder) is not None
    if (folder / DESCRIPTION).exists():
        if not overwrite and not resumable:
            raise InputError(f"{folder} already holds a ranker: add --overwrite to replace it")
    elif not resumable and any((folder / name).exists() for name in (BACKBONE, HEADS, UNFINISHED)):
        raise InputError(f"{folder} holds files that are not a ranker's: name another folder")


def _begun(folder: Path) -> str | None:
    mark = folder / UNFINISHED / _RUN
    return mark.read_text() if mark.is_file() else None


def _require_same_run(folder: Path, run: str, overwrite: bool) -> None:
    if not overwrite and _begun(folder) not in (None, run):
        raise InputError(
            f"{folder} holds an unfinished run with other pools or options: "
            "give the same ones to resume it, or add --overwrite to start again"
        )


def _begin(folder: Path, run: str) -> None:
    """A ranker that is being replaced stays usable until the new one is ready."""
    if (folder / UNFINISHED).exists() and _begun(folder) != run:
        shutil.rmtree(folder / UNFINISHED)
    (folder / UNFINISHED).mkdir(parents=True, exist_ok=True)
    (folder / UNFINISHED / _RUN).write_text(run)
