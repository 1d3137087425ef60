"""TRL's own trainer, on a tiny model whose every token is a whole program."""

import pytest
from harness import need, serving

from codepick.rewards import Agreement, HiddenTests

BODIES = ["x * 2", "x + x", "x * x", "x + 1"]
WORDS = ["<end>", "<task>", *(f"def double(x): return {body}" for body in BODIES)]


@pytest.fixture
def elsewhere():
    with serving() as server:
        yield server.url


@pytest.mark.filterwarnings("ignore")
def test_grpo_steps_towards_the_correct_programs(tmp_path, monkeypatch, elsewhere):
    need("torch", "trl")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    import torch
    from datasets import Dataset
    from tokenizers import Tokenizer, models
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
    from trl import GRPOConfig, GRPOTrainer

    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<task>"))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", pad_token="<end>"
    )
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), eos_token_id=0, **sizes))

    def chance_of_a_correct_program():
        return model(torch.tensor([[1]])).logits[0, -1].softmax(0)[2:4].sum().item()

    row = {
        "prompt": "Write double(x).",
        "tests": ["assert double(3) == 6"],
        "inputs": ["double(5)"],
    }
    before = chance_of_a_correct_program()
    trainer = GRPOTrainer(
        model,
        reward_funcs=[HiddenTests(server=elsewhere), Agreement(group_size=32)],
        train_dataset=Dataset.from_list([row]),
        processing_class=tokenizer,
        args=GRPOConfig(
            output_dir=str(tmp_path),
            max_steps=3,
            num_generations=32,
            per_device_train_batch_size=32,
            max_completion_length=1,
            learning_rate=0.01,
            logging_steps=1,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            report_to="none",
        ),
    )
    trainer.train()
    logged = trainer.state.log_history[0]
    assert 0 < logged["rewards/hidden_tests/mean"] < 1 and 0 < logged["rewards/agreement/mean"] < 1
    assert logged["rewards/hidden_tests/failures"] == logged["rewards/agreement/failures"] == 0
    assert chance_of_a_correct_program() > before
