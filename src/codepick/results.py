"""What codepick hands back."""

import json
from dataclasses import asdict, dataclass, field, fields
from math import isfinite
from typing import Any, Literal

Status = Literal["pass", "wrong", "error", "timeout", "memory", "crash"]


class MissingModule(str):
    """A warning that reads as text, and has fields so that those for one module can be merged."""

    module: str
    candidates: int

    @classmethod
    def of(cls, module: str, candidates: int) -> "MissingModule":
        who = f"{candidates} candidate{'s' * (candidates != 1)}"
        warning = cls(f"{who} failed to import {module}, which is not installed")
        warning.module, warning.candidates = module, candidates
        return warning


@dataclass(frozen=True, kw_only=True)
class Group:
    """Candidates that behaved alike, best first. The score is that of the first."""

    candidates: tuple[int, ...]
    score: float
    passed: int | None
    """How many tests they pass, repeats included. None where there were only inputs."""
    outcomes: dict[str, str]
    """What they did on the few tests or inputs that tell the leading groups apart."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """What a trained ranker predicts of a candidate."""

    probability: float
    """That it is correct."""
    fault: str | None = None
    """The likeliest class, where the ranker tells faults apart."""
    line: int | None = None
    """The failing line of the candidate's code, counted from 1."""
    feedback: str | None = None
    error: str | None = None
    """The exception that its feedback names."""


@dataclass(frozen=True, kw_only=True)
class BaseSummary:
    """What the project's command does without any patch."""

    command: str
    green: bool
    """Whether it passes."""
    passed: int
    failed: int
    skipped: int
    """These count tests, and are 0 for a command that gives only an exit status."""
    always_failed: dict[str, str]
    """The tests that fail here and with every patch, each with its message."""
    always_skipped: dict[str, str]
    log: str | None = None
    """The file in which `codepick rank` has saved `output`."""
    output: str = field(default="", repr=False)

    def in_words(self) -> str:
        counts = f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"
        known = self.passed or self.failed or self.skipped
        return f"{'green' if self.green else 'red'}: {counts if known else 'by its exit status'}"

    def to_dict(self) -> dict[str, Any]:
        return _shown(self)


@dataclass(frozen=True, kw_only=True)
class PatchSummary:
    """What one patch does, beside the base."""

    applies: bool
    conflicts: tuple[str, ...] = ()
    """The files in which git could not merge it with the base."""
    green: bool | None = None
    """Whether it passes the project's command when it is run whole. None if that is not known."""
    tested: bool = False
    """Whether any test was seen to run with it."""
    harmful: bool = False
    """Whether it breaks or weakens something, and is not seen to fix anything."""
    fixed: tuple[str, ...] = ()
    """The project's tests that fail on the base, and pass with it."""
    broken: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    """The tests that it changes to expect its new behaviour, which the base does not have."""
    passes_of_others: int = 0
    """How many of the given tests and the others' new ones it passes, which the base fails."""
    failures: dict[str, str] = field(default_factory=dict, hash=False)
    """The messages of the first 50 tests that it fails."""
    calls: dict[str, str] = field(default_factory=dict, hash=False)
    """What it gives for the smallest calls that tell the leading patches apart."""
    files: int = 0
    added: int = 0
    removed: int = 0
    reasons: tuple[str, ...] = ()
    """Why it stands where it does, in words."""
    log: str | None = None
    """The file in which `codepick rank` has saved `output`."""
    output: str = field(default="", repr=False)
    """What the command and the checks printed."""
    faults: tuple[str, ...] = field(default=(), repr=False)
    """Those of `reasons` that are faults besides failed tests, such as a check's new findings."""
    diff: str = field(default="", repr=False)
    """Without hidden files."""
    change: str = field(default="", repr=False)
    """The diff that `--apply` writes. It has hidden files too, so is not to be shown."""

    @property
    def state(self) -> str:
        """`green`, `red` or `conflict`, or else empty."""
        return "conflict" if self.conflicts else {True: "green", False: "red", None: ""}[self.green]

    def to_dict(self) -> dict[str, Any]:
        return _shown(self)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    candidates: tuple[int, int]
    preferred: int | None
    """None where the judge gave no verdict, or not the same one both ways round."""
    shown: tuple[str, ...]
    """The cases on which it was shown their results."""


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """What a judge was asked about one problem. Replies that had been saved cost no tokens."""

    comparisons: tuple[Comparison, ...]
    requests: int
    prompt_tokens: int
    completion_tokens: int


