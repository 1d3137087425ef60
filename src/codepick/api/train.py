"""The library's call that trains a ranker."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import CodepickWarning
from ..formats.pool_files import Pool
from ..training.progress import Corpus, Progress

Pools = Pool | Sequence[Pool]


class _Warned(Progress):
    def labelled(self, corpus: Corpus) -> None:
        left_out = [f"left out of training: {failure.error}" for failure in corpus.failures]
        for message in [*left_out, *corpus.warnings]:
            warnings.warn(message, CodepickWarning, stacklevel=1)


def train(
    method: str,
    pools: Pools,
    output: str | os.PathLike[str],
    *,
    validate: Pools = (),
    exclude: Pools = (),
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Train "coderanker", "rankef" or "lever" on pools that have references, and give its folder.

    The options are the flags of `codepick train`, as in `backbone=` and `max_length=`. The problems
    of `validate` choose the checkpoint, and those of `exclude` are kept out. A run that was
    interrupted resumes when it is asked for again.
    """
    from ..pipeline.train_ranker import run_training

    run_training(method, pools, output, validate, exclude, overwrite, options, _Warned())
    return Path(output).expanduser()
