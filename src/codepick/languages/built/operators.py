"""Keeps a program from deciding, by an operator of its own, what its test's comparison gives.

An operator on a type that the task or a test names is part of what is tested. Any other is the
program's private affair, and fails the test if it runs while none of the program's functions does.
"""

from collections.abc import Collection, Sequence

from .language import BuiltLanguage
from .names import OWN
from .syntax import Edit, Operator, ParsedSource, text_of


def private_operators(
    language: BuiltLanguage,
    source: ParsedSource,
    given: Sequence[ParsedSource],
    named: Collection[str],
) -> list[Operator]:
    def spelled(operator: Operator) -> str:
        return "".join(text_of(operator.node).replace(OWN, "").split())

    tasks_own = {spelled(each) for other in given for each in language.operators_in(other)}
    return [
        each
        for each in language.operators_in(source)
        if spelled(each) not in tasks_own
        and not any(name.removeprefix(OWN) in named for name in each.types)
    ]


def watching(
    language: BuiltLanguage,
    source: ParsedSource,
    private: Sequence[Operator],
    named: Collection[str],
) -> list[Edit]:
    edits: list[Edit] = [(each.body.start_byte + 1, language.operator_note) for each in private]
    opening, closing = language.inside_notes
    operators = {each.node for each in private}
    for function in language.functions_in(source) if private else ():
        name, body = function.name.rpartition("::")[2].removeprefix(OWN), function.body
        if body and name in named and function.node not in operators:
            if language.watches_constants or not function.is_constant:
                edits += [(body.start_byte + 1, opening), (body.end_byte - 1, closing)]
    return edits
