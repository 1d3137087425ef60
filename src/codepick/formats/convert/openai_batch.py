"""OpenAI's batch files: the output holds samples, and the input can stand for the tasks."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import CodepickWarning
from .candidates import Sample
from .files import InputFile
from .rows import Id, Report, Row, reported
from .task_index import split_number
from .tasks import ALIASES, PROMPT_FIELDS, Choices, Fields, Format, filled


def is_output(row: Row) -> bool:
    return row.has("custom_id") and not isinstance(row.get("response"), str) and row.has("response")


def replies(row: Row) -> list[Sample]:
    """From chat completions, text completions or responses."""
    response = row.part("response")
    body, status = response.part("body"), response.number("status_code")
    error = row.get("error") or body.get("error")
    if error or status not in (None, 200):
        cause = error.get("message") or error.get("code") if isinstance(error, dict) else error
        raise row.fault(str(row.get("custom_id")), f"the request failed: {cause or f'{status:g}'}")
    model = body.text("model", required=False)
    if body.has("output"):
        messages = [item for item in body.parts("output") if item.get("type") == "message"]
        parts = [part for message in messages for part in message.parts("content")]
        text = "".join(part.text("text", required=False) for part in parts)
        return [_sample(text, [token for part in parts for token in part.parts("logprobs")], model)]
    body.need("choices")
    choices = sorted(body.parts("choices"), key=lambda choice: choice.number("index") or 0)
    return [_choice(choice, model) for choice in choices]


def _choice(choice: Row, model: str) -> Sample:
    logprobs = choice.part("logprobs")
    if refusal := choice.part("message").text("refusal", required=False):
        raise choice.fault("message", f"the model refused: {refusal}")
    if choice.has("message"):
        return _sample(_text(choice.part("message"), "content"), logprobs.parts("content"), model)
    values = logprobs.items("token_logprobs")
    tokens = [logprobs.nested("token_logprobs", {"logprob": value}) for value in values]
    return _sample(choice.text("text", required=not choice.has("text")), tokens, model)


def _sample(text: str, tokens: list[Row], model: str) -> Sample:
    details: Fields = {"source": model}
    if tokens:
        total = sum(token.number("logprob") or 0.0 for token in tokens)
        details |= {"logprob": total, "token_count": len(tokens)}
    return {"text": text, **filled(details)}


def _text(message: Row, field: str) -> str:
    if isinstance(message.get(field), list):
        return "\n".join(
            filter(None, (p.text("text", required=False) for p in message.parts(field)))
        )
    return message.text(field, required=False)


def _prompt(body: Row) -> str:
    """The last thing that the user said, since earlier turns are usually worked examples."""
    field = body.name("messages", "input", "prompt") or "messages"
    if not isinstance(body.need(field), list):
        return body.text(field)
    asked = [message for message in body.parts(field) if message.get("role") == "user"]
    if not asked:
        raise body.fault(field, "there is no message from the user")
    return _text(asked[-1], "content")


def _gather(rows: Iterable[Row], report: Report) -> Iterator[Row]:
    """Requests that send the same text ask for samples of the same task."""
    tasks: dict[Any, tuple[str, str, list[Id]]] = {}
    for row in rows:
        with reported(report):
            row.check()
            row.need("custom_id")
            name, body = row.id("custom_id") or 0, row.part("body")
            key: Any = name
            prompt = ""
            if not is_output(row):
                key, prompt = repr(body.get("messages", "input", "prompt")), _prompt(body)
            tasks.setdefault(key, (row.origin, prompt, []))[2].append(name)
    names = _task_names([ids for _, _, ids in tasks.values()])
    for name, (origin, prompt, ids) in zip(names, tasks.values(), strict=True):
        yield Row(origin, {"custom_id": name, "prompt": prompt, ALIASES: ids})


def _task_names(groups: list[list[Id]]) -> list[Id]:
    """`sort` for the requests `sort-1` and `sort-2`, if every task gets its own name that way."""
    stems = [{(split_number(name) or (name,))[0] for name in ids} for ids in groups]
    shared: list[Id] = [next(iter(found)) for found in stems if len(found) == 1]
    if len(set(shared)) == len(groups) and any(len(ids) > 1 for ids in groups):
        return shared
    return [ids[0] for ids in groups]


def _build(row: Row, choices: Choices, folder: Path) -> Fields:
    return {"kind": choices.kind, "prompt": row.text("prompt", required=False)}


class _Batch(Format):
    """The output can be converted alone."""

    def claims(self, files: Sequence[InputFile]) -> bool:
        return all(is_output(f.first) and not any(map(f.first.has, PROMPT_FIELDS)) for f in files)

    def task_files(self, files: Sequence[InputFile]) -> list[InputFile]:
        requests = super().task_files(files)
        if requests or not all(is_output(file.first) for file in files):
            return requests
        message = "without the batch's input file, the prompts are empty and each request is a task"
        warnings.warn(message, CodepickWarning, stacklevel=2)
        return list(files)


FORMAT = _Batch(
    name="openai-batch",
    other_names=["openai"],
    marks=[("custom_id", "body")],
    build=_build,
    id_fields=["custom_id"],
    flags=["kind"],
    gather=_gather,
)
