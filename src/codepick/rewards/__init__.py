"""Reward functions for reinforcement learning, in the forms that TRL and verl call."""

from .agreement import Agreement
from .hidden import HiddenTests, compute_score

__all__ = ["Agreement", "HiddenTests", "compute_score"]
