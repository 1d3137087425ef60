"""`/v1/chat/completions`: best-of-N for programs, and the upstream's own answer for the rest."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import Any

from fastapi import Request, Response

from ..errors import InputError, SetupError
from ..formats.messages import content_of
from ..methods.base import Method
from ..models.prompts import Prompts
from ..pipeline.one_problem import require_suited
from ..results import Ranking
from . import intent
from .chat_problem import ChatProblem, check_fields
from .chat_sampler import Completion, Sampler, text_of, together
from .config import Config
from .prometheus import Metrics
from .queue import Queue
from .requests import BestOf, chosen_method, object_in, ranking_by, validated
from .responses import as_events, as_json
from .upstream import Upstream

_PREFIX = re.compile(r"best-of-(\d{1,9})(?::([^/]*))?/(.*)", re.DOTALL)
_MOST_METHODS_REMEMBERED = 256


class Chat:
    def __init__(self, config: Config, upstream: Upstream, queue: Queue, metrics: Metrics) -> None:
        self._config, self._upstream, self._queue, self._metrics = config, upstream, queue, metrics
        self._prompts = Prompts(config.settings)
        self._one_at_a_time: set[str] = set()
        self._usable_methods = {config.method}

    async def answer(self, request: Request) -> Response:
        raw = await request.body()
        given = object_in(raw)
        body, how = self._split(given)
        method = chosen_method(how.method, self._config)
        require_suited(self._config.settings, *method)
        fields = how.problem_fields(self._config)
        if forced := bool(fields):
            # A fault in them must not cost tokens.
            await asyncio.to_thread(check_fields, fields, self._queue.engine)
        task = self._task_fields(body, fields) if how.n != 1 else None
        if task is None:
            self._metrics.chats.labels("passed").inc()
            sent = raw if body == given else json.dumps(body).encode()
            return await self._upstream.relay(request, "/chat/completions", sent)
        with self._queue.place():
            await self._require(*method)
            sampler = Sampler(self._upstream, request, body, self._one_at_a_time, self._metrics)
            prompt = content_of(body["messages"][-1])
            completion = await self._best(sampler, prompt, task, how, method, forced=forced)
        self._metrics.chats.labels(
            "ranked" if completion["codepick"]["ranked"] else "unranked"
        ).inc()
        completion |= {"usage": sampler.usage} if sampler.usage else {}
        if not body.get("stream"):
            return as_json(completion)
        options = body.get("stream_options")
        with_usage = isinstance(options, dict) and bool(options.get("include_usage"))
        return as_events(completion, with_usage=with_usage)

    async def _require(self, name: str, method: Method) -> None:
        """A method that lacks its model or ranker must not cost tokens."""
        if name not in self._usable_methods:
            await self._queue.require(name, method)
            if len(self._usable_methods) < _MOST_METHODS_REMEMBERED:
                self._usable_methods.add(name)

    def _split(self, given: dict[str, Any]) -> tuple[dict[str, Any], BestOf]:
        """What is for the upstream, and what is for us."""
        body, config = dict(given), self._config
        ours: dict[str, Any] = {"n": config.n, "test_samples": config.test_samples}
        if prefix := isinstance(body.get("model"), str) and _PREFIX.fullmatch(body["model"]):
            ours |= {"n": int(prefix[1]), "method": prefix[2]}
            body["model"] = prefix[3]
        field = body.pop("codepick", None)
        if not isinstance(field, dict | None):
            raise InputError('codepick: should be an object, such as {"n": 8}')
        ours |= {name: value for name, value in (field or {}).items() if value is not None}
        how = validated(BestOf, ours, "codepick.")
        for name, count in (("n", how.n), ("test_samples", how.test_samples)):
            if count > max(config.max_n, getattr(config, name)):
                raise InputError(f"{name} is {count}, over the limit of {config.max_n} (--max-n)")
        return body, how

    def _task_fields(self, body: dict[str, Any], given: dict[str, Any]) -> dict[str, Any] | None:
        """None for a chat that is passed through."""
        if not intent.is_plain_chat(body):
            return None
        if given:
            return given
        wanted = intent.asked_for(body["messages"])
        if wanted == "query" and len(self._config.databases) == 1:
            return dict(*self._config.databases.values())
        return {} if wanted == "program" else None

    async def _best(
        self,
        sampler: Sampler,
        prompt: str,
        fields: dict[str, Any],
        how: BestOf,
        method: tuple[str, Method],
        *,
        forced: bool,
    ) -> Completion:
        completions = [await sampler.first()]
        draft = await asyncio.to_thread(self._draft, prompt, completions, fields)
        if draft is None and forced:
            completions += await sampler.more(how.n - 1)
            draft = await asyncio.to_thread(self._draft, prompt, completions, fields)
        if draft is None:
            return _unranked(completions, "no reply holds a program that can be run")
        asking = ""
        if how.test_samples and method[1].runs_programs:
            asking = await asyncio.to_thread(draft.tests_prompt, self._prompts)
        batches: list[list[Any]] = await together(
            sampler.more(how.n - len(completions)),
            sampler.answers_to(asking, how.test_samples if asking else 0),
        )
        completions += batches[0]
        replies = list(map(text_of, completions))
        try:
            ranking = await self._queue.run(
                ranking_by(*method), lambda: draft.problem(replies, batches[1])
            )
        except InputError as error:
            if forced or isinstance(error, SetupError):
                raise
            # The problem was of our making, so the request is not at fault.
            return _unranked(completions, str(error))
        return completions[ranking.best] | {"codepick": _evidence(ranking)}

    def _draft(
        self, prompt: str, completions: Sequence[Completion], fields: dict[str, Any]
    ) -> ChatProblem | None:
        """From the first reply that holds a program."""
        for completion in completions:
            try:
                draft = ChatProblem(prompt, text_of(completion), fields, self._queue.engine)
            except InputError:
                continue
            if draft.holds_program:
                return draft
        return None


def _unranked(completions: Sequence[Completion], why: str) -> Completion:
    return completions[0] | {
        "codepick": {"ranked": False, "n": len(completions), "warnings": [why]}
    }


def _evidence(ranking: Ranking) -> dict[str, Any]:
    return {
        "ranked": True,
        "n": len(ranking.scores),
        **{name: getattr(ranking, name) for name in ("method", "best", "scores", "confidence")},
        "abstained": ranking.abstained,
        "explanation": ranking.explanation(),
        "warnings": list(ranking.warnings),
    }
