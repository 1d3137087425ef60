"""What a ranker learns to predict of a verdict: its class, its line, and RankEF's feedback."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..languages.cases import EXECUTION_FAULTS, INTENT_FAULTS
from ..results import Verdict
from .hyperparameters import Objective
from .inputs import Listing, RankerInput

CORRECT, WRONG, INTENT, EXECUTION = "correct", "wrong", "intent-error", "execution-error"
# The first is always "correct".
CLASSES: dict[Objective, tuple[str, ...]] = {
    "binary": (CORRECT, WRONG),
    "ternary": (CORRECT, EXECUTION, INTENT),
    "intent": (CORRECT, EXECUTION, *INTENT_FAULTS),
    "execution": (CORRECT, INTENT, *EXECUTION_FAULTS),
    "execution-line": (CORRECT, INTENT, *EXECUTION_FAULTS),
}

OPENINGS = {CORRECT: "The program is right.", EXECUTION: "Line", INTENT: "The program is wrong."}
"""How each outcome's feedback begins."""

_FAULTY_LINE = re.compile(r"Line (\d+) fails.*")
_ERROR_TYPE = re.compile(r"(?m)^Error_TYPE:\n(\w+)\nResult:\nExecution")


class Example(NamedTuple):
    shown: RankerInput
    label: str
    line: int | None = None
    """The faulty one's place in the lines that are shown."""
    feedback: str = ""


Draw = list[Example]
"""Candidates of one problem."""


class TrainingBatch:
    """No tuple or list, which the Trainer would take apart in search of tensors."""

    def __init__(self, draws: list[Draw]) -> None:
        self.draws = draws


class Prediction(NamedTuple):
    chances: list[float]
    """Of each class."""
    line: int | None = None
    """The faulty one's place in the lines that are shown."""
    feedback: str | None = None
    is_cut: bool = False
    """Whether a language model read only the program's beginning."""


def label_of(verdict: Verdict) -> str:
    """The finest class. A verdict that no run gave is only known to be wrong."""
    return CORRECT if verdict.passed else verdict.fault or "other-output"


def outcome_of(label: str) -> str:
    return label if label == CORRECT else EXECUTION if label in EXECUTION_FAULTS else INTENT


def class_of(label: str, classes: Sequence[str]) -> int:
    """The finest of these classes that holds the label."""
    return classes.index(next(n for n in (label, outcome_of(label), WRONG) if n in classes))


def faulty_place(example: Example) -> int:
    """What a line head is to point at: 0 for no line, and else the line's place from 1."""
    raises = outcome_of(example.label) == EXECUTION
    return example.line + 1 if raises and example.line is not None else 0


def feedback_target(verdict: Verdict, listing: Listing) -> str:
    """The line is counted among those that the ranker is shown, since it sees no others."""
    outcome = outcome_of(label_of(verdict))
    if outcome == CORRECT:
        return f"{OPENINGS[CORRECT]}\nResult:\nCorrect(0)"
    opening, name, result = OPENINGS[INTENT], "OutputMismatch", "Intent Error(2)"
    if outcome == INTENT:
        values = {"expected": verdict.expected, "actual": verdict.value}
        message = "\n".join(f"{what} {value}" for what, value in values.items() if value)
    else:
        opening, name, result = "The program fails.", verdict.error or "", "Execution Error(1)"
        message = verdict.message or ""
        if (shown := listing.place_of(verdict.line)) is not None:
            opening = f"Line {shown + 1} fails: {listing.lines[shown].strip()}"
    fields = "Error_Message:", message, "Error_TYPE:", name or verdict.status, "Result:", result
    return "\n".join([opening, *fields])


def without_quoted_line(feedback: str) -> str:
    match = _FAULTY_LINE.match(feedback)
    return f"Line {match[1]} fails{feedback[match.end() :]}" if match else feedback


def error_in(feedback: str) -> str | None:
    match = _ERROR_TYPE.search(feedback)
    return match[1] if match else None


def in_own_numbering(feedback: str, listing: Listing) -> tuple[str, int | None]:
    """Generated feedback with the candidate's own line and its number, and that number."""
    if not (match := _FAULTY_LINE.match(feedback)):
        return feedback, None
    place, rest = int(match[1]) - 1, feedback[match.end() :]
    if not 0 <= place < len(listing.numbers):
        return f"The program fails.{rest}", None
    line = listing.numbers[place]
    return f"Line {line} fails: {listing.lines[place].strip()}{rest}", line
