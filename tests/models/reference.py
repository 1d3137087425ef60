"""Scoring done the plain way: one whole passage at a time, with all logits and no cache."""

import pytest


def assert_scores_match(model, *calls):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model.name)
    plain = transformers.AutoModelForCausalLM.from_pretrained(model.name, dtype="float32").eval()
    for passages in calls:
        for passage, scored in zip(passages, model.score(passages), strict=True):
            tokens = tokenizer(passage.context + passage.text).input_ids
            with torch.inference_mode():
                logprobs = plain(torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(-1)
            expected = [
                logprobs[at - 1, tokens[at]].item()
                for at in range(1, len(tokens))
                if len(tokenizer.decode(tokens[: at + 1])) > len(passage.context)
            ]
            assert expected
            assert scored.logprobs == pytest.approx(expected, abs=1e-3)
