"""What a scoring model reads, for each of Coder-Reviewer's likelihoods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..kinds.base import Kind
from ..kinds.prompt_fields import PromptFields, fields_for_prompt
from ..languages.python.canonical import canonical, renamed
from ..languages.python.functions.stub import Stub
from .prompts import Prompts, encodable
from .protocol import Passage, View


def passages(prompts: Prompts, kind: Kind, codes: Sequence[str], view: View) -> list[Passage]:
    task, stub = fields_for_prompt(kind), Stub.of(kind)
    demos = prompts.demonstrations.before(task)
    if view == "canonical reviewer":
        demos = [_canonical(demo) for demo in demos]

    def passage(code: str) -> Passage:
        written = stub.continuation(code) if stub else code.strip()
        if view == "coder":
            return Passage(prompts.render("program.base", task, demos), encodable(written))
        if view == "prior":
            return prompts.passage("prior", replace(task, program=written), demos)
        shown = replace(task, program=stub.undocumented(code) if stub else written)
        shown = _canonical(shown) if view == "canonical reviewer" else shown
        return prompts.passage("reviewer", shown, demos)

    made = {code: passage(code) for code in dict.fromkeys(codes)}
    return [made[code] for code in codes]


def _canonical(brief: PromptFields) -> PromptFields:
    if brief.language != "python":
        return brief
    name = brief.entry_point if brief.kind == "function" else None
    signature = brief.signature or (f"def {name}(...):" if name else "")
    return replace(
        brief,
        program=canonical(brief.program, name),
        text=renamed(brief.text, name),
        preamble=renamed(brief.preamble, name),
        signature=renamed(signature, name),
        docstring=renamed(brief.docstring, name),
        examples=tuple(renamed(example, name) for example in brief.examples),
    )
