"""A backbone, and each method's heads and loss on it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from ...cache.store import Cache
from ...errors import UnusableModelError
from ..hyperparameters import AnyHParams, CodeRankerHParams, LeverHParams, RankEFHParams
from ..inputs import RankerInput
from ..labels import CLASSES, Draw, Example, Prediction, faulty_place
from ..layout import (
    CLASSIFICATION,
    GENERATION,
    LONGEST_FEEDBACK,
    PARTS,
    PLAIN,
    TASK,
    Frame,
    InputLayout,
    Laid,
)
from . import losses
from .backbone import Backbone, quietly
from .frozen import Frozen, Standardised
from .ranker import Phase, Ranker, chances_of, flat

T = TypeVar("T")

_DROPOUT = 0.1
_RANKEF_WIDTH = 128
_MOST_REMEMBERED, _READ_TOGETHER = 1 << 14, 256
# A CPU pays for every padded token, and a GPU for every call.
_CHUNKS = {"cpu": (0.9, 2048)}
_LEAST_FILL, _MOST_TOKENS = 0.5, 16384


class BackboneRanker(Ranker):
    """What the methods share."""

    frame: Frame = PLAIN

    def __init__(self, backbone: Backbone, hparams: AnyHParams) -> None:
        super().__init__(hparams)
        self.source, self.backbone = backbone, backbone.model
        self.layout = InputLayout(
            backbone.tokenizer,
            min(hparams.max_length, backbone.longest),
            hparams.task_length,
            causal=backbone.causal,
        )
        self._parts = PARTS[: 2 + hparams.reads_results]
        self._width = backbone.width * (len(self._parts) if hparams.pooling == "mean" else 1)
        self.frozen = Frozen(backbone, hparams.frozen_layers) if hparams.frozen_layers else None
        self.is_heads_only = bool(self.frozen and self.frozen.is_whole)
        if self.is_heads_only:
            self.heads["standardised"] = Standardised(self._width)
        self._lay_one = lru_cache(_MOST_REMEMBERED)(self.layout.lay)
        self._features: dict[int, tuple[Laid, Tensor]] = {}

    @property
    def is_named(self) -> bool:
        """Whether the hub has its backbone just as it is, so that its name is enough to save."""
        return self.is_heads_only and bool(self.hparams.revision)

    def save_backbone(self, folder: Path) -> None:
        with quietly():
            for part in () if self.is_named else (self.backbone, self.source.tokenizer):
                part.save_pretrained(folder)

    def keep_states(self, cache: Cache, *, training: bool) -> None:
        """What heads alone read is small, and several of them may share it."""
        if self.frozen and (training or self.is_heads_only):
            self.frozen.cache = cache

    @property
    def encoder(self) -> Any:
        """The one that classifies."""
        return self.source.encoder

    def _add_classifier(self) -> None:
        """RoBERTa's."""
        hidden = self.hparams.head_width or self.source.width
        self.heads["classes"] = nn.Sequential(
            nn.Dropout(_DROPOUT),
            nn.Linear(self._width, hidden),
            nn.Tanh(),
            nn.Dropout(_DROPOUT),
            nn.Linear(hidden, len(CLASSES[self.hparams.objective])),
        )

    def _lay(self, ranker_inputs: Sequence[RankerInput], frame: Frame | None = None) -> list[Laid]:
        return [self._lay_one(shown, frame or self.frame) for shown in ranker_inputs]

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, device=self.backbone.device)

    def _padded(self, rows: Sequence[Sequence[int]], filler: int) -> Tensor:
        longest = max(map(len, rows))
        return self._tensor([[*row, *[filler] * (longest - len(row))] for row in rows])

    def _inputs(self, laid: Sequence[Laid]) -> dict[str, Tensor]:
        inputs = {
            "input_ids": self._padded([one.tokens for one in laid], self.source.padding),
            "attention_mask": self._padded([[1] * len(one.tokens) for one in laid], 0),
        }
        if self.source.has_segments:
            segments = [[int(part != TASK) for part in one.parts] for one in laid]
            inputs["token_type_ids"] = self._padded(segments, 0)
        return inputs

    def _chunks(self, laid: Sequence[Laid]) -> Iterator[list[int]]:
        """Indexes of inputs of like length, to be padded together."""
        fill, most = _CHUNKS.get(self.backbone.device.type, (_LEAST_FILL, _MOST_TOKENS))
        chunk: list[int] = []
        for index in sorted(range(len(laid)), key=lambda i: -len(laid[i].tokens)):
            width = len(laid[chunk[0]].tokens) if chunk else 0
            if len(laid[index].tokens) < fill * width or width * (len(chunk) + 1) > max(
                most, width
            ):
                yield chunk
                chunk = []
            chunk.append(index)
        yield chunk

    def _each(
        self, laid: Sequence[Laid], run: Callable[[list[int], dict[str, Tensor]], Sequence[T]]
    ) -> list[T]:
        """What `run` gives for each row of each chunk, in the inputs' order."""
        found: dict[int, T] = {}
        for chunk in self._chunks(laid):
            found.update(
                zip(chunk, run(chunk, self._inputs([laid[i] for i in chunk])), strict=True)
            )
        return [found[index] for index in range(len(laid))]

    def _pooled(self, states: Tensor, laid: Laid) -> Tensor:
        if self.hparams.pooling == "token":
            return states[laid.summary]
        members = self._tensor([[part == wanted for part in laid.parts] for wanted in self._parts])
        weights = members / members.sum(1, keepdim=True).clamp(min=1)
        return (weights.to(states.dtype) @ states[: len(laid.parts)]).flatten()

    def features(self, laid: Sequence[Laid]) -> Tensor:
        """What the heads read of a backbone that is frozen whole."""
        assert self.frozen
        if len(self._features) > _MOST_REMEMBERED:
            self._features.clear()
        new = [one for one in laid if id(one) not in self._features]

        def compute(places: list[int]) -> list[Tensor]:
            some = [new[at] for at in places]

            def run(chunk: list[int], inputs: dict[str, Tensor]) -> list[Tensor]:
                states = self.encoder(**inputs).last_hidden_state
                return [self._pooled(own, some[at]) for own, at in zip(states, chunk, strict=True)]

            return self._each(some, run)

        found = self.frozen.kept(
            [(self.hparams.pooling, len(self._parts), one) for one in new], compute
        )
        self._features |= {id(one): (one, own) for one, own in zip(new, found, strict=True)}
        return torch.stack([self._features[id(one)][1] for one in laid])

    def read_ahead(self, examples: Sequence[Example], phase: Phase) -> None:
        """Many at a time waste the least on padding. They also give the features' usual size."""
        if not self.is_heads_only:
            return
        shown, sample = [example.shown for example in examples], []
        with phase("Reading", len(shown)) as advance:
            for start in range(0, len(shown), _READ_TOGETHER):
                found = self.features(self._lay(shown[start : start + _READ_TOGETHER]))
                sample.append(found[:: len(shown) // _MOST_REMEMBERED + 1])
                for _ in found:
                    advance()
        self.heads["standardised"].fit(torch.cat(sample))

    def logits(self, laid: Sequence[Laid]) -> tuple[Tensor, list[Tensor]]:
        """Of the classes, and, with a line head, of "no line" and each of `line_ends`."""

        if self.is_heads_only:
            return self.heads["classes"](self.heads["standardised"](self.features(laid))), []

        def run(chunk: list[int], inputs: dict[str, Tensor]) -> list[tuple[Tensor, Tensor | None]]:
            states = (
                self.frozen.run(inputs) if self.frozen else self.encoder(**inputs).last_hidden_state
            )
            rows = zip(states, (laid[i] for i in chunk), strict=True)
            return [
                (self._pooled(states, one), self._line_logits(states, one)) for states, one in rows
            ]

        pooled, lines = zip(*self._each(laid, run), strict=True)
        return self.heads["classes"](torch.stack(pooled)), [row for row in lines if row is not None]

    def _line_logits(self, states: Tensor, laid: Laid) -> Tensor | None:
        if "lines" not in self.heads:
            return None
        return self.heads["lines"](states[[laid.summary, *laid.line_ends]]).squeeze(1)

    def write_feedback(self, ranker_inputs: Sequence[RankerInput]) -> list[str]:
        raise NotImplementedError

    def predict(
        self, ranker_inputs: Sequence[RankerInput], *, feedback: bool = False
    ) -> list[Prediction]:
        self.eval()
        with torch.no_grad():
            logits, lines = self.logits(self._lay(ranker_inputs))
            written = (
                self.write_feedback(ranker_inputs) if feedback else [None] * len(ranker_inputs)
            )
        places = [_likeliest_line(row) for row in lines] or [None] * len(ranker_inputs)
        return [
            Prediction(*fields) for fields in zip(chances_of(logits), places, written, strict=True)
        ]


def _likeliest_line(logits: Tensor) -> int | None:
    best = int(logits.argmax())
    return best - 1 if 0 < best < len(logits) - 1 else None


class CodeRankerNetwork(BackboneRanker):
    def __init__(self, backbone: Backbone, hparams: CodeRankerHParams) -> None:
        super().__init__(backbone, hparams)
        self._add_classifier()
        if hparams.task == "execution-line":
            if self.is_heads_only:
                raise UnusableModelError("execution-line needs a layer that is not frozen")
            self.heads["lines"] = nn.Linear(backbone.width, 1)

    def loss(self, draws: Sequence[Draw]) -> Tensor:
        examples, ranker_inputs = flat(draws)
        laid = self._lay(ranker_inputs)
        logits, lines = self.logits(laid)
        loss = self._class_loss(logits, draws)
        return loss + losses.line_loss(lines, list(map(_place, examples, laid))) if lines else loss


def _place(example: Example, laid: Laid) -> int:
    return min(faulty_place(example), len(laid.line_ends))


class RankEFNetwork(BackboneRanker):
    """The backbone writes feedback. Unless sharing is hard, a copy of its encoder classifies."""

    frame = CLASSIFICATION

    def __init__(self, backbone: Backbone, hparams: RankEFHParams) -> None:
        super().__init__(backbone, hparams)
        if hparams.feedback_weight and not backbone.has_decoder:
            raise UnusableModelError(
                f"rankef writes feedback with an encoder-decoder, such as CodeT5+ or T5, "
                f"and {hparams.backbone} is none; on a language model, add --surprisal"
            )
        self.strategy, self._feedback_weight = hparams.strategy, hparams.feedback_weight
        if self.is_heads_only:
            self.frame = PLAIN
            self._add_classifier()
            return
        hidden = hparams.head_width or _RANKEF_WIDTH
        self.heads["classes"] = nn.Sequential(
            nn.Linear(self._width, hidden),
            nn.ReLU(),
            nn.Linear(hidden, len(CLASSES[hparams.objective])),
        )
        if self.strategy != "hard":
            self.heads["encoder"] = copy.deepcopy(backbone.encoder)

    @property
    def encoder(self) -> Any:
        return self.source.encoder if self.strategy == "hard" else self.heads["encoder"]

    def begin_classifying(self) -> None:
        """The decoder keeps the encoder that it learned with, so it can still write feedback."""
        self.feedback_only = False
        self.encoder.load_state_dict(self.source.encoder.state_dict())

    def loss(self, draws: Sequence[Draw]) -> Tensor:
        examples, ranker_inputs = flat(draws)
        if self.feedback_only:
            return self._feedback_loss(examples)
        loss = self._class_loss(self.logits(self._lay(ranker_inputs))[0], draws)
        if self.strategy == "intermediate" or not self._feedback_weight:
            return loss
        loss = losses.mixed(loss, self._feedback_loss(examples), self._feedback_weight)
        if self.strategy == "soft":
            loss += losses.distance(self.encoder.parameters(), self.source.encoder.parameters())
        return loss

    def _feedback_loss(self, examples: Sequence[Example]) -> Tensor:
        targets = [self.layout.target(example.feedback) for example in examples]

        def run(chunk: list[int], inputs: dict[str, Tensor]) -> list[Tensor]:
            shifted = [[self.source.decoder_start, *targets[i][:-1]] for i in chunk]
            given = self._padded(shifted, self.source.padding)
            logits = self.backbone(**inputs, decoder_input_ids=given, use_cache=False).logits
            return [row[: len(targets[i])] for row, i in zip(logits, chunk, strict=True)]

        laid = self._lay([example.shown for example in examples], GENERATION)
        return losses.feedback_loss(self._each(laid, run), targets)

    def write_feedback(self, ranker_inputs: Sequence[RankerInput]) -> list[str]:
        def run(chunk: list[int], inputs: dict[str, Tensor]) -> list[str]:
            written = self.backbone.generate(**inputs, max_new_tokens=LONGEST_FEEDBACK)
            return [self.layout.code_tokenizer.text(row) for row in written.tolist()]

        return self._each(self._lay(ranker_inputs, GENERATION), run)


class LeverNetwork(BackboneRanker):
    def __init__(self, backbone: Backbone, hparams: LeverHParams) -> None:
        super().__init__(backbone, hparams)
        if hparams.head == "yes-no" and not backbone.has_decoder:
            raise UnusableModelError(
                f"the yes-no head needs an encoder-decoder, and {hparams.backbone} is none"
            )
        self._answers: list[int] = []
        if backbone.has_decoder and hparams.head != "classifier":
            yes, no = map(self.layout.code_tokenizer.prose, ("yes", "no"))
            self._answers = next([*pair] for pair in zip(yes, no, strict=False) if len({*pair}) > 1)
        else:
            self._add_classifier()

    def logits(self, laid: Sequence[Laid]) -> tuple[Tensor, list[Tensor]]:
        def run(chunk: list[int], inputs: dict[str, Tensor]) -> list[Tensor]:
            first = self._tensor([[self.source.decoder_start]] * len(chunk))
            logits = self.backbone(**inputs, decoder_input_ids=first, use_cache=False).logits
            return list(logits[:, 0, self._answers])

        return (torch.stack(self._each(laid, run)), []) if self._answers else super().logits(laid)

    def loss(self, draws: Sequence[Draw]) -> Tensor:
        examples, ranker_inputs = flat(draws)
        logits, _ = self.logits(self._lay(ranker_inputs))
        loss = losses.problem_loss(logits, self._classes(examples), list(map(len, draws)))
        return loss + self._ranking_loss(logits, draws)


def network_on(backbone: Backbone, hparams: AnyHParams) -> BackboneRanker:
    if isinstance(hparams, CodeRankerHParams):
        return CodeRankerNetwork(backbone, hparams)
    return (
        RankEFNetwork(backbone, hparams)
        if isinstance(hparams, RankEFHParams)
        else LeverNetwork(backbone, hparams)
    )
