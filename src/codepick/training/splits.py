"""Tells which problems are the same across pools, and keeps them on one side of a split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..formats.database_files import database_paths
from ..hashing import digest
from ..problem import Problem
from ..rankers.saved import SavedRanker

_MARK_LENGTH = 16


def _mark(*parts: object) -> str:
    return digest(*parts)[:_MARK_LENGTH]


def database_mark(problem: Problem) -> str | None:
    """By name and size, which stay the same when the files are moved."""
    if not problem.database:
        return _mark(problem.schema_) if problem.schema_ else None
    if (paths := database_paths(problem)) is None:
        return _mark(str(problem.database))  # a server's address, which has no password
    return _mark(sorted((path.name, path.is_file() and path.stat().st_size) for path in paths))


def problem_marks(problem: Problem) -> list[str]:
    """Problems that share one are the same. A bare number is a position, which pools repeat."""
    database, name = database_mark(problem), str(problem.id)
    words = " ".join(problem.prompt.split())
    marks = [_mark("prompt", words, database)] if words else []
    if not marks or not (problem.id is None or name.isdecimal()):
        marks.append(_mark("id", name, database))
    return marks


def _kinship(problem: Problem) -> list[str]:
    """To be safe, a split takes even a number for a name."""
    return [*problem_marks(problem), _mark("name", str(problem.id))]


def families(problems: Sequence[Problem], *, by_database: bool) -> list[list[int]]:
    """The indexes of problems that must stay together, in the order of their first marks."""
    leaders: dict[str, str] = {}

    def leader(mark: str) -> str:
        while leaders.setdefault(mark, mark) != mark:
            leaders[mark] = leaders[leaders[mark]]
            mark = leaders[mark]
        return mark

    marks = []
    for problem in problems:
        database = database_mark(problem) if by_database else None
        own = [database] if database else _kinship(problem)
        marks.append(own[0])
        found = set(map(leader, own))
        leaders.update(dict.fromkeys(found, min(found)))
    members = defaultdict(list)
    for index, mark in enumerate(marks):
        members[leader(mark)].append(index)
    return [members[mark] for mark in sorted(members)]


def _shuffled(groups: list[list[int]], *salt: object) -> list[list[int]]:
    order = sorted(range(len(groups)), key=lambda place: digest(*salt, place))
    return [groups[place] for place in order]


def _parted(
    problems: Sequence[Problem], chosen: Iterable[list[int]]
) -> tuple[list[int], list[int]]:
    taken = {index for family in chosen for index in family}
    return [index for index in range(len(problems)) if index not in taken], sorted(taken)


def split(problems: Sequence[Problem], share: float, seed: int) -> tuple[list[int], list[int]]:
    """The indexes of the rest, and of about this share. SQL goes by database, if it has several."""
    groups = families(problems, by_database=True)
    if len(groups) < 2:
        groups = families(problems, by_database=False)
    groups = _shuffled(groups, "split", seed)
    if not share or len(groups) < 2:
        return _parted(problems, [])
    chosen, room = list[list[int]](), share * len(problems)
    for family in groups:
        if len(family) < 2 * room and len(chosen) + 1 < len(groups):
            chosen.append(family)
            room -= len(family)
    return _parted(problems, chosen or [min(groups, key=len)])


def at_most(problems: Sequence[Problem], count: int, seed: int) -> list[int]:
    groups = _shuffled(families(problems, by_database=False), "few", seed)
    return _parted(problems, groups[:count])[1]


def apart_from(problems: Sequence[Problem], others: Sequence[Problem]) -> list[int]:
    """The indexes of those that are not among the others, nor on their databases.

    Where that would leave nothing, a database is shared.
    """
    marks = {mark for other in others for mark in problem_marks(other)}
    databases = set(map(database_mark, others)) - {None}
    new = [i for i, problem in enumerate(problems) if marks.isdisjoint(problem_marks(problem))]
    return [i for i in new if database_mark(problems[i]) not in databases] or new


def overlap_warning(problem: Problem, ranker: SavedRanker) -> str | None:
    if not ranker.description.seen_problems.isdisjoint(problem_marks(problem)):
        seen = "this problem"
    elif database_mark(problem) in ranker.description.seen_databases:
        seen = "this problem's database"
    else:
        return None
    return f"the ranker {ranker.given} has seen {seen} in training, so it may look too good"
