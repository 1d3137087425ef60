"""A model that runs in this process, through transformers."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..errors import InputError, ModelError, UnusableModelError, needs_extra
from .protocol import Passage, Replies, Request, Scored

if TYPE_CHECKING:
    from .torch.decoding import Decoding
    from .torch.network import Network

_TURN_SECONDS = 1e-4
_DTYPES = ("float32", "bfloat16", "float16", "int8")


class LocalModel:
    """A causal language model from a hub name or a folder. It is loaded when first used.

    `device` defaults to `CODEPICK_DEVICE`, or else the first of CUDA, MPS and the CPU that is
    there. `dtype` defaults to `CODEPICK_DTYPE`, or else float32 on a CPU and the checkpoint's own
    elsewhere. `chat` defaults to whether the tokenizer has a chat template.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        *,
        chat: bool | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self.name, self._chat = os.fspath(name), chat
        self._device = device or os.environ.get("CODEPICK_DEVICE") or None
        self._dtype = dtype or os.environ.get("CODEPICK_DTYPE") or None
        if self._dtype not in (None, *_DTYPES):
            raise InputError(f"dtype must be one of {', '.join(_DTYPES)}, not {self._dtype!r}")
        self._loaded: Network | None = None
        self._decodings: list[Decoding] = []
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"LocalModel({self.name!r})"

    @property
    def _network(self) -> Network:
        if self._loaded is None:
            with self._lock:
                self._loaded = self._loaded or self._load()
        return self._loaded

    def _load(self) -> Network:
        try:
            from .torch.network import Network
        except ImportError as error:
            raise UnusableModelError(
                f"{needs_extra('local models need', 'local')} ({error})"
            ) from None
        return Network(self.name, self._device, self._dtype)

    @property
    def identity(self) -> str:
        return self._network.identity

    @property
    def chat(self) -> bool:
        return bool(self._network.tokenizer.chat_template) if self._chat is None else self._chat

    @contextmanager
    def _running(self) -> Iterator[Network]:
        with self._lock:
            try:
                yield self._network
            except RuntimeError as error:
                if isinstance(error, ModelError) or "memory" not in str(error).lower():
                    raise
                raise ModelError(
                    f"{self.name} ran out of memory: set CODEPICK_DTYPE=bfloat16, "
                    "lower --max-tokens, or take a smaller model"
                ) from None

    def sample(self, request: Request) -> Replies:
        with self._running() as network:
            from .torch.decoding import Decoding, advance

            own = Decoding(network, request)
            while not (network.joins_passes or own.is_over):
                advance([own])
            self._decodings = [each for each in [*self._decodings, own] if not each.is_over]
        while not own.is_over:
            with self._running():
                advance(() if own.is_over else self._decodings)
            # A lock is not fair, so a request that has come meanwhile needs a moment to take it.
            time.sleep(_TURN_SECONDS)
        with self._running():
            return own.replies()

    def score(self, passages: Sequence[Passage]) -> list[Scored]:
        with self._running() as network:
            from .torch.scoring import score

            return score(network, passages)
