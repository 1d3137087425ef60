"""The shapes of public data sets, scored here and by a server."""

import json
import pickle
import urllib.request
from decimal import Decimal
from pathlib import Path

import pytest
from harness import serving
from models.fakes import ALSO_RIGHT, RIGHT, WRONG, refusal
from support import json_lines

from codepick import InputError
from codepick.rewards import Agreement, HiddenTests, compute_score

pytestmark = pytest.mark.xdist_group("remote rewards")
SHAPES = json_lines(Path(__file__).with_name("shapes.jsonl").read_text())
PROMPT, TESTS = "Write double(x).", ["assert double(2) == 4", "assert double(3) == 6"]


@pytest.fixture(scope="module")
def url():
    with serving() as server:
        yield server.url


@pytest.mark.parametrize("shape", SHAPES, ids=[shape["id"] for shape in SHAPES])
def test_each_shape_is_scored_rightly_here_and_elsewhere(shape, url):
    for where in ({}, {"server": url}):
        scores = [
            compute_score("d", shape[side], shape["ground_truth"], shape.get("extra_info"), **where)
            for side in ("right", "wrong")
        ]
        assert scores == [1, 0]


@pytest.mark.parametrize("reward", [HiddenTests, Agreement])
def test_many_batches_keep_their_order_and_their_scores(reward, url):
    prompts = [f"{PROMPT} ({number})" for number in range(30) for _ in range(3)]
    texts = [RIGHT, WRONG, ALSO_RIGHT] * 15 + [WRONG, RIGHT, ALSO_RIGHT] * 15
    remote = pickle.loads(pickle.dumps(reward(server=url, fractional=True)))
    scores = remote(prompts, texts, tests=[TESTS] * 90)
    assert scores == reward(fractional=True)(prompts, texts, tests=[TESTS] * 90)
    assert scores[0] == scores[-1] > scores[1] == scores[-3]


def test_agreement_compares_on_the_inputs_of_a_tests_column():
    misleading = ["assert double(3) == 9"]
    assert Agreement()([PROMPT] * 3, [RIGHT, WRONG, ALSO_RIGHT], tests=[misleading] * 3) == [
        1,
        0,
        1,
    ]


def test_a_busy_server_is_asked_again_and_a_refusal_is_no_zero(url, serve):
    faults = []

    def forward(body):
        if faults:
            return faults.pop()
        request = urllib.request.Request(
            f"{url}/v1/rewards", json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as answer:
            return 200, json.load(answer)

    reward = HiddenTests(server=serve(forward).url)
    faults += [refusal("busy", status, headers={"Retry-After": "0.01"}) for status in (429, 503)]
    assert reward([PROMPT], [RIGHT], tests=[TESTS]) == [1] and not faults
    faults.append(refusal("no", 422))
    assert reward([PROMPT], [RIGHT], tests=[TESTS]) == [None] and reward.failures == 1


@pytest.mark.parametrize(
    ("option", "cause"), [({"timeout": 60}, "--timeout"), ({"path": ["."]}, "the server's to set")]
)
def test_a_trainer_cannot_loosen_the_servers_limits(url, option, cause):
    with pytest.raises(InputError, match=cause):
        HiddenTests(server=url, **option)


def test_a_row_that_cannot_be_sent_costs_only_its_own_rollouts_and_lower_limits_are_taken():
    odd = [{"args": [Decimal(1)], "expected": 2}]
    with serving("--timeout", 1, "--memory", "512MB") as server:
        assert HiddenTests(server=server.url)([PROMPT] * 2, [RIGHT] * 2, tests=[odd, TESTS]) == [
            None,
            1,
        ]
