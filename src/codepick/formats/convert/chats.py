"""Conversations, as data sets for fine-tuning keep them. The last reply of each is a sample."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..messages import content_of
from . import table
from .rows import Report, Row, reported

_ROLES = {"human": "user", "gpt": "assistant"}


def _flattened(row: Row) -> Row:
    row.check()
    field = row.name("messages", "conversations") or "messages"
    turns = []
    for message in row.parts(field):
        role = message.text("role", "from")
        text = content_of({"content": message.get("content", "value")})
        turns.append((_ROLES.get(role, role), text))
    asked = [at for at, (role, _) in enumerate(turns) if role == "user"]
    if not asked:
        raise row.fault(field, "there is no message from the user")
    replies = [text for role, text in turns[asked[-1] :] if role == "assistant" and text]
    # "Try again" is no task by itself.
    prompt = "\n\n".join(turns[at][1] for at in asked)
    others = {name: value for name, value in row.fields.items() if name != field}
    return Row(row.origin, others | {"prompt": prompt, "candidates": replies[-1:]})


def _gather(rows: Iterable[Row], report: Report) -> Iterable[Row]:
    def flattened() -> Iterator[Row]:
        for row in rows:
            with reported(report):
                yield _flattened(row)

    return table.FORMAT.gather(flattened(), report)


FORMAT = replace(
    table.FORMAT,
    name="messages",
    other_names=["chat", "sharegpt"],
    marks=[["messages"], ["conversations"]],
    gather=_gather,
    unread=lambda row: (),
)
