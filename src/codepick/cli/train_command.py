"""The `train` command."""

from __future__ import annotations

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
from .flags import RUNNING, AsJson, Flag, Panels, with_options

if TYPE_CHECKING:
    from ..training.progress import Corpus

_DATA = "validation problems subsample gold samples balance mutants".split()
_MODEL = "backbone surprisal revision layers frozen_layers freeze_embeddings head_width".split()
_MODEL += "pooling max_length task_length comments".split()


def _hparam_flag(name: str) -> tuple[str, Flag]:
    """With its panel. It is None unless it is given, since the default depends on the method."""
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
    return panel, Flag(name, kind | None, metavar, f"{field.description}{default}")


def _spoken(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value or "none")


def _hparam_panels() -> Panels:
    panels: Panels = {}
    names = (name for r in HPARAMS.values() for name in r.model_fields if name != "method")
    for panel, flag in map(_hparam_flag, dict.fromkeys(names)):
        panels.setdefault(panel, []).append(flag)
    return panels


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


@with_options(_hparam_panels() | RUNNING)
def train(
    method: Annotated[str, typer.Argument(metavar="|".join(HPARAMS), show_default=False)],
    pools: Annotated[
        list[Path], typer.Argument(metavar="POOL...", help="Pools with references.", readable=False)
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to save the ranker.")
    ],
    options: Options,
    validate: Annotated[
        list[Path] | None, typer.Option(metavar="POOL", help="Choose the checkpoint on these.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, typer.Option(metavar="POOL", help="Keep these out, to test on.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a ranker, or another unfinished run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train a ranker on pools with references. Run it again to resume."""
    from ..pipeline.train_ranker import run_training

    shown = _Shown()
    saved = run_training(
        method, pools, output, validate or (), exclude or (), overwrite, options, shown
    )
    if saved and as_json:
        unlisted = {"seen_problems", "seen_databases"}
        console.emit(saved.description.model_dump(mode="json", by_alias=True, exclude=unlisted))
    elif saved:
        about = saved.description
        print(console.plain(f"Saved step {about.chosen_step} of {about.steps} in {output}."))
        print(console.plain(f"Use it with: codepick rank POOL -m {method} --ranker {output}"))
    raise typer.Exit(int(shown.failures > 0))
