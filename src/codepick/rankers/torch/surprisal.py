"""CodeRanker and RankEF as small networks on what a frozen language model has read.

The classes come from the figures of surprisal, and from an encoder over the tokens' states, which
is also what RankEF's decoder reads.
"""

import copy
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...cache.store import Cache
from ..hyperparameters import CodeRankerHParams, RankEFHParams
from ..inputs import RankerInput
from ..labels import CLASSES, EXECUTION, OPENINGS, Draw, Example, Prediction, error_in, faulty_place
from . import losses
from .backbone import quietly
from .frozen import Standardised
from .ranker import Phase, Ranker, chances_of, flat
from .reader import FIGURES, FLAWS, TOKEN_FIGURES, Reader, Reading, text_of
from .writer import Source, Writer, words_at

_WIDTH, _HEADS, _DROPOUT, _STATES_DROPOUT = 32, 4, 0.1, 0.3
_UNTRAINED_WEIGHT = 1.5
_READ_TOGETHER, _PREDICTED_TOGETHER, _SAMPLED = 32, 32, 2000


class _Encoder(nn.Module):  # type: ignore[misc]
    def __init__(self, states: int, width: int) -> None:
        super().__init__()
        self.surprisals = nn.Linear(TOKEN_FIGURES, width)
        self.flaws = nn.Linear(FLAWS, width, bias=False)
        self.states = nn.Sequential(nn.Dropout(_STATES_DROPOUT), nn.Linear(states, width))
        self.layer = nn.TransformerEncoderLayer(
            width, _HEADS, 2 * width, _DROPOUT, batch_first=True, norm_first=True
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, values: Tensor, flaws: Tensor, is_padding: Tensor) -> Tensor:
        """`values` has the tokens of all rows one after another, so that padding costs little."""
        own = self.surprisals(values[:, :TOKEN_FIGURES]) + self.states(values[:, TOKEN_FIGURES:])
        given = own.new_zeros(*is_padding.shape, own.shape[1]).index_put((~is_padding,), own)
        given = given + self.flaws(flaws)[:, None]
        return self.norm(self.layer(given, src_key_padding_mask=is_padding))


