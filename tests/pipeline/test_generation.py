"""`codepick generate`."""

import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

from models.fakes import DOUBLE, RIGHT, TESTS, WRONG, asks_for_tests, chat, refusal, vllm_echo
from support import codepick, json_lines, write_pool


def one_at_a_time(body):
    if body.get("echo"):
        return vllm_echo(body["prompt"])
    return chat(TESTS if asks_for_tests(body["messages"]) else f"{RIGHT}# {body['seed']}\n")


def generate(pool, server, *flags):
    done = codepick("generate", pool, "--model", server.model, "--test-samples", 1, *flags)
    return done, json_lines(done.stdout)


def test_only_what_is_missing_is_asked_for(serve, tmp_path):
    server = serve(one_at_a_time)
    own = {"text": WRONG, "mine": 1}
    pool = write_pool(
        tmp_path / "pool.jsonl",
        {"task_id": "bare", "prompt": DOUBLE, "split": "dev"},
        {"prompt": "Double.", "Candidates": [own], "tests": ["assert double(1) == 2"]},
        {"prompt": "Twice.", "candidates": [RIGHT, WRONG], "tests": ["assert double(1) == 2"]},
    )
    done, (bare, partial, full) = generate(pool, server, "-n", 2)
    assert done.returncode == 0, done.stderr
    assert (bare["task_id"], bare["split"], bare["entry_point"]) == ("bare", "dev", "double")
    assert (len(bare["candidates"]), len(bare["tests"])) == (2, 2)
    assert partial["Candidates"][0] == own
    assert partial["Candidates"][1]["source"] == "m"
    assert full["candidates"] == [RIGHT, WRONG]
    assert len(server.bodies) == 4
    assert sum("starts with `def double(x):`" in str(body) for body in server.bodies) == 1
    ranked = codepick("rank", "-", "--json", input=done.stdout)
    assert [line["best"] for line in json_lines(ranked.stdout)] == [0, 1, 0]


def test_its_own_output_is_topped_up_with_new_samples(serve, tmp_path):
    server, first = serve(one_at_a_time), tmp_path / "first.jsonl.gz"
    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": DOUBLE})
    generate(pool, server, "-n", 2, "--greedy", "-o", first)
    for replies in (), ("--replies", "none"):
        _, [line] = generate(first, server, "-n", 4, "--greedy", *replies)
        assert [c["source"] for c in line["candidates"]] == ["m (greedy)", *"mmmm"]
        assert len({c["text"] for c in line["candidates"][1:]}) == 4


def test_log_probabilities_are_added_to_given_candidates(serve, tmp_path):
    server = serve(one_at_a_time)
    known = {"text": WRONG, "logprob": -0.5}
    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": DOUBLE, "candidates": [RIGHT, known]})
    done, [line] = generate(pool, server, "-n", 0, "--test-samples", 0, "--logprobs")
    assert line["candidates"] == [{"text": RIGHT, "logprob": -26, "token_count": 4}, known]
    assert "may not compare" in done.stderr


def test_a_killed_run_resumes_without_asking_again(serve, tmp_path):
    stuck, released, answered = threading.Event(), threading.Event(), []

    def answer(body):
        if len(answered) == 3 and not stuck.is_set():
            stuck.set()
            released.wait(60)
        else:
            answered.append(body["seed"])
        return one_at_a_time(body)

    server, output = serve(answer), tmp_path / "out.jsonl"
    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": DOUBLE})
    flags = ["--model", server.model, "-n", "6", "--test-samples", "0", "--concurrency", "1"]
    flags += ["-o", str(output), "--no-cache"]
    with subprocess.Popen([sys.executable, "-m", "codepick", "generate", pool, *flags]) as process:
        reached = stuck.wait(60)
        process.kill()
    released.set()
    assert reached
    assert not output.exists()
    done = codepick("generate", pool, *flags)
    assert "saved replies reused: 3" in done.stderr
    [line] = json_lines(output.read_text())
    assert [c["text"] for c in line["candidates"]] == [f"{RIGHT}# {seed}\n" for seed in answered]
    assert len(answered) == 6


