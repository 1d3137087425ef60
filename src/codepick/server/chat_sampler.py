"""Samples one chat several times, as its client wrote it, and adds up what that costs."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any, TypeVar

from fastapi import Request

from ..formats.messages import content_of
from ..models.loader import USUAL_SAMPLING
from .prometheus import Metrics
from .responses import HttpError
from .upstream import Upstream

T = TypeVar("T")
Completion = dict[str, Any]
"""As the upstream wrote it, but with one choice."""

_FOR_THE_ANSWER_ONLY = ("stop", "logprobs", "top_logprobs", "prediction")
_MAY_BE_ABOUT_N = (400, 403, 422, 500, 501)
_MOST_MODELS_REMEMBERED = 256


def text_of(completion: Completion) -> str:
    return content_of(completion["choices"][0]["message"])


async def together(*work: Coroutine[Any, Any, T]) -> list[T]:
    """The first failure cancels the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = list(map(group.create_task, work))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]


class Sampler:
    def __init__(
        self,
        upstream: Upstream,
        request: Request,
        body: Mapping[str, Any],
        one_at_a_time: set[str],
        metrics: Metrics,
    ) -> None:
        """`one_at_a_time` holds the models that are known to ignore or refuse `n`."""
        self._upstream, self._request, self._metrics = upstream, request, metrics
        self._body = {k: v for k, v in body.items() if k not in ("stream", "stream_options", "n")}
        self._one_at_a_time, self._model = one_at_a_time, str(body.get("model"))[:200]
        self.usage: dict[str, Any] = {}

    async def first(self) -> Completion:
        return (await self._ask(self._body))[0]

    async def more(self, count: int) -> list[Completion]:
        return await self._several(self._body, count)

    async def answers_to(self, prompt: str, count: int) -> list[str]:
        """To this in place of the last message."""
        body = {k: v for k, v in self._body.items() if k not in _FOR_THE_ANSWER_ONLY}
        body["messages"] = [*body["messages"][:-1], {"role": "user", "content": prompt}]
        return list(map(text_of, await self._several(body, count)))

    async def _several(self, body: Mapping[str, Any], count: int) -> list[Completion]:
        if body.get("temperature") == 0:  # which would only repeat one reply
            body = {**body, "temperature": USUAL_SAMPLING.temperature}
        found: list[Completion] = []
        if count > 1 and self._model not in self._one_at_a_time:
            try:
                found = await self._ask(_reseeded(body, 1) | {"n": count})
            except HttpError as error:
                if error.response.status_code not in _MAY_BE_ABOUT_N:
                    raise
        lone = count > 1 and len(found) <= 1
        asks = (self._ask(_reseeded(body, turn + 1)) for turn in range(len(found), count))
        found += [completions[0] for completions in await together(*asks)]
        if lone and len(self._one_at_a_time) < _MOST_MODELS_REMEMBERED:
            self._one_at_a_time.add(self._model)
        return found[:count]

    async def _ask(self, body: Mapping[str, Any]) -> list[Completion]:
        completion = await self._upstream.complete(self._request, body)
        if isinstance(usage := completion.get("usage"), dict):
            self.usage = _summed(self.usage, usage.items())
            for kind in ("prompt", "completion"):
                if isinstance(tokens := usage.get(f"{kind}_tokens"), int) and tokens > 0:
                    self._metrics.tokens.labels(kind).inc(tokens)
        return [completion | {"choices": [c | {"index": 0}]} for c in completion["choices"]]


def _reseeded(body: Mapping[str, Any], turn: int) -> dict[str, Any]:
    seed = body.get("seed")
    return {**body, "seed": seed + turn} if isinstance(seed, int) and seed >= 0 else dict(body)


def _summed(total: Mapping[str, Any], more: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Details and costs too, whatever the upstream calls them."""
    result = dict(total)
    for name, value in more:
        before = result.get(name)
        if isinstance(value, dict):
            result[name] = _summed(before if isinstance(before, dict) else {}, value.items())
        elif type(value) in (int, float) and type(before) in (int, float):
            result[name] = before + value
        elif before is None:
            result[name] = value
    return result
