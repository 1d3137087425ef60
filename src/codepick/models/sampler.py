"""Samples programs and tests for one problem."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..errors import BudgetError, InputError, ModelError
from ..kinds import infer_kind, open_kind
from ..kinds.base import Kind
from ..kinds.prompt_fields import PromptFields, fields_for_prompt
from ..kinds.script import USUAL_VARIABLE
from ..languages.python.context import read_context
from ..languages.python.functions.generated_tests import inputs_in, tests_in
from ..languages.python.functions.stub import find_function, signature_of
from ..languages.python.source import USUAL_IMPORTS, Source
from ..languages.worked_examples import without_examples
from ..lazy import lazy
from ..problem import Candidate, Problem, Test
from ..settings import Settings
from .batching import sample_replies
from .loader import Sampling
from .protocol import Model, Reply, Request
from .session import Session

# CodeT's cut rule.
_NEXT_TOP_LEVEL = ("\nclass", "\ndef", "\n#", "\nif", "\nprint")
_CLOSING_TAG = ("</code>",)
# A base model writes asserts without end, so CodeT gives it this many tokens and no stop string.
_TEST_TOKENS = 300
_USUAL_FUNCTION = "solution"
GREEDY = " (greedy)"


class Sampler:
    def __init__(
        self, problem: Problem, sampling: Sampling, settings: Settings, session: Session
    ) -> None:
        self._sampling, self._settings, self._session = sampling, settings, session
        self.warnings: list[str] = []
        self.shortfall: BudgetError | None = None
        """Set once the budget has kept a reply from being asked for."""
        if not problem.prompt.strip():
            raise InputError("prompt: it is empty, so there is nothing to ask for")
        self._signature = ""
        self._test_replies: list[str] = []
        self.problem = problem.model_copy(update={"kind": _kind_of(problem)})
        """With its kind and entry point settled."""
        if self.problem.kind in ("function", "script") and not problem.entry_point:
            self.problem = self.problem.model_copy(update={"entry_point": self._name()})

    def _name(self) -> str:
        """Programs and tests are sampled apart, so they must be told one name."""
        problem = self.problem
        try:
            return open_kind(problem, self._settings).task.entry_point
        except InputError:
            if problem.candidates:
                raise
        if problem.kind == "script":
            return USUAL_VARIABLE
        if tested := _tested_name(problem):
            return tested
        if called := re.search(r"(?:function|`)\s*`?([^\W\d]\w*)\(", problem.prompt):
            return called[1]
        if named := re.search(r"function (?:(?:named|called) `?|`)([^\W\d]\w*)", problem.prompt):
            return named[1]
        return self._name_from_draft() if self._sampling.model.chat else _USUAL_FUNCTION

    def _name_from_draft(self) -> str:
        """The model's own first choice also settles the parameters, which prose leaves open."""
        model = self._sampling.model
        text, context = self.problem.prompt.strip(), read_context(self._settings.context)
        task = PromptFields(kind="function", language="python", text=text, context=context)
        request = replace(self._request(model, "program", task, ()), temperature=0)
        drafts = [Candidate(text=reply.text) for reply in self._sample(model, request)]
        drafted = self.problem.model_copy(update={"candidates": drafts})
        try:
            kind = open_kind(drafted, self._settings)
        except InputError:
            return _USUAL_FUNCTION
        self._signature = _usual_signature(kind)
        return kind.task.entry_point

    @lazy
    def kind(self) -> Kind:
        """As the model sees it."""
        problem = self.problem
        if self._sampling.strip_examples:
            prompt = without_examples(problem.prompt, problem.entry_point or "")
            problem = problem.model_copy(update={"prompt": prompt, "examples": []})
        return open_kind(problem, self._settings)

    @lazy
    def _task(self) -> PromptFields:
        task = fields_for_prompt(self.kind)
        if task.kind != "function" or task.signature:
            return task
        return replace(task, signature=self._signature or _usual_signature(self.kind))

    def _request(
        self, model: Model, what: str, task: PromptFields, demos: Sequence[PromptFields]
    ) -> Request:
        prompts, sampling = self._session.prompts, self._sampling
        prompt: str | list[dict[str, str]] = []
        stop: tuple[str, ...] = ()
        max_tokens = sampling.max_tokens
        if model.chat:
            turns = []
            for demo in demos:
                turns.append(("user", prompts.render(f"{what}.chat", demo)))
                turns.append(("assistant", f"```{demo.language}\n{demo.program}\n```"))
            turns.append(("user", prompts.render(f"{what}.chat", task)))
            prompt = [{"role": role, "content": content} for role, content in turns]
        else:
            # Tokenizers join white space to what follows it. Left at the end, a newline would say
            # that no indented body follows, and the space after `assert` that no name does.
            prompt = prompts.render(f"{what}.base", task, demos).rstrip()
            if what == "tests":
                max_tokens = min(max_tokens, _TEST_TOKENS)
            else:
                stop = _NEXT_TOP_LEVEL if task.is_stub else _CLOSING_TAG
        return Request(
            prompt=prompt,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            max_tokens=max_tokens,
            stop=stop,
            seed=self._settings.seed,
        )

    def _sample(self, model: Model, request: Request, besides: Sequence[str] = ()) -> list[Reply]:
        sampled = sample_replies(self._session, model, request, besides)
        self.warnings += sampled.warnings
        if sampled.cut_off and (model.chat or request.stop):
            self.warnings.append(f"some replies of {model.name} were cut off: raise --max-tokens")
        self.shortfall = self.shortfall or sampled.shortfall
        return sampled.replies

    def _programs_request(self) -> Request:
        demos = self._session.prompts.demonstrations.before(self._task)
        return self._request(self._sampling.model, "program", self._task, demos)

    def programs(self, count: int, besides: Sequence[Candidate] = ()) -> list[Candidate]:
        model = self._sampling.model
        if count < 1:
            return []
        own = [candidate.text for candidate in besides if candidate.source == model.name]
        replies = self._sample(model, replace(self._programs_request(), n=count), own)
        return [_candidate(reply, model.name) for reply in replies]

    def greedy(self) -> list[Candidate]:
        model = self._sampling.model
        request = replace(self._programs_request(), temperature=0, top_p=1)
        return [_candidate(reply, model.name + GREEDY) for reply in self._sample(model, request)]

    def tests(self, candidates: Sequence[Candidate]) -> list[Test]:
        """None for a kind that takes none. The candidates only show how the function is called."""
        sampling, task = self._sampling, self._task
        if not self.kind.test_forms or not sampling.test_samples:
            return []
        if task.kind == "function" and not task.signature:
            written = self.problem.model_copy(update={"candidates": list(candidates)})
            task = replace(task, signature=_usual_signature(open_kind(written, self._settings)))
        model = sampling.test_model or sampling.model
        request = replace(self._request(model, "tests", task, ()), n=sampling.test_samples)
        name, most = task.entry_point or None, sampling.tests_per_sample
        replies = self._test_replies = [reply.text for reply in self._sample(model, request)]
        found = [test for reply in replies for test in tests_in(reply, name, most, chat=model.chat)]
        if not found and not self.shortfall:
            self.warnings.append(f"{model.name} wrote no usable test")
        return found

    def inputs(self, candidates: Sequence[Candidate]) -> list[str]:
        """The calls that the replies make. A model that writes no asserts often shows some."""
        if self.kind.name != "function":
            return []
        replies = [*self._test_replies, *(candidate.text for candidate in candidates)]
        return inputs_in(replies, self._task.entry_point)

    def nothing_came(self) -> ModelError:
        return self.shortfall or ModelError(
            f"every reply of {self._sampling.model.name} was empty. A reasoning model may have "
            "used up --max-tokens before it answered: raise that, or try another --seed"
        )


