"""The `calibrate` command."""


def calibrate() -> None:
    """Refit `auto` to your own graded pools."""
    raise NotImplementedError
