"""The ways of choosing, found by name."""

from __future__ import annotations

import difflib

from pydantic import ValidationError

from ..errors import InputError
from ..problem import explain
from .agreement import AlphaCode, MbrExec, Vote
from .auto import Auto
from .b4 import B4
from .base import Method
from .baselines import First, MostTests, Random
from .codet import CodeT
from .fault_aware import CodeRanker, RankEF
from .lever import Lever
from .likelihood import Coder, CoderReviewer, Reviewer
from .mbr_bleu import MbrBleu
from .srank import SRank

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        Auto,
        CodeT,
        B4,
        SRank,
        AlphaCode,
        MbrExec,
        MbrBleu,
        Vote,
        Coder,
        Reviewer,
        CoderReviewer,
        CodeRanker,
        RankEF,
        Lever,
        MostTests,
        First,
        Random,
    )
}


def parse_method(spec: str) -> Method:
    """From `NAME`, or `NAME:key=value:key=value`."""
    name, *pairs = (part.strip() for part in spec.split(":"))
    method = METHODS.get(name.lower())
    if method is None:
        if name == "oracle":
            raise InputError("oracle is no method: it needs the answers. `eval` always reports it")
        close = difflib.get_close_matches(name.lower(), METHODS, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise InputError(f"unknown method {name!r}.{hint} The methods are {', '.join(METHODS)}")
    options: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if key not in method.model_fields:
            known = ", ".join(method.model_fields)
            raise InputError(f"{name} has no option {key!r}; its options are {known}")
        if not equals or key in options:
            raise InputError(f"{spec}: give each option once, as in {name}:{key}=VALUE")
        options[key] = value
    try:
        return method.model_validate(options)
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}") from None
