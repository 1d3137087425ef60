"""What training, saving and ranking ask of any ranker's network."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from torch import Tensor, nn

from ...cache.store import Cache
from ..hyperparameters import AnyHParams
from ..inputs import RankerInput
from ..labels import CLASSES, Draw, Example, Prediction, TrainingBatch, class_of
from . import losses

Phase = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


class Ranker(nn.Module):  # type: ignore[misc]
    def __init__(self, hparams: AnyHParams) -> None:
        super().__init__()
        self.hparams, self.heads = hparams, nn.ModuleDict()
        """All that is learned outside the backbone is in `heads`."""
        self.class_weights: list[float] | None = None
        self.feedback_only = False
        """Whether this is the first stage of RankEF's intermediate fine-tuning."""

    def loss(self, draws: Sequence[Draw]) -> Tensor:
        raise NotImplementedError

    def forward(self, batch: TrainingBatch) -> dict[str, Tensor]:
        return {"loss": self.loss(batch.draws)}

    def predict(
        self, ranker_inputs: Sequence[RankerInput], *, feedback: bool = False
    ) -> list[Prediction]:
        raise NotImplementedError

    def chances(self, ranker_inputs: Sequence[RankerInput]) -> list[float]:
        """Of being right."""
        return [found.chances[0] for found in self.predict(ranker_inputs)]

    def keep_states(self, cache: Cache, *, training: bool) -> None:
        """Says where the output of frozen layers may be kept."""

    def read_ahead(self, examples: Sequence[Example], phase: Phase) -> None:
        """Learns what it must know of all the examples before the first step."""

    def begin_classifying(self) -> None:
        """Ends the first stage of intermediate fine-tuning."""
        raise NotImplementedError

    def save_backbone(self, folder: Path) -> None:
        """Writes nothing where the hub has it just as it is."""
        raise NotImplementedError

    def _classes(self, examples: Sequence[Example]) -> list[int]:
        return [class_of(example.label, CLASSES[self.hparams.objective]) for example in examples]

    def _ranking_loss(self, logits: Tensor, draws: Sequence[Draw]) -> Tensor | float:
        weight, classes = self.hparams.ranking_weight, self._classes(flat(draws)[0])
        return weight and weight * losses.ranking_loss(logits, classes, list(map(len, draws)))

    def _class_loss(self, logits: Tensor, draws: Sequence[Draw]) -> Tensor:
        loss = losses.class_loss(logits, self._classes(flat(draws)[0]), self.class_weights)
        return loss + self._ranking_loss(logits, draws)


def flat(draws: Sequence[Draw]) -> tuple[list[Example], list[RankerInput]]:
    examples = [example for draw in draws for example in draw]
    return examples, [example.shown for example in examples]


def chances_of(logits: Tensor) -> list[list[float]]:
    """In double precision, so that confident predictions do not all round to 1 and tie."""
    return logits.cpu().double().softmax(1).tolist()  # type: ignore[no-any-return]
