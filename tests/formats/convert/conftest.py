from dataclasses import dataclass
from pathlib import Path

import pytest
from support import json_lines, write_pool
from typer.testing import CliRunner

from codepick import check_pool
from codepick.cli import application
from codepick.errors import InputError


@dataclass
class Converted:
    status: int
    messages: str
    path: Path

    @property
    def problems(self):
        return json_lines(self.path.read_text())

    @property
    def candidates(self):
        return {problem["id"]: problem["candidates"] for problem in self.problems}

    def statuses(self):
        """Graded in the sandbox, by problem."""
        gradings = list(check_pool(self.path))
        assert [grading.error for grading in gradings if hasattr(grading, "error")] == []
        return {g.id: [verdict.status for verdict in g.verdicts] for g in gradings}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save():
    """Writes JSON Lines, or one text as it is."""

    def save(name, *records):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(records[0], str):
            path.write_text(records[0], encoding="utf-8", newline="")
            return path
        return write_pool(path, *records)

    return save


@pytest.fixture
def convert():
    """Runs the command in this process, which is several times quicker."""

    def convert(*arguments, output="pool.jsonl", status=0):
        result = CliRunner().invoke(application(), ["convert", *map(str, arguments), "-o", output])
        done = Converted(result.exit_code, result.output, Path(output))
        if isinstance(result.exception, InputError):
            done = Converted(2, done.messages + str(result.exception), done.path)
        elif not isinstance(result.exception, SystemExit | None):
            raise result.exception
        assert done.status == status, done.messages
        return done

    return convert


@pytest.fixture
def tasks(save):
    """Two tasks in HumanEval's format."""
    return save(
        "tasks.jsonl",
        *(
            {
                "task_id": f"HumanEval/{number}",
                "prompt": f'def {name}(x):\n    """{name} x, café."""\n',
                "entry_point": name,
                "canonical_solution": f"    return x * {factor}\n",
                "test": f"def check(candidate):\n    assert candidate(5) == {5 * factor}\n",
            }
            for number, (name, factor) in enumerate([("double", 2), ("triple", 3)])
        ),
    )
