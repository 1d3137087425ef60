"""Text to tokens, with nothing lost that tells two programs apart.

Tokenizers made for prose drop indentation, line ends and case, and have no token for `<` or `{`.
What one would lose is spelled with marks: extra tokens, numbered after its own.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from ..errors import UnusableModelError

# The first 256 marks stand for bytes.
_CAPITAL, _UPPER, _TABS, _MOST_TABS = 256, 257, 258, 8
MARKS = _TABS + _MOST_TABS

_PROBE = "If a<B:\n\t\tc = {' ':  '\\é²~^`'} , 字 !"
_QUOTED = re.compile(
    r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\"""", re.DOTALL
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_PIECE_PREFIX = re.compile("^(?:##(?=.)|▁)")
_REMEMBERED_LINES = 1 << 16


class CodeTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self.first_mark = tokenizer, len(tokenizer)
        self._special = frozenset(tokenizer.all_special_ids)
        again = tokenizer.decode(self._ids(_PROBE), clean_up_tokenization_spaces=False)
        self.needs_marks = again != _PROBE
        if self.needs_marks and not tokenizer.is_fast:
            raise UnusableModelError(
                "the backbone's tokenizer loses parts of code, and cannot say which; "
                "take one that has a tokenizer.json"
            )
        self._line = lru_cache(_REMEMBERED_LINES)(self._encode_line)
        self.prose = lru_cache(_REMEMBERED_LINES >> 6)(self._encode_prose)

    def _encoded(self, text: str, **more: bool) -> Any:
        # A program that holds the text "</s>" must not end its own input.
        return self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False, **more
        )

    def _ids(self, text: str) -> list[int]:
        return list(self._encoded(text)["input_ids"])

    def _bytes(self, text: str) -> list[int]:
        return [self.first_mark + byte for byte in text.encode()]

    def _encode_prose(self, text: str) -> list[int]:
        """Unknown characters are kept, but layout and case are left to the tokenizer."""
        text = _encodable(text)
        if not self.needs_marks:
            return self._ids(text)
        return list(self._marked(" ".join(text.split()), frozenset(), cased=False))

    def lines(self, lines: Sequence[str], *, every_space: bool = False) -> list[list[int]]:
        """Each line's tokens, of which the last is its end. Spaces matter within quotes."""
        lines = list(map(_encodable, lines))
        text = "\n".join(lines)
        spans = [(0, len(text))] if every_space else [m.span() for m in _QUOTED.finditer(text)]
        exact = {at for start, end in spans for at in range(start, end) if text[at].isspace()}
        spelled, start = [], 0
        for line in lines:
            own = frozenset(at for at in range(len(line)) if start + at in exact) if exact else ()
            spelled.append(self._line(line, frozenset(own)))
            start += len(line) + 1
        return spelled

    def _encode_line(self, line: str, exact: frozenset[int]) -> list[int]:
        if not self.needs_marks:
            return self._ids(line + "\n")
        body = line.lstrip(" \t")
        width, tokens = len(line) - len(body), []
        for run in re.findall(f"\t{{1,{_MOST_TABS}}}| ", line[:width]):
            tokens += self._bytes(run) if run == " " else [self.first_mark + _TABS + len(run) - 1]
        tokens += self._marked(body, frozenset(at - width for at in exact), cased=True)
        return tokens + self._bytes("\n")

    def _marked(self, text: str, exact: frozenset[int], *, cased: bool) -> Iterator[int]:
        encoded, done = self._encoded(text, return_offsets_mapping=True), 0
        ids = encoded["input_ids"]
        pieces = self._tokenizer.convert_ids_to_tokens(ids)
        for token, piece, (start, end) in zip(ids, pieces, encoded["offset_mapping"], strict=True):
            piece, written = _PIECE_PREFIX.sub("", piece), text[max(start, done) : end].lstrip()
            if not piece:
                yield token
            elif written:
                yield from self._passed_over(text, done, end - len(written), exact)
                yield from self._as_written(token, piece, written, cased)
                done = end
        yield from self._passed_over(text, done, len(text), exact)

    def _passed_over(self, text: str, start: int, end: int, exact: frozenset[int]) -> list[int]:
        # Every tokenizer tells two words from one.
        around = text[max(start - 1, 0) : end + 1]
        if re.fullmatch("[A-Za-z0-9] [A-Za-z0-9]", around):
            return []
        lost = (text[at] for at in range(start, end) if at in exact or text[at] not in " \t")
        return self._bytes("".join(lost))

    def _as_written(self, token: int, piece: str, written: str, cased: bool) -> list[int]:
        if token not in self._special:
            if piece == written or (not cased and piece == written.lower()):
                return [token]
            if written == piece.capitalize():
                return [self.first_mark + _CAPITAL, token]
            if written == piece.upper():
                return [self.first_mark + _UPPER, token]
        return self._bytes(written)

    def text(self, tokens: Sequence[int]) -> str:
        """What a decoder wrote."""
        known = self.first_mark + 256 * self.needs_marks
        tokens = [token for token in tokens if token not in self._special and 0 <= token < known]
        pieces: list[str] = []
        for marked, run in groupby(tokens, lambda token: token >= self.first_mark):
            if marked:
                pieces.append(bytes(t - self.first_mark for t in run).decode(errors="replace"))
            else:
                pieces += self._tokenizer.convert_ids_to_tokens(list(run))
        written: str = self._tokenizer.convert_tokens_to_string(pieces)
        return "\n".join(line.strip() for line in written.strip().split("\n"))


def _encodable(text: str) -> str:
    return _SURROGATE.sub(lambda match: ascii(match[0])[1:-1], text)
