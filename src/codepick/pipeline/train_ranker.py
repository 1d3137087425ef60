"""One training run, from pools to a saved ranker."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, cast

from ..errors import InputError
from ..formats.pool_files import Pool
from ..hashing import digest
from ..problem import Problem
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
    if processes.leads:
        selection = select(given, _several(validate), _several(exclude), hparams, settings.seed)
    # Before the labelling, so that a mistake in the backbone's name costs no wait.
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
    fitted = trainer.fit(network, corpus, folder / UNFINISHED, settings.seed, processes, shown)
    if not processes.leads:
        return None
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
        training_problems=len(corpus.training),
        validation_problems=len(corpus.validation),
        labels=dict(labels.most_common()),
        **fitted._asdict(),
        **_seen(selection),
    )
    # Last, since it is what makes the folder a ranker.
    (folder / UNFINISHED / DESCRIPTION).write_text(description.as_json(), encoding="utf-8")
    (folder / UNFINISHED / DESCRIPTION).replace(folder / DESCRIPTION)
    shutil.rmtree(folder / UNFINISHED)
    return open_ranker(output)


def label(
    selection: Selection, hparams: HParams, settings: PoolSettings, advance: Callable[[], object]
) -> Corpus:
    problems = [*selection.training, *selection.validation]
    results = over_pool(problems, settings, partial(_label_problem, hparams=hparams))
    return corpus_of(selection, results, advance)


def _label_problem(problem: Problem, engine: Engine, hparams: HParams) -> Labelled:
    with ranked_and_graded(problem, engine) as (executor, grader):
        found = labelled(engine.evidence(executor), grader, hparams)
    return replace(
        found, warnings=[*warnings_of(engine, executor, grader.executor), *found.warnings]
    )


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