class SurprisalRanker(Ranker):
    """Unless sharing is hard, RankEF's decoder has an encoder of its own."""

    def __init__(self, reader: Reader, hparams: CodeRankerHParams | RankEFHParams) -> None:
        super().__init__(hparams)
        self._reader, self._names = reader, CLASSES[hparams.objective]
        width, heads = _HEADS * -(-(hparams.head_width or _WIDTH) // _HEADS), self.heads
        heads["usual_tokens"] = Standardised(TOKEN_FIGURES + reader.width)
        heads["usual_figures"] = Standardised(FIGURES)
        heads["figures"] = nn.Linear(FIGURES, len(self._names))
        heads["encoder"] = _Encoder(reader.width, width)
        heads["classes"] = nn.Linear(2 * width, len(self._names), bias=False)
        for name in ("figures", "classes"):
            nn.init.zeros_(heads[name].weight)
        if hparams.objective == "execution-line":
            heads["lines"] = nn.Linear(width, 1)
        self._strategy, self._feedback_weight = "hard", 0.0
        if isinstance(hparams, RankEFHParams) and hparams.feedback_weight:
            self._strategy, self._feedback_weight = hparams.strategy, hparams.feedback_weight
            heads["writer"] = Writer(width, _HEADS, _DROPOUT)
            if self._strategy != "hard":
                heads["writers_encoder"] = copy.deepcopy(heads["encoder"])

    def keep_states(self, cache: Cache, *, training: bool) -> None:
        self._reader.cache = cache if training else None

    def read_ahead(self, examples: Sequence[Example], phase: Phase) -> None:
        readings: list[Reading] = []
        with phase("Reading", len(examples)) as advance:
            for start in range(0, len(examples), _READ_TOGETHER):
                some = examples[start : start + _READ_TOGETHER]
                for reading in self._reader.read([example.shown for example in some]):
                    readings.append(reading)
                    advance()
        sample = readings[:: len(readings) // _SAMPLED + 1]
        self.heads["usual_tokens"].fit(torch.cat([one.values for one in sample]).float())
        self.heads["usual_figures"].fit(torch.stack([one.figures for one in readings]))
        if "writer" in self.heads:
            self.heads["writer"].learn_words(example.feedback for example in examples)

    def begin_classifying(self) -> None:
        self.feedback_only = False
        self.heads["encoder"].load_state_dict(self.heads["writers_encoder"].state_dict())

    def save_backbone(self, folder: Path) -> None:
        network = self._reader.network
        with quietly():
            for part in () if self.hparams.revision else network.pretrained():
                part.save_pretrained(folder)

    def _encoded(self, shown: Sequence[RankerInput], encoder: str = "encoder") -> Source:
        readings, device = self._reader.read(shown), self.heads["figures"].weight.device
        values = torch.cat([one.values for one in readings]).to(device).float()
        unpadded = [torch.zeros(len(one.starts), dtype=torch.bool) for one in readings]
        is_padding = pad_sequence(unpadded, batch_first=True, padding_value=True).to(device)
        figures = self.heads["usual_figures"](torch.stack([r.figures for r in readings]).to(device))
        values = self.heads["usual_tokens"](values)
        states = self.heads[encoder](values, figures[:, -FLAWS:], is_padding)
        return Source(states, is_padding, ())

    def _for_writer(self, shown: Sequence[RankerInput], shared: Source | None = None) -> Source:
        encoder = "encoder" if self._strategy == "hard" else "writers_encoder"
        source = shared if shared and encoder == "encoder" else self._encoded(shown, encoder)
        pairs = zip(shown, self._reader.read(shown), strict=True)
        return source._replace(words=[words_at(text_of(one), r.starts) for one, r in pairs])

    def _logits(self, shown: Sequence[RankerInput], source: Source) -> Tensor:
        states, is_padding = source.states, source.is_padding[:, :, None]
        mean = states.masked_fill(is_padding, 0).sum(1) / (~is_padding).sum(1)
        pooled = torch.cat([mean, states.masked_fill(is_padding, -1e4).amax(1)], 1)
        figures = torch.stack([one.figures for one in self._reader.read(shown)]).to(states.device)
        figures = self.heads["usual_figures"](figures)
        logits = self.heads["figures"](figures) + self.heads["classes"](pooled)
        if not self.training:
            # Training learns its generators' habits, and would unlearn this if it were in the loss.
            logits[:, 0] -= _UNTRAINED_WEIGHT * (figures[:, 0] + figures[:, -FLAWS:].sum(1) / 2)
        return logits

    def _line_logits(self, shown: Sequence[RankerInput], source: Source) -> list[Tensor]:
        """Of "no line", which the program's end stands for, and then of each line."""
        rows, found = self.heads["lines"](source.states)[:, :, 0], []
        for one, reading, row in zip(shown, self._reader.read(shown), rows, strict=True):
            lines = [int(line) for _, line in words_at(text_of(one), reading.starts[:-1])]
            places = torch.tensor([*lines, 0], device=row.device)
            least = row.new_full((len(one.lines) + 1,), -1e4)
            found.append(least.scatter_reduce(0, places, row[: len(places)], "amax"))
        return found

    def loss(self, draws: Sequence[Draw]) -> Tensor:
        (examples, shown), heads = flat(draws), self.heads
        feedback = [example.feedback for example in examples]
        if self.feedback_only:
            return heads["writer"].loss(self._for_writer(shown), feedback)
        source = self._encoded(shown)
        loss = self._class_loss(self._logits(shown, source), draws)
        if "lines" in heads:
            places = list(map(faulty_place, examples))
            loss += losses.line_loss(self._line_logits(shown, source), places)
        if self._feedback_weight and self._strategy != "intermediate":
            writing = heads["writer"].loss(self._for_writer(shown, source), feedback)
            loss = losses.mixed(loss, writing, self._feedback_weight)
        if self._strategy == "soft":
            loss += losses.distance(
                *(heads[n].parameters() for n in ("encoder", "writers_encoder"))
            )
        return loss

    def chances(self, ranker_inputs: Sequence[RankerInput]) -> list[float]:
        return [found.chances[0] for found in self._predict(ranker_inputs, ())]

    def predict(
        self, ranker_inputs: Sequence[RankerInput], *, feedback: bool = False
    ) -> list[Prediction]:
        """Unasked, it gives feedback only where it expects an error and can name it."""
        if feedback:
            return self._predict(ranker_inputs, list(OPENINGS))
        found = self._predict(ranker_inputs, [EXECUTION])
        return [p if error_in(p.feedback or "") else p._replace(feedback=None) for p in found]

    def _predict(self, inputs: Sequence[RankerInput], explained: Sequence[str]) -> list[Prediction]:
        self.eval()
        self._reader.read(inputs)
        found: list[Prediction] = []
        for start in range(0, len(inputs), _PREDICTED_TOGETHER):
            with torch.no_grad():
                found += self._predict_some(inputs[start : start + _PREDICTED_TOGETHER], explained)
        return found

    def _predict_some(
        self, shown: Sequence[RankerInput], explained: Sequence[str]
    ) -> list[Prediction]:
        source = self._encoded(shown)
        logits = self._logits(shown, source)
        pairs = zip(chances_of(logits), self._reader.read(shown), strict=True)
        found = [Prediction(chances, is_cut=reading.is_cut) for chances, reading in pairs]
        if "lines" in self.heads:
            best = (int(row.argmax()) for row in self._line_logits(shown, source))
            found = [
                p._replace(line=b - 1 if b else None) for p, b in zip(found, best, strict=True)
            ]
        classes = [self._names[at] for at in logits.argmax(1).tolist()]
        asked = [at for at, name in enumerate(classes) if name in explained]
        if asked and "writer" in self.heads:
            # The class sets the first words, so that the feedback never contradicts it.
            openings = [OPENINGS[classes[at]] for at in asked]
            texts = self.heads["writer"].write(
                self._for_writer([shown[i] for i in asked]), openings
            )
            for at, text in zip(asked, texts, strict=True):
                found[at] = found[at]._replace(feedback=text)
        return found
