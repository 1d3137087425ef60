"""A program written against a release keeps working."""

import asyncio
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import TypedDict, Unpack

import pytest
import typer
from models.fakes import ALSO_RIGHT, RIGHT, WRONG, FakeModel, chat
from releases import surface, uses
from support import write_pool

import codepick
from codepick.cli import application
from codepick.models import Request, ServerModel
from codepick.rewards import Agreement, HiddenTests, compute_score

pytestmark = [
    pytest.mark.xdist_group("releases"),
    pytest.mark.filterwarnings("ignore::codepick.CodepickWarning"),
]
each_release = pytest.mark.parametrize(
    "release", uses.releases("surface"), ids=lambda path: path.name
)

TASK, CANDIDATES, TEST = "Write double(x).", [WRONG, RIGHT, ALSO_RIGHT], "assert double(3) == 6"
PROBLEM = {
    "prompt": TASK,
    "candidates": CANDIDATES,
    "tests": [TEST],
    "reference": {"tests": [TEST]},
}
SCHEMA = "CREATE TABLE t (x); INSERT INTO t VALUES (1), (2);"


def test_the_releases_are_recorded():
    """Without their folders, all that loops over releases would be skipped."""
    assert {"a84605b", "23074fb"} <= {release.name for release in uses.releases("pool")}
    assert uses.releases("surface") and uses.releases("replies")


UPGRADE_STEPS = {
    "time_budget > default: was 10, and is None": "`time_budget=10`",
    "length-weight: is gone": "`--length-weight`",
    "length_weight: is gone": "`length_weight=`",
    "lacks length_weight": "`length_weight=`",
}
"""Each change that was made on purpose, and the words of its step in the changelog."""


@each_release
@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_public_is_gone_or_changed_without_an_upgrade_step(release, part):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    told = tuple(change for change, step in UPGRADE_STEPS.items() if step in changelog)
    found = surface.broken(uses.recorded(release, "surface")[part], surface.describe(part), (part,))
    assert [change for change in found if not change.endswith(told)] == []


class Two(TypedDict, total=False):
    c: int
    d: int


class One(TypedDict, total=False):
    c: int


def released(x, a=1, *, b=2, **options: Unpack[Two]): ...


def fewer_options(x, a=1, *, b=2, **options: Unpack[One]): ...


@pytest.mark.parametrize(
    ("later", "complaint"),
    [
        (lambda x, a=1, *, c=0, d=0, **_: 0, "keywords: lacks b"),
        (lambda y, a=1, *, b=2, c=0, d=0, **_: 0, "keywords: lacks x"),
        (lambda x, new=0, a=1, *, b=2, c=0, d=0, **_: 0, "positional: was ['x', 'a']"),
        (lambda x, *, a=1, b=2, c=0, d=0, **_: 0, "positional: was ['x', 'a']"),
        (lambda x, /, a=1, *, b=2, c=0, d=0, **_: 0, "keywords: lacks x"),
        (lambda x, a=5, *, b=2, c=0, d=0, **_: 0, "a > default: was 1, and is 5"),
        (lambda x, a=1, *, new, b=2, c=0, d=0, **_: 0, "required: now has new"),
        (lambda x, a=1, *, b, c=0, d=0, **_: 0, "required: now has b"),
        (fewer_options, "keywords: lacks d"),
    ],
)
def test_a_break_in_a_signature_is_found(later, complaint):
    assert complaint in "\n".join(surface.broken(*map(surface.of_function, (released, later))))


def test_an_addition_is_no_break():
    def later(x=0, a=1, b=2, new=3, *, c=0, newer=4, **options: Unpack[Two]): ...

    assert surface.broken(*map(surface.of_function, (released, later))) == []


def test_a_break_in_a_module_is_found(monkeypatch):
    before = surface.describe("library")
    monkeypatch.setattr(codepick, "__all__", [n for n in codepick.__all__ if n != "check"])
    monkeypatch.setattr(codepick, "InputError", type("InputError", (codepick.CodepickError,), {}))
    monkeypatch.delattr(codepick.Ranking, "explanation")
    monkeypatch.setattr(codepick.models.Model, "embed", lambda _: 0, raising=False)
    assert set(surface.broken(before, surface.describe("library"))) == {
        "codepick.check: is gone",
        "codepick.InputError > bases: lacks ValueError",
        "codepick.Ranking > members > explanation: is gone",
        "codepick.Solution > members > explanation: is gone",
        "codepick.models.Model > required: now has embed",
    }


