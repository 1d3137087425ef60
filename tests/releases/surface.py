"""The public surface of the codepick on the path as plain data, and what a later one breaks of it."""

import dataclasses
import importlib
import inspect
import json
import re
import tempfile
import typing
from contextlib import closing
from pathlib import Path

import typer
from harness import need, serving
from models.fakes import RIGHT, TESTS, FakeModel, ScriptedServer, asks_for_tests, chat
from pydantic import BaseModel

import codepick
from codepick.cli import application
from codepick.methods import Evidence, Method, Scores
from codepick.models import LocalModel, Model, ServerModel
from codepick.rewards import Agreement, HiddenTests, compute_score

MODULES = "codepick", "codepick.models", "codepick.rewards", "codepick.methods"
# The code lists neither of these, so each name is tried, and recorded if it works.
UNLISTED_ROUTES = "GET /docs", "GET /openapi.json"
TEMPLATE_FIELDS = (
    "kind language text entry_point examples is_stub preamble signature docstring indent "
    "database dialect schema tables context program"
).split()


def broken(old, new, path=()):
    """A line for each part of `old` that `new` does not keep. Additions are none."""
    where = " > ".join(path)
    if isinstance(old, dict) and isinstance(new, dict) and "default" not in path[-1:]:
        found = [f"{' > '.join((*path, name))}: is gone" for name in old if name not in new]
        for name in filter(new.__contains__, old):
            found += broken(old[name], new[name], (*path, name))
        return found
    if path[-1] == "required":
        return [f"{where}: now has {name}" for name in new if name not in old]
    if path[-1] in ("keywords", "names", "choices", "bases"):
        return [f"{where}: lacks {name}" for name in old if name not in new]
    kept = new[: len(old)] if path[-1] == "positional" else new
    return [] if kept == old else [f"{where}: was {old!r}, and is {new!r}"]


def shown(found, words, key=""):
    """Without the names that are not among the words of the manual, which are free to change."""
    if key in ("members", "parameters", "keywords", "names"):
        kept = [name for name in found if name == "__call__" or as_word(name) in words]
        found = {name: found[name] for name in kept} if isinstance(found, dict) else kept
    if isinstance(found, dict) and key != "default":
        return {name: shown(value, words, name) for name, value in found.items()}
    return found


def as_word(name):
    return name.lstrip("-").replace("-", "_")


def describe(part):
    return json.loads(json.dumps(PARTS[part](), default=_plain))


def _plain(default):
    if isinstance(default, BaseModel):
        return default.model_dump(exclude_defaults=True)
    return str(default) if isinstance(default, Path) else "an object"


def library():
    public = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in map(importlib.import_module, MODULES)
        for name in module.__all__
    }
    found = {
        name: of_class(thing, public.values()) if inspect.isclass(thing) else of_function(thing)
        for name, thing in public.items()
    }
    problem = codepick.Problem(prompt="", candidates=[], reference={})
    for part in ("reference", "compare"):
        found[f"codepick.Problem.{part}"] = of_fields(type(getattr(problem, part)))
    found["codepick.train"]["hyperparameters"] = hyperparameters()
    # The annotations of `**options` hold no defaults, but an evaluation tells those it had.
    labelled = {"kind": "bash", "prompt": "", "candidates": ["ls"], "reference": {"labels": [True]}}
    settings = codepick.evaluate([labelled], "first", cache=False).settings
    return found | {"options": {name: {"default": value} for name, value in settings.items()}}


def of_function(function, skip=0):
    found = {"positional": [], "keywords": [], "required": [], "parameters": {}}
    for parameter in list(inspect.signature(function).parameters.values())[skip:]:
        name, kind = parameter.name, parameter.kind
        if kind is parameter.VAR_KEYWORD:
            found["keywords"] += _options(function, parameter.annotation)
            found["takes **"] = True
        elif kind is parameter.VAR_POSITIONAL:
            found["takes *"] = True
        else:
            found["positional"] += [name] * (kind is not parameter.KEYWORD_ONLY)
            found["keywords"] += [name] * (kind is not parameter.POSITIONAL_ONLY)
            if parameter.default is parameter.empty:
                found["required"].append(name)
            else:
                found["parameters"][name] = {"default": parameter.default}
    return found | {"keywords": sorted(set(found["keywords"]))}


