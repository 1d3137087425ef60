"""Each kind, bound to a small task."""

from typing import get_args

from codepick import Problem
from codepick.kinds import open_kind
from codepick.problem import KindName, Task
from codepick.sandbox import Sandbox
from codepick.settings import Settings

KINDS = get_args(KindName)
SETTINGS = Settings(workers=1)


def bound_kind(**fields):
    problem = Problem(**{"prompt": "", "candidates": []} | fields)
    return open_kind(Task.of(problem), SETTINGS, Sandbox(SETTINGS))


def kind_of(name, prompt='def f(x):\n    """Double it."""\n'):
    entry = {"function": "f", "script": "answer"}.get(name)
    schema = "CREATE TABLE t (a)" if name == "sql" else None
    return bound_kind(kind=name, prompt=prompt, entry_point=entry, schema=schema, candidates=[""])