def test_ctrl_c_does_not_wait_for_a_slow_server(serve, tmp_path):
    asked, released = threading.Event(), threading.Event()

    def answer(body):
        asked.set()
        released.wait(120)
        return chat(RIGHT)

    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": DOUBLE})
    arguments = [sys.executable, "-m", "codepick", "generate", pool, "--model", serve(answer).model]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
            released.set()
    assert process.returncode == 130


def test_one_problem_s_trouble_leaves_it_as_it_was_and_the_rest_go_on(serve, tmp_path):
    server = serve(
        lambda b: refusal("too long") if "Huge" in str(b["messages"]) else one_at_a_time(b)
    )
    troubled = [
        {"prompt": "Huge.", "entry_point": "double"},
        {"prompt": DOUBLE, "candidates": [RIGHT], "reference": {"labels": [True]}},
        {"promt": "misspelt"},
    ]
    pool = write_pool(tmp_path / "pool.jsonl", *troubled, {"prompt": DOUBLE})
    done, lines = generate(pool, server, "-n", 2)
    assert done.returncode == 1
    assert lines[:3] == troubled
    assert len(lines[3]["candidates"]) == 2
    for number, cause in enumerate(["too long", "reference.labels", "'prompt'"], 1):
        assert any(f":{number}:" in line and cause in line for line in done.stderr.splitlines())


def test_a_wrong_key_stops_the_whole_run(serve, tmp_path):
    server, output = serve(lambda _: refusal("bad key", 401)), tmp_path / "out.jsonl"
    problems = ({"prompt": f"Task {number}.", "kind": "bash"} for number in range(50))
    pool = write_pool(tmp_path / "pool.jsonl", *problems)
    done, _ = generate(pool, server, "--concurrency", 2, "-o", output)
    assert (done.returncode, output.exists()) == (2, False)
    assert len(server.bodies) <= 2


def test_a_spent_budget_is_said_once_and_the_run_can_go_on_later(serve, tmp_path):
    server = serve(lambda _: chat("ls"))
    problems = ({"prompt": f"Task {number}.", "kind": "bash"} for number in range(12))
    pool = write_pool(tmp_path / "pool.jsonl", *problems)
    done, lines = generate(pool, server, "-n", 1, "--max-tokens", 5, "--budget", 150)
    assert done.returncode == 1
    assert done.stderr.count("--budget") == 1
    assert 0 < sum("candidates" in line for line in lines) < len(lines) == 12
    done, lines = generate(pool, server, "-n", 1, "--max-tokens", 5)
    assert all("candidates" in line for line in lines)
    assert len(server.bodies) == 12


def test_a_database_is_still_found_from_the_output_s_folder(serve, tmp_path):
    (tmp_path / "out").mkdir()
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.execute("CREATE TABLE orders (total REAL)")
    server, output = serve(lambda _: chat("SELECT total FROM orders")), tmp_path / "out" / "o.jsonl"
    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": "Totals?", "database": "shop.sqlite"})
    generate(pool, server, "-n", 1, "-o", output)
    assert json_lines(output.read_text())[0]["database"] == "../shop.sqlite"
    assert "CREATE TABLE orders (total REAL)" in server.bodies[0]["messages"][0]["content"]


def test_the_input_is_never_overwritten(serve, tmp_path):
    pool = write_pool(tmp_path / "pool.jsonl", {"prompt": DOUBLE})
    done, _ = generate(pool, serve(one_at_a_time), "-o", pool)
    assert (done.returncode, json_lines(pool.read_text())) == (2, [{"prompt": DOUBLE}])


def test_a_pool_on_standard_output_finds_its_database_from_anywhere(serve, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "t.csv").write_text("a\n1\n")
    write_pool(tmp_path / "data" / "p.jsonl", {"prompt": "All.", "database": "t.csv"})
    flags = "--model", serve(lambda _: chat("SELECT a FROM t")).model, "-n", 1, "--replies", "none"
    [line] = json_lines(codepick("generate", "data/p.jsonl", *flags, cwd=tmp_path).stdout)
    assert line["database"] == str((tmp_path / "data" / "t.csv").resolve())
    assert not (tmp_path / "none").exists()
