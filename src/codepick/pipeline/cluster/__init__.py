"""Pools on a Ray cluster. Ray places and retries the work, one task for each problem."""

from .driver import on_cluster

__all__ = ["on_cluster"]
