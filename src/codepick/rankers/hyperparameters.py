"""The settings of a training run. A field's description is its flag's help."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..errors import InputError, validating

Objective = Literal["binary", "ternary", "intent", "execution", "execution-line"]
_LATER = ("revision", "frozen_layers", "head_width", "ranking_weight", "mutants", "surprisal")
SURPRISAL_DEFAULTS = {
    "backbone": "HuggingFaceTB/SmolLM2-135M",
    "revision": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    "comments": False,
    "samples": 6,
    "balance": True,
    "batch_size": 8,
    "learning_rate": 1e-2,
    "weight_decay": 0.1,
    "ranking_weight": 1.0,
}
_WITHOUT_SURPRISAL = "layers frozen_layers freeze_embeddings pooling task_length".split()


def _about(description: str, **bounds: Any) -> Any:
    return Field(description=description, **bounds)


Backbone = Annotated[str, _about("A hub name or a folder.", min_length=1)]
Samples = Annotated[
    int | None, _about("Train on a fresh draw of so many candidates from each problem.", ge=1)
]
BatchSize = Annotated[
    int, _about("Problems in a batch or, without --samples, candidates. For each device.", ge=1)
]
Gold = Annotated[bool, _about("Add each reference solution as a correct candidate.")]


class HParams(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    method: str
    backbone: Backbone = "microsoft/codebert-base"
    surprisal: Annotated[
        bool, _about("Train a small network on a frozen language model's states and surprisal.")
    ] = False
    layers: Annotated[int | None, _about("Keep only its first layers, for speed.", ge=1)] = None
    freeze_embeddings: Annotated[bool, _about("Leave its word embeddings as they are.")] = False
    revision: Annotated[str | None, _about("The backbone's commit or branch on the hub.")] = None
    frozen_layers: Annotated[
        int | None,
        _about("Leave its first layers as they are, and compute their output only once.", ge=1),
    ] = None
    head_width: Annotated[int | None, _about("Of the head's hidden layer.", ge=1)] = None
    pooling: Annotated[
        Literal["token", "mean"], _about("The head reads one token, or the mean of each part.")
    ] = "token"
    max_length: Annotated[
        int, _about("The most tokens to read, if the backbone can take them.", ge=32)
    ] = 512
    task_length: Annotated[int | None, _about("The most of those to spend on the task.", ge=1)] = (
        None
    )
    comments: Annotated[bool, _about("Show it Python's comments and docstrings.")] = True

    validation: Annotated[
        float, _about("The share of problems that choose the checkpoint.", ge=0, lt=1)
    ] = 0.1
    problems: Annotated[int | None, _about("Train on no more problems than this.", ge=1)] = None
    subsample: Annotated[
        float, _about("Train on this share of each pool's candidates.", gt=0, le=1)
    ] = 1.0
    gold: Gold = False
    samples: Samples = None
    balance: Annotated[
        bool, _about("Draw each outcome equally often, from the problems that have several.")
    ] = False

    epochs: Annotated[float, _about("Passes over the training problems.", gt=0)] = 5
    steps: Annotated[int | None, _about("Updates to make, in place of --epochs.", ge=1)] = None
    batch_size: BatchSize = 16
    accumulation: Annotated[int, _about("Batches in one update.", ge=1)] = 1
    learning_rate: Annotated[float, _about("AdamW's highest rate.", gt=0)] = 5e-5
    warmup: Annotated[
        int | None, _about("Updates until that rate. By default, a tenth of all.", ge=0)
    ] = None
    schedule: Annotated[Literal["linear", "constant"], _about("The rate from then on.")] = "linear"
    weight_decay: Annotated[float, _about("AdamW's.", ge=0)] = 0.01
    ranking_weight: Annotated[
        float, _about("Of a loss that ranks the candidates of one problem.", ge=0)
    ] = 0.0
    mutants: Annotated[
        int, _about("Faulty variants of right programs to add to each problem.", ge=0)
    ] = 0
    checkpoints: Annotated[int, _about("How many times to validate and save.", ge=1)] = 10

    @model_validator(mode="after")
    def _balances_draws(self) -> HParams:
        if self.balance and (self.samples or 0) < 2:
            raise ValueError("balance needs `samples` of 2 or more, to draw that many at a time")
        if self.ranking_weight and (self.samples or 0) < 2:
            raise ValueError("ranking_weight needs `samples` of 2 or more")
        return self

    def __repr_args__(self) -> Any:
        """Without the later settings at their defaults, for the same reason as below."""
        return [(n, value) for n, value in super().__repr_args__() if value or n not in _LATER]

    def __repr_name__(self) -> str:
        """An unfinished run is known by a digest of the `repr`, so this is part of its format."""
        return type(self).__name__.replace("HParams", "Recipe")

    @property
    def objective(self) -> Objective:
        """Which classes the head tells apart."""
        raise NotImplementedError

    @property
    def reads_results(self) -> bool:
        return False


class CodeRankerHParams(HParams):
    method: Literal["coderanker"] = "coderanker"
    task: Annotated[Objective, _about("Which faults to tell apart.")] = "ternary"
    class_weights: Annotated[bool, _about("Weigh each class by its rarity.")] = True

    @property
    def objective(self) -> Objective:
        return self.task


class RankEFHParams(HParams):
    method: Literal["rankef"] = "rankef"
    backbone: Backbone = "Salesforce/codet5p-220m"
    strategy: Annotated[
        Literal["hard", "soft", "intermediate"],
        _about("How classifying and writing feedback share the encoder."),
    ] = "hard"
    feedback_weight: Annotated[
        float, _about("The feedback's share of the loss; 0 for none.", ge=0, lt=1)
    ] = 0.5

    @model_validator(mode="after")
    def _has_feedback_to_share(self) -> RankEFHParams:
        if not self.feedback_weight and self.strategy != "hard":
            raise ValueError(f"the strategy {self.strategy} needs a feedback_weight over 0")
        return self

    @property
    def objective(self) -> Objective:
        return "ternary"


class LeverHParams(HParams):
    method: Literal["lever"] = "lever"
    backbone: Backbone = "Salesforce/codet5p-220m"
    gold: Gold = True
    samples: Samples = 8
    batch_size: BatchSize = 2
    head: Annotated[
        Literal["auto", "yes-no", "classifier"],
        _about("auto is yes-no on an encoder-decoder, and else classifier."),
    ] = "auto"
    result: Annotated[bool, _about("Show it what each program gave.")] = True

    @property
    def objective(self) -> Objective:
        return "binary"

    @property
    def reads_results(self) -> bool:
        return self.result


AnyHParams = CodeRankerHParams | RankEFHParams | LeverHParams
HPARAMS: dict[str, type[AnyHParams]] = {
    "coderanker": CodeRankerHParams,
    "rankef": RankEFHParams,
    "lever": LeverHParams,
}


def hparams_taken_from(method: str, options: dict[str, Any]) -> AnyHParams:
    """Removes its own from the options."""
    if method not in HPARAMS:
        raise InputError(
            f"the methods that can be trained are {', '.join(HPARAMS)}, not {method!r}"
        )
    hparams = HPARAMS[method]
    for other, rival in HPARAMS.items():
        for name in options.keys() & rival.model_fields.keys() - hparams.model_fields.keys():
            raise InputError(f"{name} is an option of {other}, and not of {method}")
    own: Mapping[str, Any] = {n: options.pop(n) for n in hparams.model_fields if n in options}
    if own.get("surprisal"):
        own = _with_surprisal(method, own)
    with validating():
        return hparams.model_validate(own)


def _with_surprisal(method: str, given: Mapping[str, Any]) -> dict[str, Any]:
    if method == "lever":
        raise InputError("surprisal is an option of coderanker and rankef, and not of lever")
    for name in given.keys() & _WITHOUT_SURPRISAL:
        raise InputError(f"{name} has no meaning with surprisal, which leaves the backbone whole")
    return {**SURPRISAL_DEFAULTS, **({"revision": None} if "backbone" in given else {}), **given}
