"""The one training loop: transformers' Trainer, told how to batch, validate and save."""

import math
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import accelerate
import safetensors.torch
import torch
import transformers

from ..errors import ModelError
from ..rankers.hyperparameters import CodeRankerHParams, RankEFHParams
from ..rankers.inputs import RankerInput
from ..rankers.labels import TrainingBatch
from ..rankers.torch.backbone import quietly
from ..rankers.torch.ranker import Ranker
from . import validation
from .batches import Batches
from .progress import Corpus, Labelled, Progress

T = TypeVar("T")

# The others wait for as long as the first process takes to label the pools.
_PATIENCE = timedelta(days=7)
# RankEF's first stage has one epoch to the second's five, at a fifth of its rate.
_FIRST_STAGE = 0.2
_TIE_BREAK = 1e-6
_VALIDATED_TOGETHER = 512


def _on_cpu() -> bool:
    accelerated = torch.cuda.is_available() or torch.backends.mps.is_available()
    return os.environ.get("CODEPICK_DEVICE") == "cpu" or not accelerated


class Processes:
    """This process, and any others that `accelerate launch` or `torchrun` started beside it."""

    def __init__(self) -> None:
        state = accelerate.PartialState(cpu=_on_cpu(), timeout=_PATIENCE)
        self.size: int = state.num_processes
        self.place: int = state.process_index
        self.leads = self.place == 0

    def shared(self, value: T | None) -> T:
        """The first process's."""
        return cast(T, accelerate.utils.broadcast_object_list([value])[0])


class Fitted(NamedTuple):
    steps: int
    chosen_step: int
    history: list[dict[str, float]]


class _TrainingArguments(transformers.TrainingArguments):  # type: ignore[misc]
    @property
    def n_gpu(self) -> int:
        """One for each process: DataParallel cannot divide a batch that is no tensor."""
        return min(int(super().n_gpu), 1)


class _Numbered:
    """A data set whose items are whole batches."""

    def __init__(self, batches: Batches, count: int) -> None:
        self._batches, self._count = batches, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> TrainingBatch:
        return self._batches.batch(number)


