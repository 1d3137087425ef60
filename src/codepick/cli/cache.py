"""The `cache` command."""


def cache() -> None:
    """Inspect or clear the cache."""
    raise NotImplementedError
