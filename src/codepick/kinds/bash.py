"""Shell commands. They are parsed and compared as text, and never run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import tree_sitter
import tree_sitter_bash

from ..bleu import Grams, characters, statistics
from ..errors import InputError
from ..hashing import digest
from ..languages.markdown import after_reasoning, answers, blocks, readable
from ..problem import Reference
from ..sandbox import Sandbox
from .base import Kind, Program, Runner, Status

_GRAMMAR = tree_sitter.Language(tree_sitter_bash.language())
_LANGUAGES = frozenset({"bash", "sh", "shell", "zsh", "console", "shell-session", "terminal"})
_LONGEST_PARSED = 5_000  # recovering from errors takes the parser quadratic time
# Backticks are shell syntax too, so they only mark code inside a sentence, or around all of it.
_IN_A_SENTENCE = re.compile(r"(?:[A-Z][a-z']*[ ,:][^`]*)?`([^`\n]+)`(?:[.,]?$|[.,]? [A-Za-z])")
_WHOLE_WORDS = frozenset({"string", "raw_string", "ansi_c_string", "concatenation", "heredoc_body"})


def _parse(code: str) -> tree_sitter.Node | None:
    if len(code) > _LONGEST_PARSED:
        return None
    return tree_sitter.Parser(_GRAMMAR).parse(code.encode(errors="replace")).root_node


class BashKind(Kind):
    name = "bash"
    language = "bash"
    executes = False

    def extract(self, text: str) -> Program:
        reply = after_reasoning(readable(text)).strip()
        found = answers(blocks(reply, _LANGUAGES))
        # An untagged block after a tagged one is the command's output.
        if found := [block for block in found if block.language] or found:
            reply = found[-1].code
        elif inline := _IN_A_SENTENCE.match(reply):
            reply = inline[1]
        typed = re.findall(r"^\$ (.*(?:(?<=\\)\n.*)*)", reply, re.MULTILINE)
        code = ("\n".join(typed) if reply.startswith("$ ") else reply).strip()
        root = _parse(code)
        parses = root is not None and not root.has_error and bool(self.tokens(code))
        return Program(code, digest(code), parses)

    def runner(self, sandbox: Sandbox) -> Runner[Any]:
        raise AssertionError("shell commands are never run")

    def tokens(self, code: str) -> list[str]:
        root = _parse(code)
        if root is None:
            return code.split()
        found, stack = [], [root]
        while stack:
            node = stack.pop()
            if node.child_count and node.type not in _WHOLE_WORDS:
                stack += reversed(node.children)
            elif node.text and node.type != "comment":
                found.append(node.text.decode(errors="replace"))
        return found

    def grade_unrun(self, programs: Sequence[Program], reference: Reference) -> list[Status]:
        """With no labels, only the reference's own command is known to be right."""
        if not reference.solution:
            raise InputError("reference: a shell command needs `labels` or a `solution`")
        right = self.tokens(self.extract(reference.solution).code)
        return [
            "pass" if self.tokens(program.code) == right else "wrong" if program.parses else "error"
            for program in programs
        ]

    def overlaps(self, programs: Sequence[Program], solution: str) -> list[list[float]]:
        reference = Grams(characters(solution.strip()))
        return [statistics(Grams(characters(program.code)), reference) for program in programs]
