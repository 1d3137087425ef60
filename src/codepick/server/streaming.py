"""A finished completion as the events of a streamed one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import Response

from ..formats.output import json_line


def as_events(completion: Mapping[str, Any], *, with_usage: bool) -> Response:
    events = (f"data: {json_line(chunk)}\n" for chunk in _chunks(completion, with_usage))
    body = "".join(events) + "data: [DONE]\n\n"
    return Response(body, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


def _chunks(completion: Mapping[str, Any], with_usage: bool) -> Iterator[dict[str, Any]]:
    common = {k: v for k, v in completion.items() if k not in ("choices", "usage", "codepick")}
    common["object"] = "chat.completion.chunk"
    choice = dict(completion["choices"][0])
    delta = {name: value for name, value in choice.pop("message").items() if value is not None}
    said = {"index": 0, "delta": delta, "logprobs": choice.pop("logprobs", None)}
    yield common | {"choices": [said | {"finish_reason": None}]}
    yield common | {"choices": [choice | {"delta": {}}], "codepick": completion["codepick"]}
    if with_usage:
        yield common | {"choices": [], "usage": completion.get("usage")}
