"""Loads a model and its tokenizer."""

import inspect
import sys
from pathlib import Path
from typing import Any

import torch
import transformers

from ...errors import ModelError, UnusableModelError
from ...hashing import digest
from .attention import allow_joint_passes
from .loading import bars_on_terminals_only, first_line, source_of, usable_device
from .prefixes import Prefixes, attends_only
from .quantization import quantize


class Network:
    def __init__(
        self, name: str, device: str | None, dtype: str | None, revision: str | None = None
    ) -> None:
        self.name, self._safe = name, {"trust_remote_code": False, "revision": revision}
        source, self.device = source_of(name), usable_device(device)
        folder = Path(source)
        precision = dtype or ("float32" if self.device.type == "cpu" else "auto")
        if is_quantized := precision == "int8":
            if self.device.type != "cpu":
                raise UnusableModelError("int8 is for a CPU: set CODEPICK_DEVICE=cpu too")
            precision = "float32"
        # transformers raises errors of many types, and all of them mean the same to the user.
        try:
            with bars_on_terminals_only():
                config = transformers.AutoConfig.from_pretrained(source, **self._safe)
                _require_decoder(config)
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(source, **self._safe)
                self.model = transformers.AutoModelForCausalLM.from_pretrained(
                    source, dtype=precision, device_map=self.device, **self._safe
                ).eval()
            version = _files(folder) if folder.is_dir() else _hub_revision(name, revision)
        except Exception as error:
            raise UnusableModelError(
                f"cannot load {name}: {first_line(error)} Give the hub name or the folder of a "
                "causal language model that needs no code of its own"
            ) from None
        if is_quantized:
            quantize(self.model)
        numbers = "int8" if is_quantized else str(self.model.dtype)
        self.identity = digest("local", source, version, numbers)
        self.longest = getattr(config.get_text_config(), "max_position_embeddings", sys.maxsize)
        self._arguments = inspect.signature(self.model.forward).parameters
        # transformers renamed this argument within version 5.
        self.cache_name = "cache" if "cache" in self._arguments else "past_key_values"
        cached = self.cache_name in self._arguments and attends_only(self.model)
        self.prefixes = Prefixes(self.model, self.cache_name) if cached else None
        # Only in integers is a row's product the same beside any other rows, as a seed promises.
        self.joins_passes = is_quantized and cached and allow_joint_passes(self.model)

    def pretrained(self) -> tuple[Any, Any]:
        """The model as it came, before it was given a precision, and its tokenizer."""
        model = transformers.AutoModelForCausalLM.from_pretrained(
            source_of(self.name), dtype="auto", **self._safe
        )
        return model, self.tokenizer

    def last_only(self) -> dict[str, int]:
        """Arguments that spare a forward pass all logits but the last."""
        return {"logits_to_keep": 1} if "logits_to_keep" in self._arguments else {}

    def tensor(self, values: Any) -> Any:
        return torch.tensor(values, device=self.device)

    def opening(self) -> int:
        """A token to put first, where the first of a text must itself be predicted."""
        first = self.tokenizer.bos_token_id
        return int(self.tokenizer.eos_token_id if first is None else first)

    def require_room(self, tokens: int) -> None:
        if tokens > self.longest:
            raise ModelError(
                f"{self.name} reads at most {self.longest} tokens, and this takes {tokens}: "
                "use fewer demonstrations, or a model with a longer context"
            )


def _require_decoder(config: Any) -> None:
    """transformers would load an encoder too, and its scores would mean nothing."""
    masked = any(name.endswith("ForMaskedLM") for name in config.architectures or ())
    if masked or getattr(config, "is_encoder_decoder", False):
        raise ValueError("it does not continue text from left to right.")


def _files(folder: Path) -> list[tuple[str, int, int]]:
    """A checkpoint that is saved over another must not inherit its scores."""
    files = {path.name: path.stat() for path in folder.iterdir() if path.is_file()}
    kept = (".safetensors", ".bin", ".json", ".jinja", ".model")
    return sorted((n, s.st_size, s.st_mtime_ns) for n, s in files.items() if n.endswith(kept))


def _hub_revision(name: str, revision: str | None) -> str:
    """The hub's cache keeps each commit's files in a folder that is named after it."""
    return Path(transformers.utils.cached_file(name, "config.json", revision=revision)).parent.name
