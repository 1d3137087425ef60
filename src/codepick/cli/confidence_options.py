"""The flags of the commands that use `auto`'s confidence."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Annotated, Any

from .options import Command, expands, flag

_PANEL = "Confidence"


def _confidence(
    min_confidence: Annotated[
        float | None, flag(_PANEL, "Abstain where the pick is less likely right.", metavar="0..1")
    ] = None,
    calibration: Annotated[
        Path | None, flag(_PANEL, "Parameters from `codepick calibrate`.", metavar="FILE")
    ] = None,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value is not None}


def with_confidence(command: Command) -> Command:
    """Adds these flags to a command's `options`."""

    @functools.wraps(command)
    def merged(*, options: dict[str, Any], confidence: dict[str, Any], **given: Any) -> None:
        command(options=options | confidence, **given)

    return expands("confidence", _confidence)(merged)
