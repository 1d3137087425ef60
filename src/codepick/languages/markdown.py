"""Finding the code in a chat reply: past reasoning and special tokens, inside fences or JSON."""

import json
import re
import textwrap
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from ..strings import unix_lines

_TAGS = re.compile(
    r"(?:<(code|answer|solution|sql)>|\[(PYTHON|SQL)\])(.*?)(?:</\1>|\[/\2\]|\Z)", re.DOTALL
)
# A fence may follow prose on its line, as in "Here it is: ```python".
_OPENING = re.compile(r"^([^`]*?)(`{3,}|(?<![^\s])~{3,})[ \t]*([\w+#.-]*)([^`]*)$")
_ONE_LINE = re.compile(r"```(?:(sql|bash|sh|shell|python|sqlite)[ \t]+)?([^`\n]+)```", re.I)
_ANNOUNCES_ANSWER = re.compile(
    r"\b(?:final|correct|fix|better|answer|instead|simpl|updat|revis|improv|complete|full|"
    r"an example (?:\w+ )?(?:query|statement|solution|implementation|program))",
    re.I,
).search
_ANNOUNCES_EXAMPLE = re.compile(r"\b(?:example|for instance|e\.g|usage)", re.I).search
_QUOTED_FENCE = re.compile(r"^ {0,3}> {0,4}```.*(?:\n {0,3}>.*)*", re.MULTILINE)
_ENDS_AS_PROSE = re.compile(r"(?:[:.!?]|\*\*|^#.*|^[A-Z][a-z]*(?: [a-z]+)*)$").search
_MOST_BLOCKS = 200
# Each search may read the rest of the reply, so a reply of many blocks would take quadratic time.
_MOST_SEARCHED_FOR_STRINGS = 20
_PYTHON_TEXT_OR_FENCE = re.compile(
    r"""\#[^\n]*
    | (?P<long>\"\"\"|\'\'\') (?:\\.|(?!(?P=long)).)*+ (?P=long)?
    | (?P<short>["']) (?:\\.|(?!(?P=short))[^\n])*+ (?P=short)?
    | (?P<fence>(?:`{3,}|~{3,})\w*)""",
    re.DOTALL | re.VERBOSE,
)
LONGEST_ANSWER = 250_000
_UNREAD = f"(a reply of over {LONGEST_ANSWER:,} characters, which was not read"
"""The open bracket makes it a syntax error in every language."""

_THOUGHT = r"(?:\w+:)?(?:think|thinking|reasoning|thought|analysis)"
_REASONING_ENDS = (
    rf"</{_THOUGHT}>",
    rf"\[/{_THOUGHT}\]",
    rf"◁/{_THOUGHT}▷",
    rf"<\|(?:/|end_(?:of_)?){_THOUGHT}\|>",
    r"<\|channel\|>final(?:\s*<\|constrain\|>\w+)?<\|message\|>",
    r"(?-i:assistantfinal)",  # the same, where the server has left its tokens out
    r"<channel\|>",
    r"\[BEGIN FINAL RESPONSE\]",
)
# Before a closing quote, it is part of a program's string.
_REASONING_END = re.compile(rf"""(?:{"|".join(_REASONING_ENDS)})(?!['"][^'"\w])""", re.IGNORECASE)
_REASONING_STARTS = (
    rf"<{_THOUGHT}>",
    r"(?-i:\[THINK\])",
    rf"◁{_THOUGHT}▷",
    rf"<\|(?:(?:begin|start)_(?:of_)?)?{_THOUGHT}\|>",
    r"<\|channel\|>analysis<\|message\|>",
    r"<\|channel>thought",
    r"(?-i:\Aanalysis(?=[A-Z]))",  # the same, where the server has left its tokens out
)
_REASONING_START = re.compile(rf"(?:^|(?<=>))[ \t]*(?:{'|'.join(_REASONING_STARTS)})", re.I | re.M)
_TOKEN = (
    r"<[|｜][\w▁/]+[|｜]>|<\|turn>|<turn\|>|<(?:(?:start|end)_of_turn|eos|bos|EOT|file_sep|"
    r"seed:[be]os|fim_\w+)>|\A<s>|</s>(?=\s*(?:\Z|<s>))|^\[(?:BEGIN|DONE)\]$|\[END FINAL RESPONSE\]"
)
_HAS_TOKEN = re.compile(_TOKEN, re.MULTILINE).search
_MENTIONS = (
    r"""(?s:\"\"\".*?\"\"\"|\'\'\'.*?\'\'\')|(?<![\w\\])[a-zA-Z]{0,2}'(?:\\.|[^'\\\n])*+'(?!\w)"""
    r"""|(?<!\\)"(?:\\.|[^"\\\n])*+"|`[^`\n]+`"""
)
_MENTION_OR_TOKEN = re.compile(rf"{_MENTIONS}|({_TOKEN})", re.MULTILINE)
_ONLY_MARKS_A_PART = re.compile(r"box|response|solution|answer|\[begin", re.IGNORECASE).search
_IN_COMMENT = re.compile(r"(?:#|//|--) (?:.*[ (])?\Z").search
_SPEAKER = re.compile(r"(assistant|model|user|system)(?:\n|\Z)").match
_CODE_FIELD = re.compile("sql|query|code|program|solution|answer|command|patch|diff", re.I).search
_PROSE_FIELD = re.compile("reason|thought|expla|descri|note|comment|analy|lang|type", re.I).search


