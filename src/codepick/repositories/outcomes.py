"""What a command found, test by test. It comes from runners' structured output, never from logs."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..hashing import digest
from ..results import Status
from ..sandbox import Completed
from .copies import Copy

RESULTS = "results.jsonl"
GO_RESULTS = "go-results"
_LARGEST_REPORT = 64 << 20
_MOST_MESSAGES = 200
_TAIL = 2000
_WORST_FIRST = ("error", "fail", "pass", "skip")
_VARYING = re.compile(r"0x[0-9a-f]{6,}|\d+\.\d+ ?m?s\b|/tmp\w{6,}|(?<=, line )\d+")

Record = tuple[str, str, str]
"""A status or an event of the runner's, a test's name, and a message."""


class Outcome(NamedTuple):
    status: Status
    """The command's own. `wrong` stands for an exit status other than 0."""
    cause: str
    exit_code: int | None
    tests: dict[str, str]
    """Each is `pass`, `fail` or `skip`, or `error` for a file or class that did not load."""
    messages: dict[str, str]
    runners: int
    """How many known runners started."""
    is_whole: bool
    """Whether all of those reached their end."""
    output: str
    printed: str
    """Equal where two runs printed the same, but for times and addresses."""
    seconds: float

    def named(self, *statuses: str) -> list[str]:
        return [test for test, status in self.tests.items() if status in statuses]

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2]


def outcome_of(done: Completed, copy: Copy, seconds: float) -> Outcome:
    def steady(text: str) -> str:
        return _VARYING.sub("…", text.replace(f"{copy.folder}/tree/", "").replace(copy.folder, ""))

    tests, messages, events = dict[str, str](), dict[str, str](), list[str]()
    for status, test, message in _records(copy):
        if status not in _WORST_FIRST:
            events.append(status)
            continue
        test = test.replace(copy.folder, "")
        tests[test] = min(status, tests.get(test, status), key=_WORST_FIRST.index)
        if message and len(messages) < _MOST_MESSAGES:
            messages.setdefault(test, steady(message.strip()))
    failure, runners = done.failure, events.count("started")
    ending: Status = "pass" if not failure else "wrong" if failure.exit_code else failure.status
    output = b"\n".join(stream[-_TAIL:].rstrip() for stream in (done.stdout, done.stderr))
    return Outcome(
        ending,
        failure.message if failure else "",
        failure.exit_code if failure else 0,
        tests,
        messages,
        runners,
        events.count("finished") >= runners,
        steady(output.decode(errors="replace")),
        digest(steady(done.stdout.decode(errors="replace"))),
        seconds,
    )


def _records(copy: Copy) -> Iterator[Record]:
    """A command wrote these files, so nothing is assumed of them."""
    found = False
    for entry in sorted(os.scandir(copy.folder), key=lambda entry: entry.name):
        if entry.name.startswith((RESULTS, GO_RESULTS)) and entry.is_file(follow_symlinks=False):
            found, lines = True, _json_lines(entry.path)
            yield from _from_hooks(lines) if entry.name == RESULTS else _from_go(lines)
    for path in () if found else copy.written():
        if path.endswith(".xml"):
            yield from _from_junit(_content(f"{copy.folder}/{path}"))


def _content(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(_LARGEST_REPORT)
    return b""


def _json_lines(path: str) -> Iterator[Any]:
    for line in _content(path).splitlines():
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _from_hooks(lines: Iterator[Any]) -> Iterator[Record]:
    for line in lines:
        match line:
            case [str(status), str(test), str(message)]:
                yield status, test, message


def _from_go(events: Iterator[Any]) -> Iterator[Record]:
    said, failed = dict[str, str](), set[str]()
    yield "started", "", ""
    for event in events:
        match event:
            case {"Action": "output", "Package": package, "Test": test, "Output": str(text)}:
                if not text.lstrip().startswith(("===", "---")):
                    said.setdefault(f"{package}::{test}", text)
            case {"Action": "pass" | "fail" | "skip" as status, "Package": package, "Test": test}:
                failed.update([str(package)] * (status == "fail"))
                name = f"{package}::{test}"
                yield status, name, said.get(name, "") * (status == "fail")
            case {"Action": "fail", "Package": str(package)} if package not in failed:
                yield "error", package, "it does not build, or ends early"
    yield "finished", "", ""


def _from_junit(data: bytes) -> list[Record]:
    from junitparser import JUnitXml, Skipped

    if b"<testsuite" not in data or b"<!ENTITY" in data:
        return []
    records: list[Record] = []
    with suppress(Exception):
        for case in (case for suite in JUnitXml.fromstring(data) for case in suite):
            name = "::".join(filter(None, [case.classname, case.name]))
            faults = [result for result in case.result if not isinstance(result, Skipped)]
            status = "fail" if faults else "skip" if case.result else "pass"
            message = faults[0].message or faults[0].text or "" if faults else ""
            records.append((status, name, message[:500]))
    return records
