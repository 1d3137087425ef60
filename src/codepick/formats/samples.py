"""Picks as a samples file, which human-eval and EvalPlus both grade."""

from __future__ import annotations

import re
from typing import Any

from ..results import Ranking

_FUTURE_IMPORT = re.compile(r"^from __future__ import .*\n", re.MULTILINE)


def sample_record(ranking: Ranking) -> dict[str, Any]:
    """EvalPlus runs `solution` alone, and human-eval runs the prompt followed by `completion`.

    The whole program serves for both, since it defines the prompt's function anew.
    """
    completion = ranking.code
    if ranking.language == "python":
        # Such an import is only legal at the top of a file, so it needs a module of its own.
        future = _FUTURE_IMPORT.search(completion)
        completion = f"\n\nexec({completion!r})\n" if future else f"\n\n{completion}"
    return {"task_id": ranking.id, "completion": completion, "solution": ranking.code}
