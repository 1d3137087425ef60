"""A pretrained encoder, decoder or encoder-decoder, behind one face."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from ...errors import UnusableModelError
from ...models.torch.loading import bars_on_terminals_only, first_line, source_of
from ..tokenization import MARKS, CodeTokenizer

_DEPTHS = ("num_hidden_layers", "num_decoder_layers", "decoder_layers")


@contextmanager
def quietly() -> Iterator[None]:
    """transformers reports each unused layer and head, which here are left out on purpose."""
    logging = transformers.utils.logging
    before = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with bars_on_terminals_only():
            yield
    finally:
        logging.set_verbosity(before)


class Backbone:
    def __init__(self, name: str, layers: int | None = None, revision: str | None = None) -> None:
        source, safe = source_of(name), {"trust_remote_code": False, "revision": revision}
        self.name = source
        # transformers raises errors of many types, and all of them mean the same to the user.
        try:
            with quietly():
                config = transformers.AutoConfig.from_pretrained(source, **safe)
                _shorten(config, layers)
                self.has_decoder = bool(getattr(config, "is_encoder_decoder", False))
                # transformers 5 fails on the way that CodeT5 lists these, and none is needed.
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                    source, extra_special_tokens=[], **safe
                )
                auto = (
                    transformers.AutoModelForSeq2SeqLM
                    if self.has_decoder
                    else transformers.AutoModel
                )
                self.model = auto.from_pretrained(source, config=config, dtype="float32", **safe)
        except Exception as error:
            raise UnusableModelError(
                f"cannot load {name}: {first_line(error)} Give the hub name or the folder of a "
                "text model that needs no code of its own"
            ) from None
        masked = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        continues = config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        self.causal = continues and not masked and not self.has_decoder
        self.width: int = config.get_text_config().hidden_size
        self.has_segments = getattr(config, "type_vocab_size", 0) > 1
        self.padding: int = self.tokenizer.pad_token_id or 0
        # RoBERTa's positions start after its padding token's number.
        skipped = getattr(getattr(self.model, "embeddings", None), "padding_idx", -1) + 1
        positions = getattr(config.get_text_config(), "max_position_embeddings", sys.maxsize)
        self.longest: int = positions - skipped
        if self.has_decoder:
            self.decoder_start: int = self.model.generation_config.decoder_start_token_id
            # A checkpoint's own settings, such as beams and forced tokens, were for another task.
            self.model.generation_config = transformers.GenerationConfig(
                decoder_start_token_id=self.decoder_start,
                eos_token_id=self.tokenizer.eos_token_id,
                pad_token_id=self.padding,
            )
        elif self.causal:
            self.model.config.use_cache = False

    @property
    def encoder(self) -> Any:
        return self.model.get_encoder() if self.has_decoder else self.model

    def add_marks(self, generator: Any = None) -> None:
        """Give the code tokenizer's marks embeddings that differ as much as those of words do."""
        code_tokenizer = CodeTokenizer(self.tokenizer)
        if not code_tokenizer.needs_marks:
            return
        first, end = code_tokenizer.first_mark, code_tokenizer.first_mark + MARKS
        if self.model.get_input_embeddings().num_embeddings < end:
            with quietly():
                self.model.resize_token_embeddings(end, mean_resizing=False)
        tables = self.model.get_input_embeddings(), self.model.get_output_embeddings()
        with torch.no_grad():
            for table in filter(None, tables):
                spread, mean = torch.std_mean(table.weight[:first], dim=0)
                table.weight[first:end] = mean + spread * torch.randn(
                    MARKS, len(mean), generator=generator
                )


def _shorten(config: Any, layers: int | None) -> None:
    if layers is None:
        return
    for name in _DEPTHS:
        if depth := getattr(config, name, None):
            setattr(config, name, min(depth, layers))
    if isinstance(vars(config).get("layer_types"), list):
        config.layer_types = config.layer_types[:layers]
