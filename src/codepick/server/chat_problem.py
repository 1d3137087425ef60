"""Makes a problem of a chat and its replies. The first reply settles what the task leaves open."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..kinds import open_kind
from ..kinds.prompt_fields import fields_for_prompt
from ..languages.python.functions.declarations import infer_entry_point
from ..languages.python.functions.generated_tests import inputs_in, tests_in
from ..languages.python.functions.stub import find_function, signature_of
from ..languages.python.source import Source
from ..models.loader import Sampling
from ..models.prompts import Prompts
from ..problem import Problem
from ..settings import Settings


def check_fields(fields: Mapping[str, Any], settings: Settings) -> None:
    stand_in = {"entry_point": "f", **fields}
    open_kind(Problem(prompt="", candidates=["def f(): pass"], **stand_in), settings)


class ChatProblem:
    def __init__(
        self, task: str, reply: str, fields: Mapping[str, Any], settings: Settings
    ) -> None:
        """Raises `InputError` where the reply does not show what kind of program is wanted."""
        self._problem = Problem(prompt=task, candidates=[reply], **fields)
        self._settings = settings
        self._kind = open_kind(self._problem, settings)
        self._program = self._kind.extract(reply)
        self._name = self._kind.task.entry_point

    @property
    def holds_program(self) -> bool:
        if self._kind.name != "function":
            return self._program.parses
        source = Source.of(self._program.code)
        return bool(source and self._name in source.names)

    def tests_prompt(self, prompts: Prompts) -> str:
        """Empty where tests are given, or the kind takes none."""
        if self._problem.tests or not self._kind.test_forms:
            return ""
        brief, source = fields_for_prompt(self._kind), Source.of(self._program.code)
        if not brief.signature and source and (function := find_function(source, self._name)):
            brief = replace(brief, signature=signature_of(function))
        return prompts.render("tests.chat", brief)

    def problem(self, replies: Sequence[str], test_replies: Sequence[str]) -> Problem:
        name, most, given = self._name, Sampling.tests_per_sample, self._problem
        written = [t for reply in test_replies for t in tests_in(reply, name, most, chat=True)]
        tests, inputs = given.tests or written, given.inputs
        if self._kind.name == "function":
            if not given.entry_point and not re.search(rf"\b{name}[(`]|`{name}", given.prompt):
                replies = [_renamed(reply, name) for reply in replies]
            if not (tests or inputs):
                inputs = [*inputs_in([*test_replies, *replies], name)]
        settled = {"kind": self._kind.name, "entry_point": name or None}
        found = {"candidates": list(replies), "tests": tests, "inputs": inputs}
        return Problem(**(dict(given) | settled | found))


def _renamed(reply: str, name: str) -> str:
    """For testing only. Where the task gives no name, each reply chooses its own."""
    try:
        own = infer_entry_point(Problem(prompt="", candidates=[reply]))
    except InputError:
        return reply
    if re.search(rf"\b(?:def|class) {name}\b", reply):
        return reply
    return re.sub(rf"(?<![\w.'\"]){own}\b(?!['\"])", name, reply)
