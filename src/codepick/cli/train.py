"""The `train` command."""


def train() -> None:
    """Train a ranker on graded pools."""
    raise NotImplementedError
