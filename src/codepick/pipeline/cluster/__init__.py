"""Pools on a Ray cluster. Ray places and retries the work, one task for each problem."""
