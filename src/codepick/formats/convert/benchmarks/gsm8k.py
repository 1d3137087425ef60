"""GSM8K's word problems, for programs that leave their result in `answer`."""

import re
from pathlib import Path

from ..rows import Row
from ..tasks import Choices, Fields, Format

_MARK = "####"
_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3}){1,9}|\d{1,30})(\.\d+)?")


class _Gsm8k(Format):
    def recognises(self, row: Row) -> bool:
        """Any table may have questions and answers."""
        return super().recognises(row) and _MARK in str(row.get("answer"))


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    _, mark, last = row.text("answer").rpartition(_MARK)
    number = _NUMBER.fullmatch(last.strip())
    if not mark or not number:
        raise row.unexpected("answer", f"a solution that ends in '{_MARK} 42'", last.strip())
    digits = number[0].replace(",", "")
    return {
        "kind": "script",
        "prompt": row.text("question"),
        "entry_point": "answer",
        "reference": {"answer": float(digits) if number[1] else int(digits)},
    }


FORMAT = _Gsm8k(name="gsm8k", marks=[("question", "answer")], build=_build, prefix="GSM8K")
