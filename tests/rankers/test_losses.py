"""Logits are the logs of probabilities here, so that each loss can be worked by hand."""

from math import log

import pytest


@pytest.fixture
def losses(torch):
    from codepick.rankers.torch import losses

    return losses


@pytest.fixture
def logits(torch):
    return lambda *rows: torch.tensor(rows).log() + 3


def test_the_class_loss_weighs_each_example_by_its_class(losses, logits):
    given = logits([0.5, 0.25, 0.25], [0.1, 0.1, 0.8])
    assert losses.class_loss(given, [0, 1], None).item() == pytest.approx((log(2) + log(10)) / 2)
    weighed = losses.class_loss(given, [0, 1], [3.0, 0.5, 1.0])
    assert weighed.item() == pytest.approx((3 * log(2) + 0.5 * log(10)) / 2)


def test_the_line_loss_has_a_softmax_over_each_programs_own_lines(losses, logits):
    found = losses.line_loss([logits(0.25, 0.75), logits(0.1, 0.2, 0.3, 0.4)], [0, 1])
    assert found.item() == pytest.approx((log(4) + log(5)) / 2)


def test_levers_loss_gives_each_problem_the_same_weight(losses, logits):
    given = logits([0.5, 0.5], [0.75, 0.25], [0.125, 0.875], [0.1, 0.9])
    found = losses.problem_loss(given, [0, 1, 0, 0], [3, 1])
    assert found.item() == pytest.approx(((log(2) + log(4) + log(8)) / 3 + log(10)) / 2)


def test_the_feedback_loss_gives_each_token_the_same_weight(losses, logits):
    given = [logits([0.5, 0.5], [0.75, 0.25]), logits([0.125, 0.875])]
    found = losses.feedback_loss(given, [[0, 1], [0]])
    assert found.item() == pytest.approx((log(2) + log(4) + log(8)) / 3)
    assert losses.mixed(2.0, found, 0.25).item() == pytest.approx(1.5 + log(4) / 4)


def test_soft_sharing_sums_norms_and_has_a_gradient_where_the_encoders_are_equal(losses, torch):
    ours = [torch.tensor([[3.0, 0], [0, 4]], requires_grad=True), torch.ones(2, requires_grad=True)]
    found = losses.distance(ours, [torch.zeros(2, 2), torch.ones(2)])
    found.backward()
    assert found.item() == pytest.approx(5)
    assert ours[0].grad.flatten().tolist() == pytest.approx([0.6, 0, 0, 0.8])
    assert ours[1].grad.tolist() == [0, 0]