@dataclass(frozen=True)
class Block:
    code: str
    language: str
    closed: bool
    introduction: str = ""
    """The last line of prose above it."""


def readable(reply: str) -> str:
    """What extraction starts from. Reasoning may be of any length, since it is only skipped."""
    if len(reply) > LONGEST_ANSWER:
        reply = after_reasoning(reply)
    if len(reply) > LONGEST_ANSWER:
        return _UNREAD
    reply = own_turn(unix_lines(reply))
    if "```" in reply:
        reply = _QUOTED_FENCE.sub(lambda quote: re.sub(r"(?m)^ *> ?", "", quote[0]), reply)
    return (_structured(after_reasoning(reply).strip()) if '":' in reply else None) or reply


def _structured(answer: str) -> str | None:
    """The program, where the answer is a JSON object and has no code beside it."""
    texts = [answer] if answer[:1] == "{" else [block.code for block in _fenced(answer)]
    if texts and all(text.lstrip()[:1] == "{" for text in texts):
        return code_in_json(texts[-1])
    return None


def _reopened(reply: str) -> str:
    """A reply to a prompt that ends by opening a fence starts inside that fence."""
    code, fence, rest = reply.partition("\n```")
    if not fence or "```" in code or rest.partition("\n")[0].strip() or not code.strip():
        return reply
    if rest.strip() and (rest.count("```") % 2 or _ENDS_AS_PROSE(code.rstrip().split("\n")[-1])):
        return reply
    return f"```\n{reply}"


def blocks(reply: str, languages: Container[str]) -> list[Block]:
    """The fenced blocks that are in one of `languages`, or do not say."""
    found = _fenced(_reopened(reply)) or [
        Block(textwrap.dedent(match[3]).strip("\n") + "\n", "", True)
        for match in _TAGS.finditer(reply)
    ]
    found = [b for b in found if b.code.strip() and (not b.language or b.language in languages)]
    if found[1:]:
        from .mistakes import shows_mistake, shows_original  # its patterns are slow to compile

        found[1:] = [b for b in found[1:] if not shows_mistake(b.introduction, b.code)]
        # The original is no later answer, but it may hold helpers that its correction leaves out.
        found.sort(key=lambda block: not shows_original(block.introduction))
    return found[-_MOST_BLOCKS:]


def answers(found: list[Block]) -> list[Block]:
    """The blocks, less the later ones that only quote an earlier one or show how it is used."""
    flat = [" ".join(block.code.split()).rstrip(";") for block in found]
    return [
        block
        for at, block in enumerate(found)
        if at == 0
        or _ANNOUNCES_ANSWER(block.introduction)
        or not (_ANNOUNCES_EXAMPLE(block.introduction) or any(flat[at] in f for f in flat[:at]))
    ]