def _options(function, annotation):
    if isinstance(annotation, str):
        annotation = eval(annotation, inspect.unwrap(function).__globals__)
    if typing.get_origin(annotation) is typing.Unpack:
        return list(typing.get_args(annotation)[0].__annotations__)
    # These take `Any`, and their docstrings say whose options they pass on.
    if function is codepick.train:
        on_pools = set(of_function(codepick.check_pool)["keywords"]) - {"pool", "shard"}
        return [*on_pools, *hyperparameters()]
    if function in (Agreement.__init__, compute_score):
        return of_function(HiddenTests.__init__, 1)["keywords"]
    return []


def of_fields(model):
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    parameters = {}
    for name, field in fields.items():
        if not field.is_required():
            parameters[name] = {"default": field.get_default(call_default_factory=True)}
            if choices := _choices(field.annotation):
                parameters[name]["choices"] = choices
    required = [name for name in fields if name not in parameters]
    return {"keywords": sorted(fields), "required": required, "parameters": parameters}


def _choices(annotation):
    parts = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return list(parts)
    return [choice for part in parts for choice in _choices(part)]


def of_class(cls, public=()):
    bases = [b.__name__ for b in cls.__mro__[1:-1] if b in public or b.__module__ == "builtins"]
    if issubclass(cls, BaseException):
        return {"bases": bases}
    # These three are public only as far as "Adding a method" in docs/architecture.md goes.
    if cls is Evidence:
        return {
            name: _without_options(getattr(cls, name)) for name in ("tests", "examples", "outputs")
        }
    if cls is Scores:
        made = of_function(cls.__init__, 1)
        return {"positional": made["positional"][:1], "required": made["required"]}
    if cls is Method:
        return {"required": sorted(cls.__abstractmethods__), "new": of_fields(cls)}
    members = _members(cls)
    if cls is Model:
        # Users implement it, so a new member would be one that their models lack.
        return {"required": list(members), "members": members}
    if dataclasses.is_dataclass(cls) and cls.__name__ in codepick.__all__:
        return {"bases": bases, "members": members}  # users read results, and make none
    made = of_fields(cls) if issubclass(cls, BaseModel) else of_function(cls.__init__, 1)
    return {"bases": bases, "new": made, "members": members}


def _without_options(method):
    return {"required": of_function(method, 1)["required"]}


def _members(cls):
    names = set(dir(cls))
    if issubclass(cls, BaseModel):
        names = names - set(dir(BaseModel)) | set(cls.model_fields)
    elif dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    elif cls in (LocalModel, ServerModel):
        names |= set(vars(cls("never-asked")))
    elif cls in (HiddenTests, Agreement):
        names |= set(vars(cls()))
    members = {}
    for name in sorted(name for name in names if name == "__call__" or name[0] != "_"):
        member = inspect.getattr_static(cls, name, None)
        members[name] = of_function(member, 1) if inspect.isfunction(member) else {}
    return members


def methods():
    found, classes = {}, [Method]
    for cls in classes:
        classes += cls.__subclasses__()
        if cls.__module__.startswith("codepick.") and "name" in vars(cls):
            found[cls.name] = of_fields(cls)
    return dict(sorted(found.items()))


def commands(root=None):
    root = root or typer.main.get_command(application())
    found = {"codepick": _of_command(root)}
    return found | {f"codepick {name}": _of_command(c) for name, c in root.commands.items()}