def test_a_break_in_a_command_is_found():
    before, root = surface.describe("commands"), typer.main.get_command(application())
    flags = {flag.name: flag for flag in root.commands["rank"].params}
    flags["method"].opts.remove("-m")
    flags["timeout"].default = 10
    flags["kind"].required = True
    del root.commands["demo"]
    found = "\n".join(surface.broken(before, surface.commands(root)))
    assert "codepick rank > flags > -m: is gone" in found
    assert "codepick rank > flags > --timeout > default: was 3" in found
    assert "codepick rank > required: now has --kind" in found
    assert "codepick demo: is gone" in found


@pytest.fixture
def values(release, tmp_path):
    """A valid value for each keyword, of which none stands in the way of picking `RIGHT`."""
    project = tmp_path / "project"
    project.mkdir()
    (project / "money.py").write_text("CENT = 1\n")
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates" / "program.base.jinja").write_text("{{ task.text }}")
    running = {"workers": 2, "timeout": 20, "memory": "2GB", "seed": 1, "sandbox": "auto"}
    running |= {"cache": False, "cache_dir": tmp_path / "cache", "allow_superuser": True}
    running |= {"python": sys.executable, "path": project, "hide": "*.secret"}
    running |= {"exhaustive": True, "rule": None, "strict": True, "repair": True}
    picking = {"method": "auto", "min_confidence": 0, "calibration": release / "calibration.json"}
    models = {"scorer": FakeModel(), "ranker": [], "demos": release / "demos.jsonl", "shots": 1}
    models |= {"templates": tmp_path / "templates", "context": project / "money.py"}
    models |= {"replies": tmp_path / "replies", "concurrency": 2, "budget": 10**6, "on_usage": repr}
    sampling = {"n": 3, "temperature": 0.5, "top_p": 0.9, "max_tokens": 99, "greedy": True}
    sampling |= {"test_model": FakeModel(), "test_samples": 1, "tests_per_sample": 1}
    sampling |= {"strip_examples": True, "per_round": 3, "agreement": 0.5}
    task = {"prompt": TASK, "task": TASK, "candidates": CANDIDATES, "model": FakeModel(CANDIDATES)}
    task |= {"kind": "function", "entry_point": "double", "tests": [TEST], "examples": [TEST]}
    task |= {"inputs": [[5]], "setup": "import math", "compare": {"atol": 0.1}, "ordered": True}
    task |= {"solution": RIGHT} | dict.fromkeys(
        ["answer", "database", "execute", "schema", "dialect"]
    )
    pools = {"pool": write_pool(tmp_path / "pool.jsonl", PROBLEM), "shard": "0/1", "ray": None}
    pools |= {"methods": ["auto"], "k": 3, "report": tmp_path / "report.html", "progress": list}
    running |= {"env": "MODE=test", "no_run": False}
    models |= dict.fromkeys(["judge", "judge_batch", "judge_answers"])
    models |= {"judge_requests": 2, "judge_tokens": 99}
    task |= {"language": "python", "fix_rounds": 1} | dict.fromkeys(["repository", "base", "run"])
    rewards = {
        "server": None,
        "fractional": True,
        "time_budget": 60,
        "columns": {},
        "raise_on_failure": True,
    }
    rewards |= {"group_size": 3, "data_source": "own", "solution_str": RIGHT}
    rewards |= {"ground_truth": [TEST], "extra_info": {"prompt": TASK}}
    return running | picking | models | sampling | task | pools | rewards


def rewarded(reward):
    return reward([TASK] * 3, CANDIDATES, tests=[[TEST]] * 3, inputs=[["double(5)"]] * 3)


CALLS = {
    "rank": lambda given: codepick.rank(**given).best == 1,
    "check": lambda given: list(map(bool, codepick.check(**given))) == [False, True, True],
    "rank_pool": lambda given: [r.best for r in codepick.rank_pool(**given)] == [1],
    "check_pool": lambda given: next(codepick.check_pool(**given)).verdicts[1].passed,
    "evaluate": lambda given: codepick.evaluate(**given).methods["auto"]["pass@3"] == 1,
    "solve": lambda given: "** 2" not in codepick.solve(**given).code,
    "solve_async": lambda given: "** 2" not in asyncio.run(codepick.solve_async(**given)).code,
    "rewards.HiddenTests": lambda given: rewarded(HiddenTests(**given)) == [0, 1, 1],
    "rewards.Agreement": lambda given: rewarded(Agreement(**given)) == [0, 0.5, 0.5],
    # Its options come from a configuration file, which can hold no model and no function.
    "rewards.compute_score": lambda given: (
        compute_score(**given | {"scorer": None, "on_usage": None}) == 1
    ),
}


