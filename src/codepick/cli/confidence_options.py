"""The flags of the commands that use `auto`'s confidence."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from .options import adds_options, flag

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


with_confidence = adds_options(_confidence)