def _kind_of(problem: Problem) -> str:
    """With no candidates to tell by, an entry point names a function unless an answer is given."""
    kind = infer_kind(problem)
    answered = problem.reference is not None and problem.reference.answer is not None
    guessed = kind == "script" and not (problem.kind or problem.candidates or answered)
    return "function" if guessed else kind


def _tested_name(problem: Problem) -> str | None:
    """What the given tests call without defining it."""
    hidden = problem.reference.tests if problem.reference else []
    visible = [*problem.examples, *problem.tests, *problem.inputs]
    names = Counter[str]()
    for text in visible or hidden:
        if isinstance(text, str) and (source := Source.of(text)):
            unknown = source.survey.undefined - USUAL_IMPORTS.keys()
            names.update(name for name in sorted(unknown) if f"{name}(" in text)
    return names.most_common(1)[0][0] if names else None


def _usual_signature(kind: Kind) -> str:
    sources = (Source.of(kind.extract(sample.text).code) for sample in kind.task.samples)
    functions = (find_function(source, kind.task.entry_point) for source in sources if source)
    written = Counter(signature_of(function) for function in functions if function)
    return written.most_common(1)[0][0] if written else ""


def _candidate(reply: Reply, source: str) -> Candidate:
    return Candidate(
        text=reply.text, logprob=reply.logprob, token_count=reply.token_count, source=source
    )
