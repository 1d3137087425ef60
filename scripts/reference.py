"""Writes the manual's pages for the commands, the library and the pool's fields, and the
options' stub for editors and type checkers, from the code."""

import ast
import inspect
import re
import textwrap
import typing
from itertools import pairwise
from pathlib import Path

import typer

import codepick
from codepick import models, problem, rewards, settings
from codepick.api import options
from codepick.cli import application
from codepick.models.loader import Sampling
from codepick.pipeline.solver import Picking

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "reference"
NOTE = "<!-- scripts/reference.py writes this page from the code. -->\n"
POOLS = """\
# Pools

A pool is a JSON Lines file, gzipped or not, with one problem on each line. [`codepick convert`](convert.md) makes one from other
formats, and [Kinds of program](kinds.md) explains tests and comparisons.

```json
{"id": "double", "prompt": "Write double(x).", "candidates": ["def double(x): return 2 * x"], "tests": ["assert double(2) == 4"]}
```

Only `prompt` and `candidates` are required. Where the rest cannot be told from them, the error names the field to add.
"""
STUB = """\
# scripts/reference.py writes this file from the options' declarations.

from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

from ..formats.text import FilePath
from ..models.protocol import Model, Usage
from ..settings import SandboxMode
"""
KEYWORDS = {
    "Options": ("TypedDict", "Every call that runs programs takes these.", [settings.Settings]),
    "PoolOptions": (
        "Options",
        "A call on a pool takes these, and the `Options`.",
        [settings.LargePools],
    ),
    "SolveOptions": ("TypedDict", "These say how `solve` samples and picks.", [Sampling, Picking]),
}
POOL_PARTS = {
    "A problem": problem.Problem,
    "A candidate": problem.Candidate,
    "The reference": problem.Reference,
    "How results are compared": problem.Compare,
}


def table(headers, rows):
    cells = ([" ".join(cell.split()).replace("|", "&#124;") for cell in row] for row in rows)
    lines = [headers, ["---"] * len(headers), *cells]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def definition(thing):
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def fields(kind):
    """A class's own, each with its type and the docstring that follows it."""
    for node, after in pairwise([*definition(kind).body, None]):
        if isinstance(node, ast.AnnAssign) and node.target.id.islower():
            about = after.value.value if isinstance(after, ast.Expr) else ""
            yield node.target.id.rstrip("_"), ast.unparse(node.annotation), about


def type_name(kind):
    if typing.get_origin(kind) is typing.Annotated:
        return type_name(kind.__origin__)
    if parts := typing.get_args(kind):
        return " | ".join(map(type_name, parts))
    return "None" if kind is type(None) else kind.__name__


def keywords(groups):
    """Each option with its type as users give it, and its meaning."""
    for name, field in (item for group in groups for item in group.model_fields.items()):
        if field.description:
            given = [each.keyword for each in field.metadata if isinstance(each, settings.Given)]
            is_shown = type(field.default) in (int, float, str) or field.default is True
            about = field.description + f" The default is `{field.default!r}`." * is_shown
            yield name, given[-1] if given else type_name(field.annotation), about


def stub():
    yield STUB
    for name, (base, _, groups) in KEYWORDS.items():
        yield f"\nclass {name}({base}, total=False):\n"
        for keyword, kind, about in keywords(groups):
            yield f"    {keyword}: {kind}\n"
            yield textwrap.indent(textwrap.fill(f'"""{about}"""', 96), "    ") + "\n"


def flag_row(flag):
    is_argument = flag.param_type_name == "argument"
    names = (
        [flag.metavar or flag.name.upper()] if is_argument else [*flag.opts, *flag.secondary_opts]
    )
    value = f" {flag.metavar}" if flag.metavar and not is_argument else ""
    default = (
        f"`{flag.default}`"
        if flag.default not in (None, list) and flag.default is not False
        else ""
    )
    return f"`{', '.join(names)}{value}`".replace("|", " or "), default, flag.help or ""


