"""Trains small stand-ins for CodeRanker, RankEF and LEVER, and scores them on held-out problems.

Half of each benchmark is held out, Spider by database. A part of the other half chooses the
checkpoint. Finished runs and scores are kept in --work, so the script resumes.
"""

import json
import os
import random
import shlex
import subprocess
import time
from functools import cache
from pathlib import Path

import numpy as np
from common import CODEPICK, machine, parser

import codepick
from codepick.evaluation.metrics import interval, resampled_means
from codepick.learning.splits import split

MINILM = "--backbone sentence-transformers/all-MiniLM-L6-v2 --layers 3"
T5 = "--backbone google-t5/t5-small --layers 2"
SMALL = "--freeze-embeddings --pooling mean --no-comments --balance --checkpoints 3"
HUMANEVAL, GSM8K, SPIDER = "humaneval-codegen16b", "gsm8k-codex", "spider-chatgpt"
# The limit that this pool's authors graded with.
TIMEOUTS = {HUMANEVAL: 0.1}
SCORER = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
VALIDATION_SHARE, VALIDATION_CANDIDATES = 0.2, 30


@cache
def parts(data, name):
    """Pools of one benchmark are all split as its first is."""
    problems = list(codepick.read_pool(data / "pools" / f"{name}.jsonl.gz"))
    first = next((p for p in (HUMANEVAL, SPIDER) if p.split("-")[0] == name.split("-")[0]), name)
    if first == name:
        rest, test = ([problems[i] for i in side] for side in split(problems, 0.5, seed=0))
        train, validation = ([rest[i] for i in side] for side in split(rest, VALIDATION_SHARE, 0))
        return {"train": train, "validation": list(map(thinned, validation)), "test": test}
    ids = {part: {p.id for p in found} for part, found in parts(data, first).items()}
    return {part: [p for p in problems if p.id in wanted] for part, wanted in ids.items()}


def thinned(problem):
    count = min(len(problem.candidates), VALIDATION_CANDIDATES)
    return problem.model_copy(update={"candidates": random.Random(0).sample(problem.candidates, count)})


def written(arguments, name, part):
    path = arguments.work / f"{name}.{part}.jsonl"
    if not path.exists():
        lines = (p.model_dump_json(by_alias=True, exclude_defaults=True) for p in parts(arguments.data, name)[part])
        path.write_text("\n".join(lines) + "\n")
    return path
