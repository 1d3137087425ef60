"""Local scoring against a plain forward pass of each passage: the time, and the largest error."""

import time

import torch
import transformers
from common import machine, parser

import codepick
from codepick.models import LocalModel
from codepick.models.scorer import passages
from codepick.pipeline.engine import Engine
from codepick.problem import Task
from codepick.settings import Settings

SAMPLES = 10
VIEWS = ("coder", "canonical reviewer")


def workload(path, count):
    """What `coder-reviewer` has scored for each of some problems, spread evenly over the pool."""
    problems, engine = list(codepick.read_pool(path)), Engine(Settings(cache=False))
    for problem in problems[:: len(problems) // count][:count]:
        kind = engine.kind(Task.of(problem))
        codes = [kind.extract(candidate.text).code for candidate in problem.candidates[:SAMPLES]]
        for view in VIEWS:
            yield [p for p in passages(engine.session, kind, codes, view) if p.text]


@torch.inference_mode()
def plain(model, tokenizer, passage):
    found = tokenizer(passage.context + passage.text, return_offsets_mapping=True)
    tokens = torch.tensor(found["input_ids"], device=model.device)
    logprobs = model(tokens[None], use_cache=False).logits[0, :-1].float().log_softmax(-1)
    values = logprobs.gather(1, tokens[1:, None])[:, 0].tolist()
    ends = [end for _, end in found["offset_mapping"][1:]]
    return [value for value, end in zip(values, ends, strict=True) if end > len(passage.context)]


def main():
    flags = parser(__doc__)
    flags.add_argument("pools", nargs="*", default=["humaneval-codegen16b", "spider-chatgpt"])
    flags.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    flags.add_argument("--problems", type=int, default=4, help="of each pool")
    flags.add_argument("--device", default="cpu")
    arguments = flags.parse_args()
    name, device = arguments.model, arguments.device
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32").to(device)
    ours = LocalModel(name, device=device, dtype="float32")
    warm_up = codepick.models.Passage("def", " main():")
    plain(model, tokenizer, warm_up), ours.score([warm_up])
    print(f"{name} in float32 on {device}; {machine()}\n")
    print("| Pool | Passages | Plain | Plain, each distinct one once | codepick | Largest error |")
    print("|---|---|---|---|---|---|")
    for pool in arguments.pools:
        count, every, distinct, fast, error = 0, 0.0, 0.0, 0.0, 0.0
        # Turn and turn about, so that a change in the machine's load falls on both.
        for group in workload(arguments.data / "pools" / f"{pool}.jsonl.gz", arguments.problems):
            expected = {}
            for passage in group:
                start, repeated = time.perf_counter(), passage in expected
                expected[passage] = plain(model, tokenizer, passage)
                seconds = time.perf_counter() - start
                every, distinct = every + seconds, distinct + seconds * (not repeated)
            start = time.perf_counter()
            scored = ours.score(group)
            fast, count = fast + time.perf_counter() - start, count + len(group)
            for passage, result in zip(group, scored, strict=True):
                pairs = zip(result.logprobs, expected[passage], strict=True)
                error = max(error, *(abs(left - right) for left, right in pairs))
        baselines = " | ".join(f"{s:.1f} s ({s / fast:.2f}x)" for s in (every, distinct))
        print(f"| `{pool}` | {count} | {baselines} | {fast:.1f} s | {error:.1e} |", flush=True)


if __name__ == "__main__":
    main()
