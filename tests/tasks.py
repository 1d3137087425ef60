"""Each kind, bound to a small task."""

from codepick import Problem
from codepick.kinds import open_kind
from codepick.settings import Settings

KINDS = ("function", "stdio", "script", "sql", "bash")


def kind_of(name, prompt='def f(x):\n    """Double it."""\n'):
    entry = {"function": "f", "script": "answer"}.get(name)
    schema = "CREATE TABLE t (a)" if name == "sql" else None
    problem = Problem(kind=name, prompt=prompt, entry_point=entry, schema=schema, candidates=[""])
    return open_kind(problem, Settings.of({}))
