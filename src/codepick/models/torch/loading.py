"""What loading any model through transformers involves."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from ...errors import UnusableModelError
from ...formats.overwriting import note_folder, note_input


def source_of(name: str) -> str:
    """A hub name as it is, and a folder's full path."""
    folder = Path(name).expanduser()
    if not folder.is_dir() and (folder.exists() or name.startswith(("/", ".", "~"))):
        raise UnusableModelError(f"{name} is no folder: give the one that holds config.json")
    if not folder.is_dir():
        return name
    note_input(folder)
    note_folder(folder)
    return str(folder.resolve())


def usable_device(name: str | None) -> Any:
    try:
        device = torch.device(name or _best_device())
        torch.empty(0, device=device)
    except Exception as error:
        raise UnusableModelError(
            f"the device {name} cannot be used ({first_line(error)}); "
            "set CODEPICK_DEVICE to cpu, cuda or mps"
        ) from None
    return device


def quickest_dtype(device: str | None) -> str:
    """bfloat16 is about three times as fast on a processor that has it, and slow elsewhere."""
    kind = usable_device(device).type
    if kind == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    return "bfloat16" if kind == "cpu" and torch.cpu._is_avx512_bf16_supported() else "float32"


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).split("\n")[0].rstrip(".") + "."


@contextmanager
def bars_on_terminals_only() -> Iterator[None]:
    logging = transformers.utils.logging
    silence = logging.is_progress_bar_enabled() and not sys.stderr.isatty()
    if silence:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if silence:
            logging.enable_progress_bar()
