"""The kinds of program. Each owns its language: extraction, running and comparing results."""

from __future__ import annotations

import contextlib
import importlib
import json
import re

from ..errors import InputError
from ..hashing import digest
from ..problem import CallInput, CallTest, KindName, Problem, Sample, StdioTest, Task
from ..settings import Settings
from .base import Kind

_CLASSES = {
    "function": "FunctionKind",
    "stdio": "StdioKind",
    "script": "ScriptKind",
    "sql": "SqlKind",
    "bash": "BashKind",
}
_FORMS: dict[type, str] = {
    str: "Python source",
    CallTest: '{"args", "expected"}',
    StdioTest: '{"input", "output"}',
}


def kind_class(name: KindName) -> type[Kind]:
    """Imported on demand, since some kinds need parsers that are slow to load."""
    found: type[Kind] = getattr(importlib.import_module(f"{__name__}.{name}"), _CLASSES[name])
    return found


def _reads_input(text: str) -> bool:
    """A prompt such as input("Number: ") belongs to a demonstration, and not to a contest."""
    return re.search(r"\binput\(\)|\bsys\.stdin\b|\bopen\(0", text) is not None


def infer_kind(problem: Problem) -> KindName:
    if problem.kind:
        return problem.kind
    if problem.database or problem.schema_ or problem.dialect:
        return "sql"
    hidden = problem.reference
    tests = [*problem.examples, *problem.tests, *(hidden.tests if hidden else ())]
    if any(isinstance(test, StdioTest) for test in tests):
        return "stdio"
    if tests or (hidden and hidden.inputs):
        return "function"
    if hidden and hidden.answer is not None:
        return "script"
    texts = [candidate.text for candidate in problem.candidates]
    if name := problem.entry_point:
        declared = re.compile(rf"(?:def|class) {re.escape(name.rpartition('.')[2])}\b").search
        if not problem.inputs and not any(map(declared, [problem.prompt, *texts])):
            return "script"
    elif "def " not in problem.prompt and 2 * sum(map(_reads_input, texts)) >= max(len(texts), 1):
        return "stdio"
    return "function"


def open_kind(problem: Problem, settings: Settings) -> Kind:
    """The problem's kind, bound to all of the problem that is not hidden."""
    kind = kind_class(infer_kind(problem))
    if settings.rule:
        compare = problem.compare.model_copy(update={"rule": settings.rule})
        problem = problem.model_copy(update={"compare": compare})
    _check_fields(kind, problem)
    task = Task(
        kind=kind.name,
        prompt=problem.prompt,
        entry_point=kind.entry_point(problem),
        samples=[Sample(c.text, c.logprob, c.token_count) for c in problem.candidates],
        ordered=problem.ordered,
        tests=problem.tests,
        examples=problem.examples,
        inputs=problem.inputs,
        setup=problem.setup,
        compare=problem.compare,
        database=problem.database,
        schema=problem.schema_,
        dialect=problem.dialect,
        objects=_objects_key(problem),
    )
    return kind(task, settings)


def _objects_key(problem: Problem) -> str:
    """The cache knows tests by their `repr`, which leaves out most of an array or a DataFrame."""
    given = [*problem.tests, *problem.examples, *problem.inputs]
    if hidden := problem.reference:
        given += [*hidden.tests, *hidden.inputs]
    calls = [vars(item) for item in given if isinstance(item, CallTest | CallInput)]
    objects: list[object] = []
    with contextlib.suppress(ValueError, RecursionError):  # the kind says what is wrong with them
        json.dumps(calls, default=objects.append, skipkeys=True)
    if not objects:
        return ""
    from ..languages.python.testing.source_cases import encode_given

    return digest(encode_given(objects))


def _check_fields(kind: type[Kind], problem: Problem) -> None:
    rule = problem.compare.rule
    if rule and rule not in kind.rules:
        known = f"; its rules are {', '.join(kind.rules)}" if kind.rules else ""
        raise InputError(f"compare.rule: the kind {kind.name} has no rule {rule!r}{known}")
    if problem.compare.checker and not kind.test_forms:
        raise InputError(f"compare.checker: the kind {kind.name} takes no checker")
    hidden = problem.reference.tests if problem.reference else []
    given = {"tests": problem.tests, "examples": problem.examples, "reference.tests": hidden}
    for field, tests in given.items():
        for index, test in enumerate(tests):
            if not isinstance(test, kind.test_forms):
                forms = " or ".join(_FORMS[form] for form in kind.test_forms)
                raise InputError(
                    f"{field}[{index}]: the kind {kind.name} takes "
                    + (f"tests as {forms}, not as {_FORMS[type(test)]}" if forms else "no tests")
                )
