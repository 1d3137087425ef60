"""A small decoder that writes RankEF's feedback, word by word.

It knows the commonest words, and can point at a token of the program to copy the name or the number
of the line that stands there.
"""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..labels import without_quoted_line

_WORDS = re.compile(r" ?\w+:?| ?[^\w ]").findall
_KNOWN, _MOST_WORDS, _LONGEST_LINE = 192, 48, 16
_START, _END, _OTHER = _MARKS = "<start>", "<end>", "…"
_VOCABULARY_BYTES = 1 << 13


class Source(NamedTuple):
    """A batch of programs, as the decoder sees it."""

    states: Tensor
    is_padding: Tensor
    words: Sequence[Sequence[tuple[str, str]]]
    """What pointing at each token gives: its name, and its line's number."""


def words_at(text: str, starts: Sequence[int]) -> list[tuple[str, str]]:
    names = list(re.finditer(r"\w+", text))
    ends = [name.end() for name in names]
    breaks = [at for at, letter in enumerate(text) if letter == "\n"]
    found = []
    for start in starts:
        name = names[at] if (at := bisect_right(ends, start)) < len(names) else None
        own = name[0] if name and name.start() <= start else ""
        found.append((own, f" {max(bisect_right(breaks, start), 1)}"))
    return found


def _words(feedback: str) -> list[str]:
    """Long values are cut, since the error's type and the result come after them."""
    lines = without_quoted_line(feedback).split("\n")
    words = [word for line in lines for word in [*_WORDS(line)[:_LONGEST_LINE], "\n"]]
    return [*words[:-1], _END][-_MOST_WORDS:]


class Writer(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(_KNOWN, width), nn.Embedding(_MOST_WORDS, width)
        self.layer = nn.TransformerDecoderLayer(
            width, heads, 2 * width, dropout, batch_first=True, norm_first=True
        )
        self.norm, self.known = nn.LayerNorm(width), nn.Linear(width, _KNOWN)
        self.pointers = nn.Linear(width, 2 * width)
        # The words are stored among the weights, so that the two cannot be parted.
        self.register_buffer("vocabulary", torch.zeros(_VOCABULARY_BYTES, dtype=torch.uint8))

    def learn_words(self, feedback: Iterable[str]) -> None:
        counts = Counter(word for text in feedback for word in dict.fromkeys(_words(text)))
        short = (word for word, _ in counts.most_common() if len(json.dumps(word)) < 40)
        spelled = json.dumps([*dict.fromkeys([*_MARKS, *short])][:_KNOWN]).encode()
        self.vocabulary.copy_(torch.tensor([*spelled.ljust(_VOCABULARY_BYTES, b"\0")]))

    def _numbering(self, source: Source) -> tuple[dict[str, int], Tensor]:
        """Every word that can be written, and which of them each choice of each row gives."""
        known = json.loads(bytes(self.vocabulary.tolist()).rstrip(b"\0") or json.dumps(_MARKS))
        numbers, fresh = dict(zip(known, count())), count(_KNOWN)
        pointed = [
            torch.tensor(
                [
                    [numbers.get(w) or numbers.setdefault(w, next(fresh)) for w in pair]
                    for pair in row
                ]
            )
            for row in source.words
        ]
        own = torch.arange(_KNOWN).expand(len(pointed), -1)
        choices = torch.cat([own, pad_sequence(pointed, batch_first=True).flatten(1)], 1)
        return numbers, choices.to(self.vocabulary.device)

    def _chances(self, before: Tensor, source: Source) -> Tensor:
        """Of each choice, after each of the words before."""
        given = self.words(before.where(before < _KNOWN, _MARKS.index(_OTHER)))
        given = given + self.places.weight[: before.shape[1]]
        later = nn.Transformer.generate_square_subsequent_mask(before.shape[1], before.device)
        found = self.layer(given, source.states, later, memory_key_padding_mask=source.is_padding)
        found = self.norm(found)
        keys = self.pointers(source.states).unflatten(2, (2, -1)).flatten(1, 2)
        pointed = found @ keys.mT / found.shape[2] ** 0.5
        pointed = pointed.masked_fill(source.is_padding.repeat_interleave(2, 1)[:, None], -1e4)
        return torch.cat([self.known(found), pointed], 2).float().softmax(2)

    def loss(self, source: Source, feedback: Sequence[str]) -> Tensor:
        """The mean cross-entropy of the words, by whichever choices give them. "" is left out."""
        numbers, choices = self._numbering(source)
        rows = [torch.tensor([numbers.get(w, -2) for w in _words(text)]) for text in feedback]
        wanted = pad_sequence(rows, batch_first=True, padding_value=-1).to(choices.device)
        is_real, can_be = wanted != -1, (wanted[:, :, None] == choices[:, None]).any(2)
        is_real &= is_real.new_tensor(list(map(bool, feedback)))[:, None]
        wanted = wanted.where(can_be, _MARKS.index(_OTHER))
        before = nn.functional.pad(wanted[:, :-1], (1, 0), value=_MARKS.index(_START))
        right = self._chances(before, source) * (wanted[:, :, None] == choices[:, None])
        return -right.sum(2)[is_real].clamp(min=1e-9).log().sum() / is_real.sum().clamp(min=1)

    def write(self, source: Source, openings: Sequence[str]) -> list[str]:
        """Each row's likeliest words after its opening."""
        numbers, choices = self._numbering(source)
        spelled = {number: word for word, number in numbers.items()}
        given = [[numbers.get(word, -1) for word in _WORDS(text)] for text in openings]
        written = choices.new_full((len(given), 1), _MARKS.index(_START))
        is_word = torch.tensor([bool(spelled.get(n)) for n in range(max(*spelled, _KNOWN) + 1)])
        for step in range(_MOST_WORDS):
            chances = self._chances(written, source)[:, -1]
            merged = chances.new_zeros(len(given), len(is_word)).scatter_add(1, choices, chances)
            best = (merged.cpu() * is_word).argmax(1).tolist()
            told = (row[step] if step < len(row) else -1 for row in given)
            chosen = [own if own >= 0 else free for own, free in zip(told, best, strict=True)]
            written = torch.cat([written, written.new_tensor(chosen)[:, None]], 1)
            if (written == _MARKS.index(_END)).any(1).all():
                break
        texts = ("".join(spelled[number] for number in row[1:]) for row in written.tolist())
        return [text.partition(_END)[0] for text in texts]
