"""The flags of the commands that use language models."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from ..api.options import ModelOptions
from ..models.loader import USUAL_SAMPLING
from . import usage
from .options import adds_options, expands, flag

_MODELS = "Language models"
_SAMPLING = "Sampling"


def _models(
    scorer: Annotated[
        str | None,
        flag(_MODELS, "Scores text, for the coder and reviewer methods.", metavar="MODEL"),
    ] = None,
    ranker: Annotated[
        list[Path] | None,
        flag(_MODELS, "A ranker that `codepick train` saved. May be repeated.", metavar="FOLDER"),
    ] = None,
    demos: Annotated[
        Path | None, flag(_MODELS, "Solved problems to show the model first.", metavar="POOL")
    ] = None,
    shots: Annotated[int, flag(_MODELS, "How many of them.", metavar="N")] = 3,
    templates: Annotated[
        Path | None, flag(_MODELS, "Your own prompt templates.", metavar="FOLDER")
    ] = None,
    replies: Annotated[
        str | None,
        flag(_MODELS, "Where replies are saved, to be paid for once.", metavar="FILE|none"),
    ] = None,
    concurrency: Annotated[int, flag(_MODELS, "The most requests in flight.", metavar="N")] = 8,
    budget: Annotated[
        int | None, flag(_MODELS, "The most tokens to spend in all.", metavar="TOKENS")
    ] = None,
) -> ModelOptions:
    return ModelOptions(
        scorer=scorer,
        ranker=ranker,
        demos=demos,
        shots=shots,
        templates=templates,
        replies=True if replies is None else replies,
        concurrency=concurrency,
        budget=budget,
    )


def _sampling(
    n: Annotated[
        int, flag(_SAMPLING, "Programs for each task.", "-n", metavar="N")
    ] = USUAL_SAMPLING.n,
    temperature: Annotated[
        float, flag(_SAMPLING, "How freely to sample.")
    ] = USUAL_SAMPLING.temperature,
    top_p: Annotated[float, flag(_SAMPLING, "Nucleus sampling's share.")] = USUAL_SAMPLING.top_p,
    max_tokens: Annotated[
        int, flag(_SAMPLING, "The longest reply, with its reasoning.", metavar="N")
    ] = USUAL_SAMPLING.max_tokens,
    greedy: Annotated[
        bool, flag(_SAMPLING, "Put one more sample first, at temperature 0.", "--greedy")
    ] = False,
    test_model: Annotated[
        str | None, flag(_SAMPLING, "Writes the tests. By default, --model.", metavar="MODEL")
    ] = None,
    test_samples: Annotated[
        int, flag(_SAMPLING, "Replies to ask for tests; 0 for none.", metavar="N")
    ] = USUAL_SAMPLING.test_samples,
    tests_per_sample: Annotated[
        int, flag(_SAMPLING, "The most tests to take from a reply.", metavar="N")
    ] = USUAL_SAMPLING.tests_per_sample,
    strip_examples: Annotated[
        bool, flag(_SAMPLING, "Keep worked examples from the model.", "--strip-examples")
    ] = False,
) -> dict[str, Any]:
    return dict(locals())


with_models = expands("models", _models)
with_models_unranked = expands("models", _models, but=["ranker"])
with_sampling = expands("sampling", _sampling)
with_scoring = adds_options(_models, usage.reported)
with_scoring_unbudgeted = adds_options(_models, usage.reported, but=["budget"])
