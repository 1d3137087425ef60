"""Reward functions for reinforcement learning, in the forms that TRL and verl call."""

from .hidden import HiddenTests, compute_score
from .self_consistency import Agreement

__all__ = ["Agreement", "HiddenTests", "compute_score"]
