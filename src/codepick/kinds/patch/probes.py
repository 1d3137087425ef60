"""Calls the Python functions that patches change, to see which patches make them behave alike."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ...languages.python.definitions import changed_functions
from ...languages.python.functions.arguments import literal_call, plain_calls_in
from ...languages.values.calls import encode_arguments
from ...repositories.git import File, Files
from ...repositories.snapshot import Snapshot
from ...sandbox.guest.codec import decoder
from ..function.invention import invent
from ..patch_evidence import Patch
from .layout import is_named_as_test

_SCRIPT = "codepick_probe.py"
COMMAND = f"python {_SCRIPT}"
_MOST_FUNCTIONS, _MOST_FOUND, _INVENTED, _MOST_TEST_FILES = 4, 12, 20, 8
# It reports through the hooks, as a test that fails with the call's value for its message.
_PROBE = """\
import collections.abc, importlib, itertools, signal, sitecustomize

def give_up(*_):
    raise TimeoutError

signal.signal(signal.SIGPROF, give_up)
for module, call in {calls}:
    try:
        names = dict(vars(importlib.import_module(module)))
        signal.setitimer(signal.ITIMER_PROF, 0.2)
        value = eval(call, names)
        if isinstance(value, collections.abc.Iterator):
            value = list(itertools.islice(value, 50))
        sitecustomize.record("pass", call, repr(value))
    except Exception as error:
        sitecustomize.record("fail", call, type(error).__name__)
    signal.setitimer(signal.ITIMER_PROF, 0)
"""


def probe_files(base: Snapshot, patches: Sequence[Patch], prompt: str, seed: int) -> Files:
    """The script, or nothing where no changed function is known to take plain values."""
    added = [
        file.text for p in patches for file in (*p.tests.values(), *p.scripts.values()) if file
    ]
    calls: list[tuple[str, str]] = []
    for path, name in islice(sorted(set(_changed(base, patches))), _MOST_FUNCTIONS):
        module = re.sub(r"^src/|(/__init__)?\.py$", "", path).replace("/", ".")
        stem = module.rpartition(".")[2].strip("_")
        near = [at for at in base.files if stem in at.rpartition("/")[2] and is_named_as_test(at)]
        files = filter(None, map(base.read, [path, *near[:_MOST_TEST_FILES]]))
        texts = [prompt, *sorted(added), *(file.text for file in files)]
        calls += ((module, call) for call in _calls(name, texts, seed))
    return {_SCRIPT: File(_PROBE.format(calls=ascii(calls)).encode())} if calls else {}


def _changed(base: Snapshot, patches: Sequence[Patch]) -> Iterator[tuple[str, str]]:
    for path, after in {item for patch in patches for item in patch.source.items()}:
        if path.endswith(".py") and after and (before := base.read(path)):
            yield from ((path, name) for name in changed_functions(before.text, after.text))


def _calls(name: str, texts: Iterable[str], seed: int) -> list[str]:
    """Each text is searched line by line, so that prose and doctests serve as well as code."""
    starts = (m[0] for text in texts for m in re.finditer(rf"\b{name}\(.{{0,200}}", text))
    heads = (start[: end.end()] for start in starts for end in re.finditer(r"\)", start))
    found = (call for head in islice(heads, 500) for call in plain_calls_in(head, name))
    calls = list(dict.fromkeys(found))[:_MOST_FOUND]
    seeds = [encode_arguments(given) for call in calls if (given := literal_call(call, name))]
    for args, kwargs in map(decoder(), invent(seeds, None, _INVENTED, seed)):
        named = (f"{key}={value!r}" for key, value in (kwargs or {}).items())
        calls.append(f"{name}({', '.join([*map(repr, args), *named])})")
    return calls