@dataclass(frozen=True, kw_only=True)
class QueryResult:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    """The first 10,000, with the values as the database's driver gives them."""
    truncated: bool = False
    """Whether there were more rows than these."""

    def to_dict(self) -> dict[str, Any]:
        """A value that JSON lacks, such as a decimal or a date, is given as its exact text."""
        return vars(self) | {"rows": [tuple(map(_for_json, row)) for row in self.rows]}


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if hasattr(value, "tolist"):
        return _for_json(value.tolist())
    is_plain = isinstance(value, int | str | None) or (type(value) is float and isfinite(value))
    return value if is_plain else str(value)


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The pick for one problem."""

    id: str | int | None
    method: str
    best: int
    """The lowest index with the top score."""
    code: str
    """That candidate's runnable program, exactly as it was tested."""
    scores: list[float]
    """One for each candidate. Higher is better, and equal means tied."""
    confidence: float | None = None
    """The probability that the pick is correct, or None from a method that gives none."""
    abstained: bool = False
    """The pick should not be used: it is under `min_confidence`, or most replies gave no query."""
    language: str = "python"
    groups: tuple[Group, ...] = field(default=(), repr=False)
    """The leading groups, best first."""
    wrong_tests: tuple[str, ...] = field(default=(), repr=False)
    """The generated tests that were judged wrong."""
    diagnoses: tuple[Diagnosis, ...] = field(default=(), repr=False)
    """One for each candidate, where a trained ranker was used."""
    patches: tuple[PatchSummary, ...] = field(default=(), repr=False)
    """One for each candidate, where they are patches."""
    base: BaseSummary | None = field(default=None, repr=False)
    """Where they are patches, and the project's command was run."""
    result: Any = field(default=None, repr=False)
    """What the pick gave: a `QueryResult`, or a script's answer. None for the other kinds."""
    passed: tuple[int, ...] = field(default=(), repr=False)
    """For each candidate, how many of the examples and tests that were run it passed."""
    failed: tuple[int, ...] = field(default=(), repr=False)
    judgement: Judgement | None = field(default=None, repr=False)
    """Where a judge was asked."""
    warnings: tuple[str, ...] = ()
    meta: Any = field(default=None, repr=False)

    def explanation(self) -> dict[str, Any]:
        """The leading groups, the smallest case that tells the first two apart, and wrong tests."""
        outcomes = self.groups[0].outcomes if self.groups else {}
        judged = {"judge": json.loads(json.dumps(asdict(self.judgement)))} if self.judgement else {}
        return {
            "groups": [
                asdict(group) | {"candidates": list(group.candidates)} for group in self.groups
            ],
            "differ_on": next(iter(outcomes), None),
            "wrong_tests": list(self.wrong_tests),
        } | judged

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        names = ("id", "method", "best", "code", "scores", "confidence")
        record = {name: getattr(self, name) for name in names}
        if self.abstained:
            record["abstained"] = True
        if self.result is not None:
            record["result"] = (
                self.result.to_dict() if isinstance(self.result, QueryResult) else self.result
            )
        if self.passed:
            record |= {"passed": list(self.passed), "failed": list(self.failed)}
        if self.confidence is not None:
            record["explanation"] = self.explanation()
        if self.diagnoses:
            record["diagnoses"] = list(map(_given, self.diagnoses))
        if self.patches:
            record["patches"] = [patch.to_dict() for patch in self.patches]
        if self.base:
            record["base"] = self.base.to_dict()
        return record | _extras(self.warnings, self.meta)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How one candidate fared against the reference. The details are of its first failure."""

    status: Status
    test: int | None = None
    """The index of the test that failed."""
    value: str | None = None
    """What the candidate gave, shortened for people to read."""
    expected: str | None = None
    error: str | None = None
    """The exception's type."""
    message: str | None = None
    line: int | None = None
    """The failing line of the candidate's code, counted from 1."""
    fault: str | None = None
    """The class of the failure, such as "index-error" or "wrong-length"."""
    feedback: str | None = None
    """The failure in words, for a person or a model to read."""
    isolated: bool = True
    """False where a test needed the candidate's live objects, so that it could have cheated."""
    refused: bool = field(default=False, repr=False)
    """Whether `strict` kept such a test from running."""

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        details = _given(self)
        del details["refused"]
        if self.isolated:
            del details["isolated"]
        return {"passed": self.passed, **details}


@dataclass(frozen=True, kw_only=True)
class Grading:
    """The verdicts for one problem, in the order of its candidates."""

    id: str | int | None
    verdicts: list[Verdict]
    warnings: tuple[str, ...] = ()
    meta: Any = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        verdicts = [verdict.to_dict() for verdict in self.verdicts]
        return {"id": self.id, "verdicts": verdicts} | _extras(self.warnings, self.meta)


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A problem that could not be handled. The rest of its pool goes on."""

    id: str | int | None
    error: str
    meta: Any = field(default=None, repr=False)
    cause: str = field(default="", repr=False, compare=False)
    """The error, without the file and line that it starts with."""

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "error": self.error} | _extras((), self.meta)


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Methods compared on a pool. Each mapping goes by method, then by metric, in fractions."""

    problems: int
    methods: dict[str, dict[str, float]]
    intervals: dict[str, dict[str, tuple[float, float]]]
    """95% bootstrap intervals over the problems."""
    gains: dict[str, dict[str, float]]
    """The difference from `random` on the same problems."""
    gain_intervals: dict[str, dict[str, tuple[float, float]]]
    confidence: dict[str, dict[str, float]]
    """For each method that gives one: its calibration, and what abstaining by it gains."""
    errors: list[Failure]
    warnings: dict[str, int]
    """How many problems gave each warning."""
    settings: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "errors": [failure.to_dict() for failure in self.errors],
            "warnings": {str(warning): count for warning, count in self.warnings.items()},
        }


def _shown(summary: BaseSummary | PatchSummary) -> dict[str, Any]:
    values = ((each.name, getattr(summary, each.name)) for each in fields(summary) if each.repr)
    return {name: list(value) if type(value) is tuple else value for name, value in values}


def _given(record: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(record).items() if value is not None}


def _extras(warnings: tuple[str, ...], meta: Any) -> dict[str, Any]:
    return ({"warnings": list(map(str, warnings))} if warnings else {}) | (
        {} if meta is None else {"meta": meta}
    )