class _Trainer(transformers.Trainer):  # type: ignore[misc]
    control: Any

    def __init__(self, processes: Processes, held_out: Sequence[Labelled], **given: Any) -> None:
        super().__init__(**given, data_collator=lambda items: {"batch": items[0]})
        self._team, self._held_out = processes, held_out

    def _get_train_sampler(self, *_: Any) -> Any:
        return torch.utils.data.SequentialSampler(self.train_dataset)

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        own = self.eval_dataset[self._team.place :: self._team.size]
        chances: list[tuple[RankerInput, float]] = []
        for start in range(0, len(own), _VALIDATED_TOGETHER):
            some = own[start : start + _VALIDATED_TOGETHER]
            chances += zip(some, self.model.chances(some), strict=True)
        figures = validation.figures(self._held_out, dict(accelerate.utils.gather_object(chances)))
        # A small pool often ties, and the later checkpoint has then learned more besides.
        progress = self.state.global_step / self.state.max_steps
        figures["merit"] = figures["pass@1"] + _TIE_BREAK * (
            figures["pairs"] + _TIE_BREAK * progress
        )
        metrics = {f"eval_{name}": value for name, value in figures.items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(
            self.args, self.state, self.control, metrics
        )
        return metrics

    def save_model(self, output_dir: str, _internal_call: bool = False) -> None:
        """A checkpoint holds only what is learned, and tied weights once."""
        if self.args.should_save:
            os.makedirs(output_dir, exist_ok=True)
            named = self.model.named_parameters()
            learned = {name: value.detach() for name, value in named if value.requires_grad}
            safetensors.torch.save_file(learned, os.path.join(output_dir, "model.safetensors"))

    def _issue_warnings_after_load(self, _: Any) -> None:
        """Of course a checkpoint lacks the frozen weights."""


class _Reporter(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, progress: Progress, advance: Callable[[], None]) -> None:
        self._progress, self._advance = progress, advance

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._advance()
        if state.global_step == state.max_steps:
            control.should_log = control.should_save = True
            control.should_evaluate = args.eval_strategy != "no"

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        if not math.isfinite(logs.get("loss", 0)):
            raise ModelError("the loss is no longer a number: start again at a lower learning rate")

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress.checkpoint(_history(state)[-1], state.max_steps)


def _history(state: Any) -> list[dict[str, float]]:
    by_step: dict[int, dict[str, float]] = {}
    for entry in state.log_history:
        for name in ("step", "loss", "eval_pass@1", "eval_random", "eval_pairs"):
            if name in entry:
                by_step.setdefault(entry["step"], {})[name.removeprefix("eval_")] = entry[name]
    return list(by_step.values())


def _last_checkpoint(folder: Path) -> tuple[int, str | None]:
    """The Trainer writes its state last, so a checkpoint without one was cut short."""
    whole = [path.parent for path in folder.glob("checkpoint-*/trainer_state.json")]
    return max(((int(p.name.split("-")[1]), str(p)) for p in whole), default=(0, None))


def fit(
    network: Ranker,
    corpus: Corpus,
    folder: Path,
    seed: int,
    processes: Processes,
    progress: Progress,
) -> Fitted:
    """Leaves the network with the weights of the checkpoint that ranks best."""
    hparams = network.hparams
    batches, per_step = (
        Batches(corpus.training, hparams, seed),
        hparams.accumulation * processes.size,
    )
    steps = hparams.steps or math.ceil(hparams.epochs * batches.per_epoch / per_step)
    if isinstance(hparams, CodeRankerHParams) and hparams.class_weights:
        network.class_weights = batches.class_weights()
    network.read_ahead(batches.examples, progress.phase)

    def stage(name: str, steps: int, rate: float, warmup: int, held_out: Sequence[Labelled]) -> Any:
        scored, every = validation.worth_scoring(held_out), math.ceil(steps / hparams.checkpoints)
        arguments = _TrainingArguments(
            output_dir=str(folder / name),
            seed=seed % 2**32,
            max_steps=steps,
            per_device_train_batch_size=1,
            gradient_accumulation_steps=hparams.accumulation,
            learning_rate=rate,
            warmup_steps=warmup,
            lr_scheduler_type="linear" if hparams.schedule == "linear" else "constant_with_warmup",
            weight_decay=hparams.weight_decay,
            use_cpu=_on_cpu(),
            bf16=not _on_cpu() and transformers.utils.is_torch_bf16_gpu_available(),
            eval_strategy="steps" if scored else "no",
            eval_steps=every,
            save_steps=every,
            logging_steps=every,
            logging_nan_inf_filter=False,
            save_total_limit=1,
            load_best_model_at_end=bool(scored),
            metric_for_best_model="merit" if scored else None,
            ddp_find_unused_parameters=True,
            remove_unused_columns=False,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to="none",
        )
        done, checkpoint = _last_checkpoint(folder / name)
        if done:
            progress.resumed(done)
        with progress.phase(name.capitalize(), steps - done) as advance, quietly():
            trainer = _Trainer(
                processes,
                held_out,
                model=network,
                args=arguments,
                train_dataset=_Numbered(batches, steps * per_step),
                eval_dataset=scored or None,
                callbacks=[_Reporter(progress, advance)],
            )
            trainer.remove_callback(transformers.PrinterCallback)
            try:
                trainer.train(resume_from_checkpoint=checkpoint)
            except torch.OutOfMemoryError:
                raise ModelError(
                    "training ran out of memory: lower --batch-size and raise --accumulation, "
                    "or lower --max-length"
                ) from None
        return trainer.state

    if isinstance(hparams, RankEFHParams) and hparams.strategy == "intermediate":
        network.feedback_only = True
        stage(
            "feedback", math.ceil(steps * _FIRST_STAGE), hparams.learning_rate * _FIRST_STAGE, 0, ()
        )
        network.begin_classifying()
    warmup = steps // 10 if hparams.warmup is None else hparams.warmup
    state = stage("training", steps, hparams.learning_rate, warmup, corpus.validation)
    return Fitted(steps, state.best_global_step or steps, _history(state))
