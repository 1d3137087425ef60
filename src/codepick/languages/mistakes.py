"""Tells a block that a reply shows as a warning, or for comparison, from one that corrects."""

import re

_FAULTY = r"(?:wrong|incorrect(?:ly)?|buggy|broken|flawed|faulty|bad|naive|naïve|erroneous)"
_MISTAKE = r"(?:mistake|pitfall|error|bug|trap|gotcha|slip|blunder)s?"
_WARNS = re.compile(
    rf"""
    \b(?:common|typical|frequent|classic|easy|usual|tempting|subtle)\ (?:\w+[ -]){{0,4}}{_MISTAKE}\b
    | \b(?:a|an|one|another)\ {_MISTAKE}\ (?:is|would\ be|here\ is|that|to\ avoid)\b
    | \b{_FAULTY}\ (?:\w+\ )?
      (?:version|way|approach|attempt|solution|implementation|code|query|example|variant)\b
    | \b(?:this|following|below)\b(?:\ \w+){{0,2}}
      \ (?:would\ be\ {_FAULTY}|would\ (?:fail|not\ work)|(?:won't|wouldn't)\ work)
    | \b(?:following|below)\b(?:\ \w+){{0,2}}\ (?:is\ {_FAULTY}|fails|(?:does\ not|doesn't)\ work)
    | \b(?:would\ be|is|it's)\ (?:{_FAULTY}|a\ mistake|tempting)\ to\b | \btempted\ to\b
    | \b(?:do\ not|don't|never|not\ to|should\ not|shouldn't|must\ not)\ (?:do|write|use)\b
    | \bavoid\ (?:doing|writing|this|the\ following)\b | \banti-?pattern | \bcounter-?example
    | \b(?:beginners|people|many)\ (?:\w+\ )?(?:often|mistakenly|wrongly)\b
    | ^\W*(?:{_FAULTY}|mistakes?|pitfalls?|avoid|don't)\s*(?:[^\w\s,.].*)?$ | [❌✗✘🚫]
    """,
    re.IGNORECASE | re.VERBOSE,
).search
# It names a fault only in order to mend it, or the fault is in what came before.
_CORRECTS = re.compile(
    r"""
    \b(?:fix(?:e[sd]|ing)?|correct(?:ed|ion)?|right|proper|final|better|safer?|revised|updated|
    improved|avoids|avoiding|to\ (?:avoid|prevent)\ (?:th|a\b)\w*|without|handles|so|
    (?<!the\ )above|previous|earlier|my|I\ made|oops|wait|sorry)\b
    | \binstead,?\ (?:do|use|write)\b | [,;] \s* (?:do|use|write)\b | [✅✓✔]
    """,
    re.IGNORECASE | re.VERBOSE,
).search
_ASIDE = r"(?:just\ )?for\ (?:reference|comparison|context|contrast)"
# The whole sentence must match, since "the original code can be written as" announces an answer.
_RECALLS = re.compile(
    rf"""
    \W* (?:{_ASIDE}\W+)?
    (?:(?:and\ )?(?:here|this|below)(?:\ is|\ was|'s|\ replaces)\ |
       compared?\ (?:\w+\ )?(?:with|to)\ )?
    (?: (?:(?:the|your|my)\ )? (?:original|old|previous|earlier|initial) (?:\W+{_FAULTY}\)?)?
        (?:\ (?:code|version|function|method|class|program|implementation|solution|attempt|query))?
        (?:\ (?:was|is|read|looked))? (?:\ (?:like\ )?this|\ as\ follows)?
      | (?:before(?:\ the\ (?:fix|change))?|originally|previously) (?:,?\ (?:it\ was|you\ had))?
    ) (?:\W+(?:{_ASIDE}|{_FAULTY}|with\ the\ bug|before\ the\ (?:fix|change)))? \W*
    """,
    re.IGNORECASE | re.VERBOSE,
).fullmatch
_ANNOUNCES_NOTHING = re.compile(
    r"\W*(?:for (?:example|instance)|e\.g|like (?:this|so)|as in|it looks like this|example)\W*",
    re.IGNORECASE,
).fullmatch
_FIRST_COMMENT = re.compile(r"\s*(?:#|//|--|/\*)(.*)").match
_LONGEST_READ = 400


def _last_sentence(introduction: str) -> str:
    text = re.sub(r"[*_`]", "", introduction[-_LONGEST_READ:])
    sentences = [s for s in re.split(r"(?<=[.!?])\s+", text) if not _ANNOUNCES_NOTHING(s)]
    return sentences[-1].replace("\N{RIGHT SINGLE QUOTATION MARK}", "'") if sentences else ""


def shows_original(introduction: str) -> bool:
    """Whether the sentence before a block only says that this is the code as it was."""
    return bool(_RECALLS(_last_sentence(introduction)))


def shows_mistake(introduction: str, code: str) -> bool:
    """Whether the sentence before a block, or its first comment, calls it a mistake."""
    last = _last_sentence(introduction)
    comment = _FIRST_COMMENT(code[:_LONGEST_READ])
    # A comment such as "do not use recursion" describes the program, so only a label counts.
    label = re.split(r"[:,(!]| - ", comment[1])[0] if comment else ""
    is_labelled = len(label.split()) <= 3 and _WARNS(label.strip())
    return bool(is_labelled or _WARNS(last)) and not _CORRECTS(f"{last} {label}")
