"""Writes the manual's pages for the commands, the library and the pool's fields, from the code."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pathlib import Path

import typer

import codepick
from codepick import models, problem, rewards
from codepick.api import options
from codepick.cli import app

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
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


def flag_row(flag):
    is_argument = flag.param_type_name == "argument"
    names = (
        [flag.metavar or flag.name.upper()] if is_argument else [*flag.opts, *flag.secondary_opts]
    )
    value = f" {flag.metavar}" if flag.metavar and not is_argument else ""
    default = "" if flag.default is None or flag.default is False else f"`{flag.default}`"
    return f"`{', '.join(names)}{value}`".replace("|", " or "), default, flag.help or ""


def commands():
    yield "# Commands\n\n`codepick COMMAND --help` prints the same flags. [Results](results.md) describes what the commands print.\n"
    first_seen = {}
    for name, command in typer.main.get_command(app).commands.items():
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
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
