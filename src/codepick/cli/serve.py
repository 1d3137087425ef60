"""The `serve` command."""


def serve() -> None:
    """Serve best-of-N over HTTP."""
    raise NotImplementedError
