"""Real small backbones, cut to one layer, learn small sets."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from backbones import QUICK
from graded_pools import FUNCTIONS, NEW_SCRIPT, QUERY, SCRIPTS
from models.fakes import FakeModel
from support import write_pool
from typer.testing import CliRunner

from codepick import CodepickWarning, InputError, ModelError, evaluate, rank_pool, solve, train
from codepick.cli import application
from codepick.kinds.function import FunctionKind
from codepick.pipeline.train_ranker import run_training
from codepick.training.progress import Progress


def ranked(method, folder, pool=FUNCTIONS, **options):
    found = list(rank_pool(pool, method, ranker=folder, **options))
    assert [ranking.error for ranking in found if hasattr(ranking, "error")] == []
    return found


def description(folder):
    return json.loads((folder / "ranker.json").read_text())


@pytest.fixture
def nothing_runs(monkeypatch):
    def forbid():
        monkeypatch.setattr(FunctionKind, "runner", lambda *_: pytest.fail("a program ran"))

    return forbid


@pytest.fixture
def before_saving(monkeypatch, torch):
    """Each saved network must predict, once it is loaded, what it predicted in memory."""
    from codepick.rankers.inputs import RankerInput
    from codepick.rankers.torch import storage

    save, given = (
        storage.save,
        [RankerInput("python", "A < b", ("if X:", "\treturn {}"), ("int=1",))],
    )

    def checked(network, folder):
        identity = save(network, folder)
        assert storage.load(folder, network.hparams).predict(given) == network.predict(given)
        return identity

    monkeypatch.setattr(storage, "save", checked)


pytestmark = pytest.mark.usefixtures("before_saving")


@pytest.mark.parametrize(
    ("options", "faults"),
    [
        ({"task": "binary", "pooling": "token"}, [None, None, None]),
        ({}, ["execution-error", "intent-error", "correct"]),
        ({"task": "intent"}, ["execution-error", "none-returned", "correct"]),
        ({"task": "execution", "class_weights": False}, ["name-error", "intent-error", "correct"]),
        ({"task": "execution-line"}, ["name-error", "intent-error", "correct"]),
    ],
)
def test_coderanker_learns_each_task(trained, nothing_runs, options, faults):
    folder = trained("coderanker", **options)
    nothing_runs()
    for ranking in ranked("coderanker", folder):
        assert ranking.best == 2
        assert [found.probability for found in ranking.diagnoses] == ranking.scores
        assert [found.fault for found in ranking.diagnoses] == faults
        line = 5 if options.get("task") == "execution-line" else None
        assert [found.line for found in ranking.diagnoses] == [line, None, None]


def test_a_decoder_is_a_backbone_too(trained):
    folder = trained("coderanker", "decoder", task="execution-line", pooling="token", steps=12)
    for ranking in ranked("coderanker", folder):
        assert (ranking.best, ranking.diagnoses[0].line) == (2, 5)


@pytest.mark.parametrize(("strategy", "steps"), [("hard", 30), ("soft", 8), ("intermediate", 8)])
def test_rankef_learns_by_each_strategy(trained, nothing_runs, strategy, steps):
    pool = [FUNCTIONS[0] | {"candidates": FUNCTIONS[0]["candidates"][::2]}]
    options = {"strategy": strategy, "steps": steps, "batch_size": 2, "schedule": "constant"}
    folder = trained("rankef", "encoder-decoder", pool, learning_rate=3e-3, **options)
    nothing_runs()
    [ranking] = ranked("rankef", folder, pool)
    assert (ranking.best, ranking.diagnoses[0].feedback) == (1, None)
    if strategy == "hard":
        [explained] = ranked("rankef:feedback=true", folder, pool)
        assert explained.scores == ranking.scores
        # So few steps teach it the feedback's wording, but not yet which program gets which.
        found = explained.diagnoses[0]
        opening = found.line, found.feedback.split("\n")[0]
        assert opening in [(5, "Line 5 fails: return z"), (None, "The program is right.")]


def test_rankef_needs_a_decoder_only_for_feedback(trained):
    with pytest.raises(ModelError, match="encoder-decoder"):
        trained("rankef")
    folder = trained("rankef", feedback_weight=0, steps=10)
    assert [ranking.best for ranking in ranked("rankef", folder)] == [2, 2]
    with pytest.raises(ModelError, match="not trained to write feedback"):
        ranked("rankef:feedback=true", folder)


@pytest.mark.parametrize("architecture", ["encoder", "encoder-decoder"])
def test_lever_learns_to_overrule_a_vote_on_a_new_problem(trained, architecture):
    folder = trained("lever", architecture, SCRIPTS, batch_size=2)
    found = evaluate([NEW_SCRIPT], "lever,vote", ranker=folder)
    assert (found.methods["lever"]["pass@1"], found.methods["vote"]["pass@1"]) == (1, 0)
    assert not found.warnings
    has_head = (folder / "heads.safetensors").stat().st_size > 1000
    assert has_head == (architecture == "encoder")


def test_eval_compares_rankers_and_warns_of_what_they_have_seen(trained):
    binary, ternary = trained("coderanker", task="binary", pooling="token"), trained("coderanker")
    both = [binary, ternary]
    assert ranked(f"coderanker:ranker={ternary.name}", both) != ranked("coderanker", both)
    assert ranked("coderanker", both) == ranked("coderanker", binary)
    reworded = FUNCTIONS[0] | {"prompt": "def total(x):\n"}
    renamed, new = FUNCTIONS[1] | {"id": 7}, reworded | {"id": "New/0"}
    found = evaluate([reworded, renamed, new], "coderanker", ranker=ternary)
    assert [
        (str(ternary) in w, "has seen this problem" in w, n) for w, n in found.warnings.items()
    ] == [(True, True, 2)]
    with pytest.raises(InputError, match=r"no ranker was given for lever: .* is for coderanker"):
        ranked("lever", both)
    with pytest.warns(CodepickWarning, match="trained on the kind function, and not on sql"):
        ranked("coderanker", ternary, [QUERY])


def test_solve_takes_a_ranker(trained):
    replies = [f"def total(x):\n    {body}\n" for body in ("return z", "return sum(x)")]
    task, ranker = FUNCTIONS[0]["prompt"], trained("coderanker")
    solution = solve(task, FakeModel(replies), n=2, method="coderanker", ranker=ranker)
    assert (solution.best, len(solution.diagnoses), solution.usage.requests) == (1, 2, 1)


def test_scores_do_not_depend_on_the_other_candidates_and_are_cached(trained, monkeypatch):
    from codepick.rankers.torch.heads import Ranker

    folder = trained("coderanker")
    [together] = ranked("coderanker", folder, FUNCTIONS[:1])
    alone = FUNCTIONS[0] | {"candidates": FUNCTIONS[0]["candidates"][2:]}
    [found] = ranked("coderanker", folder, [alone], cache=False)
    assert found.scores == pytest.approx(together.scores[2:], abs=1e-5)
    monkeypatch.setattr(Ranker, "predict", None)
    assert ranked("coderanker", folder, FUNCTIONS[:1]) == [together]


class Interrupting(Progress):
    def checkpoint(self, figures, steps):
        if figures["step"] == 4:
            raise KeyboardInterrupt


def test_an_interrupted_run_resumes_to_the_same_weights(backbone, tmp_path, monkeypatch):
    options = QUICK | {
        "backbone": backbone("encoder"),
        "steps": 6,
        "checkpoints": 3,
        "batch_size": 2,
    }
    whole = train("coderanker", FUNCTIONS, tmp_path / "whole", **options)
    folder = tmp_path / "resumed"
    with pytest.raises(KeyboardInterrupt):
        run_training("coderanker", FUNCTIONS, folder, (), (), False, options, Interrupting())
    with pytest.raises(InputError, match="unfinished: run it again"):
        ranked("coderanker", folder)
    with pytest.raises(InputError, match="other pools or options"):
        train("coderanker", FUNCTIONS, folder, **options, seed=1)
    # The same run goes on where it stopped, even if told to overwrite, so it is not stopped again.
    run_training("coderanker", FUNCTIONS, folder, (), (), True, options, Interrupting())
    assert description(folder) == description(whole)
    assert sorted(os.listdir(folder)) == ["backbone", "heads.safetensors", "ranker.json"]
    with pytest.raises(InputError, match="already holds a ranker"):
        train("coderanker", FUNCTIONS, folder, **options)
    with pytest.raises(InputError, match="backbone, which is being read"):
        own = options | {"backbone": str(folder / "backbone")}
        train("coderanker", FUNCTIONS, folder, **own, overwrite=True)
    (folder / "ranker.json").chmod(0o600)
    train("coderanker", FUNCTIONS, folder, **options, seed=1, overwrite=True)
    assert (folder / "ranker.json").stat().st_mode & 0o777 == 0o600
    assert description(folder)["identity"] != description(whole)["identity"]


def test_the_command_keeps_the_checkpoint_that_ranks_best(backbone, tmp_path):
    # Here the empty program is right, so the more that is learned, the worse it ranks. The long
    # warm-up leaves some checkpoints from before the lesson has been learned.
    contrary = FUNCTIONS[1] | {"reference": {"tests": ["assert size([1]) is None"]}}
    pools = [write_pool(tmp_path / name, p) for name, p in (("a", FUNCTIONS[0]), ("b", contrary))]
    flags = "--layers 1 --freeze-embeddings --pooling mean --batch-size 3"
    flags += " --steps 8 --checkpoints 8 --warmup 8 --learning-rate 3e-4"
    arguments = ["train", "coderanker", pools[0], "--validate", pools[1], "-o", tmp_path / "ranker"]
    arguments += ["--backbone", backbone("encoder"), *flags.split(), "--json"]
    done = CliRunner().invoke(application(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0
    assert "step 8 of 8: loss" in done.stderr
    about = json.loads(done.stdout)
    best = [figures["step"] for figures in about["history"] if figures["pass@1"] == 1]
    assert len(best) > 1
    assert about["chosen_step"] == best[-1] < 8
    assert (about["format_version"], about["training_problems"], about["pools"]) == (3, 1, ["a"])
    arguments = ["eval", pools[1], "-m", "coderanker", "--ranker", tmp_path / "ranker", "--json"]
    found = json.loads(CliRunner().invoke(application(), list(map(str, arguments))).stdout)
    assert found["methods"]["coderanker"]["pass@1"] == 1


def test_two_processes_share_the_work(backbone, tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", *FUNCTIONS)
    launch = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    flags = "--layers 1 --freeze-embeddings --epochs 4 --batch-size 1 --validation 0.5 --checkpoints 2 --json"
    command = [sys.executable, *launch.split(), "-m", "codepick", "train", "coderanker", pool]
    command += ["-o", tmp_path / "ranker", "--backbone", backbone("encoder"), *flags.split()]
    environment = os.environ | {"CODEPICK_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] == 4 * 3 // 2
    assert done.stderr.count("step 6 of 6") == 1


def test_mistakes_are_named_before_anything_is_written(backbone, tmp_path):
    with pytest.raises(ModelError, match="is no folder"):
        train("lever", FUNCTIONS, tmp_path / "ranker", backbone=str(tmp_path / "absent"))
    with pytest.raises(ModelError, match="yes-no head needs an encoder-decoder"):
        train("lever", FUNCTIONS, tmp_path / "ranker", backbone=backbone("encoder"), head="yes-no")
    assert not (tmp_path / "ranker").exists()
    (tmp_path / "backbone").mkdir()
    with pytest.raises(InputError, match="holds files that are not a ranker's"):
        train("lever", FUNCTIONS, tmp_path, overwrite=True)


def test_a_damaged_ranker_is_an_error(trained, tmp_path):
    folder = shutil.copytree(trained("coderanker"), tmp_path / "copy")
    (folder / "heads.safetensors").write_bytes(b"")
    with pytest.raises(ModelError, match="is damaged"):
        ranked("coderanker", folder)