def commands():
    yield "# Commands\n\n`codepick COMMAND --help` prints the same flags. [Results](results.md) describes what the commands print.\n"
    first_seen = {}
    for name, command in typer.main.get_command(application()).commands.items():
        yield f"## {name}\n\n{inspect.cleandoc(command.help)}\n"
        panels = {}
        for flag in command.params:
            panels.setdefault(flag.rich_help_panel, []).append(flag_row(flag))
        shared = []
        for panel, rows in panels.items():
            owner = first_seen.setdefault((panel, *rows), name) if panel else name
            if owner == name:
                yield f"**{panel}**\n\n" * bool(panel) + table(["Flag", "Default", "Meaning"], rows)
            else:
                shared.append(f'"{panel}" under [`{owner}`](#{owner})')
        if shared:
            yield f"It also takes the flags of {', '.join(shared)}.\n"


def described(thing):
    """Without the examples, which need an editor's context."""
    return re.sub(r"\n+>>> .*", "", inspect.cleandoc(thing.__doc__ or ""), flags=re.DOTALL)


def signature(name, function):
    node = definition(function)
    given = re.sub(r"^self(?:, )?", "", ast.unparse(node.args))
    returns = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    return f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}{name}({given}){returns}"


def entry(name, thing):
    yield f"### {name}\n"
    if inspect.isfunction(thing):
        yield f"```text\n{signature(name, thing)}\n```\n"
    if not (thing.__doc__ or "").startswith(f"{name}(") and described(thing):
        yield described(thing) + "\n"
    if thing in POOL_PARTS.values():
        yield "Its fields are those of a [pool](pools.md).\n"
    elif inspect.isclass(thing):
        if rows := [
            (f"`{n}`", f"`{kind}`".replace(" | ", " or "), about)
            for n, kind, about in fields(thing)
        ]:
            yield table(["Field", "Type", "Meaning"], rows)
        calls = [
            signature(name if own == "__init__" else f"{name}.{own}", member)
            for own, member in inspect.getmembers(thing, inspect.isfunction)
            if (own == "__init__" or own[0] != "_")
            and "/codepick/" in member.__code__.co_filename
            and member.__module__.startswith("codepick")
        ]
        if calls:
            yield "```text\n" + "\n".join(calls) + "\n```\n"


def library():
    yield "# The library\n\nThese are the public names. [Results](results.md#calling-the-library) shows how to call them.\n"
    for module in (codepick, rewards, models):
        yield f"## {module.__name__}\n"
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            yield from entry(name, getattr(module, name))
    yield "## Keyword arguments\n"
    for name, (_, about, groups) in KEYWORDS.items():
        yield f"### {name}\n\n{about}\n"
        rows = [
            (f"`{n}`", f"`{kind}`".replace(" | ", " or "), a) for n, kind, a in keywords(groups)
        ]
        yield table(["Argument", "Type", "Meaning"], rows)
    for name, kind in vars(options).items():
        if inspect.isclass(kind) and kind.__module__ == options.__name__:
            bases = [base.id for base in definition(kind).bases if base.id != "TypedDict"]
            included = f"These include the {' and the '.join(f'`{b}`' for b in bases)}." * bool(
                bases
            )
            yield f"### {name}\n\n{described(kind)} {included}".strip() + "\n"
            rows = [
                (f"`{n}`", about or "As in a [pool](pools.md).") for n, _, about in fields(kind)
            ]
            yield table(["Argument", "Meaning"], rows)


def pools():
    yield POOLS
    for title, kind in POOL_PARTS.items():
        yield f"## {title}\n"
        yield table(["Field", "Meaning"], [(f"`{name}`", about) for name, _, about in fields(kind)])


def pages():
    return {
        FOLDER / f"{parts.__name__}.md": "\n".join([NOTE, *parts()])
        for parts in (commands, library, pools)
    } | {ROOT / "src/codepick/api/keywords.pyi": "".join(stub())}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
