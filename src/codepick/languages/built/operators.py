"""Keeps a program from deciding, by an operator of its own, what its test's comparison gives.

An operator on a type that the task or a test names is part of what is tested. One that compares the
program's values with each other never sees what the test expects, so it may run at any time. Any
other fails the test if it runs while none of the program's functions does.
"""

import re
from collections.abc import Collection, Sequence

from .language import BuiltLanguage
from .names import OWN, aliases
from .syntax import Edit, Operator, ParsedSource, text_of


def private_operators(
    language: BuiltLanguage,
    source: ParsedSource,
    given: Sequence[ParsedSource],
    named: Collection[str],
) -> list[Operator]:
    """Those that no test is meant to reach, and to which a test's value could be passed."""

    def spelled(operator: Operator) -> str:
        return "".join(text_of(operator.node).replace(OWN, "").split())

    def meant(names: Collection[str]) -> set[str]:
        found = {*names, *(OWN + name for name in names)}
        for alias, words in reversed(aliases(source)):
            found |= words if alias in found else set()
        return found

    tasks_own = {spelled(each) for other in given for each in language.operators_in(other)}
    known, entries = meant(named), language.entries_in(source, named)
    returned = meant(re.findall(r"\w+", " ".join(function.returns for function in entries)))

    def takes_tests_values(each: Operator) -> bool:
        """A test's value is converted only to be compared with a result, and `auto` may be any."""
        is_converted = each.converts and returned & {"auto", *each.operands, *each.types}
        return bool(not each.operands or each.operands & known or is_converted)

    return [
        each
        for each in language.operators_in(source)
        if spelled(each) not in tasks_own and not each.types & known and takes_tests_values(each)
    ]


def watching(
    language: BuiltLanguage,
    source: ParsedSource,
    private: Sequence[Operator],
    named: Collection[str],
) -> list[Edit]:
    types = " ".join(sorted({name for each in private for name in each.types}))
    edits: list[Edit] = [
        (each.body.start_byte + 1, language.operator_note.format(each.parameter, types))
        for each in private
    ]
    opening, closing = language.inside_notes
    operators = {each.node for each in private}
    for function in language.entries_in(source, named) if private else ():
        if (body := function.body) and function.node not in operators:
            if language.watches_constants or not function.is_constant:
                edits += [(body.start_byte + 1, opening), (body.end_byte - 1, closing)]
    return edits
