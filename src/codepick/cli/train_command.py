"""The `train` command."""

from __future__ import annotations

import inspect
import typing
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..api.options import Options
from ..rankers.hyperparameters import HPARAMS, HParams
from ..training.progress import Progress
from . import console
from .options import AsJson, expands, flag, with_options

if TYPE_CHECKING:
    from ..training.progress import Corpus

_DATA = "validation problems subsample gold samples balance".split()
_MODEL = "backbone layers freeze_embeddings pooling max_length task_length comments".split()


def _hparam_flag(name: str) -> inspect.Parameter:
    """A flag that is None unless it is given, since the default depends on the method."""
    owners = {m: r.model_fields[name] for m, r in HPARAMS.items() if name in r.model_fields}
    field, metavar = next(iter(owners.values())), None
    kind: Any = field.annotation
    if typing.get_origin(kind) is Literal:
        kind, metavar = str, "|".join(typing.get_args(kind))
    defaults = {method: _spoken(own.default) for method, own in owners.items()}
    usual = Counter(defaults.values()).most_common(1)[0][0]
    said = [
        usual,
        *(f"{value} for {method}" for method, value in defaults.items() if value != usual),
    ]
    default = f" Default: {'; '.join(said)}." if said != ["none"] else ""
    shared = "Data" if name in _DATA else "Model" if name in _MODEL else "Optimisation"
    panel = shared if name in HParams.model_fields else f"Only for {next(iter(owners))}"
    about = flag(panel, f"{field.description}{default}", metavar=metavar)
    annotation = Annotated[kind | None, about]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _spoken(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value or "none")


def _hparams(**given: Any) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


_NAMES = dict.fromkeys(
    name for r in HPARAMS.values() for name in r.model_fields if name != "method"
)
_hparams.__signature__ = inspect.Signature(list(map(_hparam_flag, _NAMES)))  # type: ignore[attr-defined]


class _Shown(Progress):
    failures = 0

    def phase(self, verb: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        return console.progress(verb, lambda: total)

    def labelled(self, corpus: Corpus) -> None:
        self.failures = len(corpus.failures)
        for failure in corpus.failures:
            console.complain(failure.error)
        console.warn_of_all(corpus.warnings.most_common())
        labels = Counter(example.label for problem in corpus.training for example in problem)
        console.note(
            f"training on {labels.total():,} distinct candidates of {len(corpus.training):,} "
            f"problems ({', '.join(f'{n:,} {label}' for label, n in labels.most_common())}); "
            f"validating on {len(corpus.validation):,} problems"
        )

    def resumed(self, step: int) -> None:
        console.note(f"resuming after step {step}")

    def checkpoint(self, figures: Mapping[str, float], steps: int) -> None:
        said = f"step {figures['step']:.0f} of {steps}: loss {figures['loss']:.3f}"
        if "pass@1" in figures:
            said += (
                f"; validation pass@1 {figures['pass@1']:.1%} (random {figures['random']:.1%}), "
                f"pairs in order {figures['pairs']:.1%}"
            )
        console.note(said)


@with_options
@expands("hparams", _hparams)
def train(
    method: Annotated[str, typer.Argument(metavar="|".join(HPARAMS), show_default=False)],
    pools: Annotated[
        list[Path], typer.Argument(metavar="POOL...", help="Pools with references.", readable=False)
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to save the ranker.")
    ],
    hparams: dict[str, Any],
    options: Options,
    validate: Annotated[
        list[Path] | None,
        flag(
            "Data", "Choose the checkpoint on these problems, in place of a share.", metavar="POOL"
        ),
    ] = None,
    exclude: Annotated[
        list[Path] | None, flag("Data", "Keep these problems out, to test on.", metavar="POOL")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a ranker, or another unfinished run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a ranker on pools with references. Run it again to resume."""
    from ..pipeline.train_ranker import run_training

    shown, given = _Shown(), {**options, **hparams}
    saved = run_training(
        method, pools, output, validate or (), exclude or (), overwrite, given, shown
    )
    if saved and as_json:
        unlisted = {"seen_problems", "seen_databases"}
        console.emit(saved.description.model_dump(mode="json", by_alias=True, exclude=unlisted))
    elif saved:
        about = saved.description
        print(console.plain(f"Saved step {about.chosen_step} of {about.steps} in {output}."))
        print(console.plain(f"Use it with: codepick rank POOL -m {method} --ranker {output}"))
    raise typer.Exit(int(shown.failures > 0))