def _of_command(command):
    found = {"required": [], "arguments": {}, "flags": {}}
    for parameter in command.params:
        about = {} if parameter.required else {"default": parameter.default}
        if parameter.envvar:
            about["variable"] = parameter.envvar
        if parameter.multiple or parameter.nargs == -1:
            about["several"] = True
        if parameter.param_type_name == "argument":
            # Its name is never typed, so only its place counts.
            names = [str(len(found["arguments"]) + 1)]
            found["arguments"][names[0]] = about
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
            about["switch"] = bool(parameter.is_flag)
            for same in (parameter.opts, parameter.secondary_opts):
                for name in same:
                    found["flags"][name] = about | ({"names": same} if same[1:] else {})
        found["required"] += names[:1] * parameter.required
    return found


def hyperparameters():
    """The flags that only `train` has. Its help gives their defaults, which go by the method."""
    known = typer.main.get_command(application()).commands
    others = {p.name for p in known["check"].params} | set(
        inspect.signature(codepick.train).parameters
    )
    return {
        flag.name: {"default": flag.help.partition(" Default: ")[2].rstrip(".") or None}
        for flag in known["train"].params
        if flag.name not in others
    }


def formats():
    root = typer.main.get_command(application())

    def complaint(name):
        try:
            root.main(["convert", name], standalone_mode=False)
        except codepick.InputError as error:
            return str(error)

    # Given no file, a format gets another complaint than a word that is none.
    unknown = complaint("nonesuch")
    words = re.findall(r"\b[a-z][\w-]+", root.commands["convert"].params[0].help)
    tried = sorted(set(words))
    return {"names": [w for w in tried if complaint(w) != unknown.replace("nonesuch", w)]}


def templates():
    asks = "".join(
        f"{{% if task.{name} is defined %}}{name} {{% endif %}}" for name in TEMPLATE_FIELDS
    )
    model = FakeModel(["ls"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.chat.jinja").write_text(asks)
        codepick.solve(
            "List.",
            model,
            kind="bash",
            n=1,
            method="first",
            templates=folder,
            replies=False,
            cache=False,
        )
    return {"names": model.requests[0].prompt[-1]["content"].split()}


def routes():
    """What each route says that it takes, and how it answers a real request."""
    need("httpx")
    import httpx

    task = {"prompt": "Write double(x).", "candidates": [RIGHT], "tests": ["assert double(1) == 2"]}
    task["reference"] = {"tests": task["tests"]}
    message = {"role": "user", "content": "Write a Python function double(x)."}
    best_of = {"model": "best-of-2:codet/m", "messages": [message]}
    bodies = {"/v1/rank": task, "/v1/check": task, "/v1/chat/completions": best_of}

    def upstream(body):
        tests = "messages" in body and asks_for_tests(body["messages"])
        return chat(*[TESTS if tests else RIGHT] * body.get("n", 1))

    with (
        closing(ScriptedServer(upstream)) as model,
        serving("--upstream", model.url) as served,
        httpx.Client(base_url=served.url, trust_env=False, timeout=120) as client,
    ):
        found = {route: {} for route in UNLISTED_ROUTES}
        for path, verbs in client.get("/openapi.json").json()["paths"].items():
            for verb, about in verbs.items():
                content = about.get("requestBody", {}).get("content", {})
                schema = content.get("application/json", {}).get("schema", {})
                found[f"{verb.upper()} {re.sub('{.*}', 'NAME', path)}"] = _of_schema(schema)
        for route, about in found.items():
            verb, path = route.split()
            answer = client.request(
                verb, path, json=bodies.get(path, {}) if verb == "POST" else None
            )
            about["status"] = answer.status_code
            if path in (*bodies, "/health"):
                about["answer"] = {"names": sorted(answer.json().get("codepick", answer.json()))}
    return found


def _of_schema(schema):
    fields = {
        name: _of_schema(field) if "properties" in field else {"default": field.get("default")}
        for name, field in schema.get("properties", {}).items()
    }
    return {"required": schema.get("required", []), "fields": fields}


PARTS = {part.__name__: part for part in (library, methods, commands, formats, templates, routes)}