def _fenced(reply: str) -> list[Block]:
    found: list[Block] = []
    fence, language, lines = "", "", list[str]()

    def close(*, closed: bool) -> None:
        found.append(Block(_dedent(lines, margin), language, closed, introduction))

    margin, introduction, strings_end = 0, "", 0
    has_long_strings = '"""' in reply or "'''" in reply
    inline: list[Block] = []
    all_lines = reply.split("\n")
    last_fence = max((at for at, text in enumerate(all_lines) if text.startswith("```")), default=0)
    for number, line in enumerate(all_lines):
        bare = line.strip()
        if not fence:
            if prose := line.partition("```")[0].strip():
                introduction = prose
            if "```" not in line and "~~~" not in line:
                continue
            if whole := _ONE_LINE.search(line):
                inline.append(Block(whole[2].strip() + "\n", (whole[1] or "").lower(), True))
            elif (opening := _OPENING.match(line)) and not (opening[1].strip() and opening[4]):
                fence, language, lines = opening[2], opening[3].lower(), []
                margin = 0 if opening[1].strip() else len(opening[1])
            continue
        may_be_python = not language or language.startswith(("py", "ipy"))
        if may_be_python and has_long_strings and not lines:
            is_searched = len(found) < _MOST_SEARCHED_FOR_STRINGS
            strings_end = number + (_quoting_lines(all_lines[number:], fence) if is_searched else 0)
        indent = len(line) - len(line.lstrip())
        if number < strings_end:
            lines.append(line)
        # A fence set further in is text, such as an example in a docstring.
        elif bare.startswith(fence) and indent < margin + 4:
            close(closed=True)
            introduction = ""
            rest = bare.lstrip(fence[0])
            fence, language, lines = (fence, rest.lower(), []) if rest.isalnum() else ("", "", [])
        elif bare.endswith(fence) and bare.count(fence) == 1 and not bare.startswith(fence):
            if "#" in bare and number < last_fence:  # only a comment that mentions one
                lines.append(line)
                continue
            lines.append(line.rstrip().removesuffix(fence))
            close(closed=True)
            fence = ""
        else:
            lines.append(line)
    if fence:
        close(closed=False)
    return found or inline


def _quoting_lines(lines: list[str], fence: str) -> int:
    """How many of a Python block's lines reach to the last fence that is inside a string.

    An unclosed string would swallow the blocks after it, so the block must close and parse.
    """
    text, last = "\n".join(lines), -1
    for token in _PYTHON_TEXT_OR_FENCE.finditer(text):
        if token["long"]:
            last = max(last, text.rfind(fence, *token.span()))
        elif token["fence"]:
            if last < 0 or not token[0].endswith(fence):
                break
            from .python.syntax import parse  # replies in other languages need not load it

            code = text[: token.start()]
            return text.count("\n", 0, last) + 1 if parse(code) or parse(f"if 1:\n{code}") else 0
    return 0


def _dedent(lines: list[str], margin: int) -> str:
    """Remove the indentation of a fence inside a list, and no more: a bare body keeps its own."""
    return "".join(line[min(margin, len(line) - len(line.lstrip())) :] + "\n" for line in lines)


def after_reasoning(reply: str) -> str:
    """The answer proper. A reply that never got past its reasoning is all there is."""
    answer = _REASONING_END.split(reply)[-1]
    return answer if answer.strip() else reply


def opens_reasoning(prompt: str) -> bool:
    """Whether it ends as a chat template does that starts the model's reasoning for it."""
    end = prompt.rstrip()[-100:]
    return any(found.end() == len(end) for found in _REASONING_START.finditer(end))


def is_cut_off(reply: str, *, opened: bool = False) -> bool:
    """Whether it ends in its reasoning, which the prompt may have `opened`, or right after it."""
    *reasoning, answer = _REASONING_END.split(reply)
    if not answer.strip() or (opened and not reasoning):
        return opened or bool(reasoning)
    start = _REASONING_START.search(answer)
    # After a fence or a quote, it may be part of a program.
    return bool(start) and not re.search(r"```|\"|'''", answer[: start.start() if start else 0])


def own_turn(reply: str) -> str:
    """Up to where the model ended its turn. A token in a string or a comment is only text."""
    if not _HAS_TOKEN(reply):
        return reply
    reasoning = _REASONING_END.search(reply)
    start = reasoning.end() if reasoning else 0
    speaker = None
    for part in _between_tokens(reply[start:]):
        if named := _SPEAKER(part):
            speaker, part = named[1], part[named.end() :]
        if part.strip() and speaker not in ("user", "system"):
            return reply[:start] + part
    return reply


def _between_tokens(text: str) -> Iterator[str]:
    part, at = "", 0
    for found in _MENTION_OR_TOKEN.finditer(text):
        if found[1] and not _IN_COMMENT(text, max(found.start() - 120, 0), found.start()):
            part, at = part + text[at : found.start()], found.end()
            if not _ONLY_MARKS_A_PART(found[1]):
                yield part
                part = ""
    yield part + text[at:]


def code_in_json(text: str) -> str | None:
    """Of a structured reply, the field that holds the program."""
    try:
        fields = list(_fields(json.loads(text, strict=False), ""))
    except (ValueError, RecursionError):
        return None
    fields = [(name, value) for name, value in fields if not _PROSE_FIELD(name)]
    named = [value for name, value in fields if _CODE_FIELD(name)]
    return max(reversed(named or [value for _, value in fields]), key=len, default=None)


def _fields(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name)
    elif isinstance(value, str):
        yield name, value