def keywords(release, name):
    about = uses.recorded(release, "surface")["library"][f"codepick.{name}"]
    return about.get("new", about)["keywords"]


@each_release
@pytest.mark.parametrize("name", CALLS)
def test_a_call_takes_all_of_its_keywords_at_once(release, name, values):
    assert CALLS[name]({keyword: values[keyword] for keyword in keywords(release, name)})


@pytest.mark.parametrize("source", ["schema", "database", "execute"])
def test_the_keywords_for_sql_are_taken(source, tmp_path):
    """They exclude each other, and so were None above."""
    path = tmp_path / "t.sqlite"
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.executescript(SCHEMA)
        sources = {
            "schema": SCHEMA,
            "database": path,
            "execute": lambda query: connection.execute(query).fetchall(),
        }
        given = {source: sources[source], "dialect": "sqlite", "rule": "wikitq"}
        queries = ["SELECT min(x) FROM t", "SELECT max(x) FROM t", "SELECT 2"]
        assert codepick.rank("The most?", queries, method="vote", **given).best == 1
        assert list(map(bool, codepick.check("The most?", queries, answer=2, **given))) == [
            False,
            True,
            True,
        ]


def test_a_server_model_takes_all_of_its_keywords_at_once(serve):
    server = serve(lambda _: chat(RIGHT))
    given = {"base_url": server.url, "api_key": "a-key", "chat": True, "timeout": 60, "retries": 0}
    model = ServerModel(name="m", extra={"reasoning_effort": "low"}, **given)
    assert (
        model.sample(Request(prompt=[{"role": "user", "content": TASK}])).replies[0].text == RIGHT
    )
    assert (server.keys, server.bodies[0]["reasoning_effort"]) == (["Bearer a-key"], "low")


@each_release
def test_each_method_takes_its_options(release):
    """A pool's call refuses a bad name or option at once, before it has a problem."""
    specs = []
    for name, about in uses.recorded(release, "surface")["methods"].items():
        for option, known in about["parameters"].items():
            default = 1 if known["default"] is None else known["default"]
            specs += [f"{name}:{option}={value}" for value in known.get("choices", [default])]
    assert len(specs) > 50
    for spec in specs:
        assert list(codepick.rank_pool([], spec)) == []
    with pytest.raises(codepick.InputError):
        codepick.rank_pool([], "codet:score=nonesuch")


HYPERPARAMETERS = {"layers": 1, "freeze_embeddings": True, "pooling": "mean", "max_length": 64}
HYPERPARAMETERS |= {"task_length": 8, "comments": False, "validation": 0, "problems": 5}
HYPERPARAMETERS |= {"subsample": 0.99, "gold": True, "samples": 2, "balance": True, "epochs": 1}
HYPERPARAMETERS |= {"steps": 2, "batch_size": 1, "accumulation": 2, "learning_rate": 0.01}
HYPERPARAMETERS |= {"warmup": 1, "schedule": "constant", "weight_decay": 0.1, "checkpoints": 1}
HYPERPARAMETERS |= {"frozen_layers": None, "head_width": 4, "mutants": 1, "revision": None}
HYPERPARAMETERS |= {"ranking_weight": 0.5}
OWN_HYPERPARAMETERS = {
    "coderanker": {"task": "execution-line", "class_weights": False},
    "rankef": {"strategy": "soft", "feedback_weight": 0.25},
    "lever": {"head": "classifier", "result": False},
}


@each_release
@pytest.mark.parametrize("method", OWN_HYPERPARAMETERS)
def test_train_takes_all_of_its_keywords_at_once(release, method, values, tmp_path, torch):
    recipe = HYPERPARAMETERS | OWN_HYPERPARAMETERS[method] | {"method": method}
    recipe["backbone"] = str(shutil.copytree(release / method / "backbone", tmp_path / "backbone"))
    values |= recipe | {"pools": values["pool"], "output": tmp_path / "ranker", "overwrite": True}
    values |= {
        "validate": [PROBLEM | {"prompt": "Double x."}],
        "exclude": [PROBLEM | {"prompt": "Twice x."}],
    }
    foreign = {name for own in OWN_HYPERPARAMETERS.values() for name in own} - set(recipe)
    foreign |= {change.removeprefix("lacks ") for change in UPGRADE_STEPS}
    folder = codepick.train(
        **{k: values[k] for k in keywords(release, "train") if k not in foreign}
    )
    assert recipe.items() <= json.loads((folder / "ranker.json").read_text())["recipe"].items()
