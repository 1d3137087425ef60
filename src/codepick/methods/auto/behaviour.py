"""Which candidates behave alike, where some values are missing or cannot be compared."""

import numpy as np
from numpy.typing import NDArray

from ...arrays import Flags, Numbers, Vector, numbered, row_groups
from ...evidence.gathering import Evidence
from ...evidence.result_table import FAILED, Table, valid_inputs
from ...evidence.time_limits import NEVER_ENDS
from ...lazy import lazy
from ..filters import trivial


class Behaviour:
    def __init__(
        self, evidence: Evidence, table: Table, tests: Table, contenders: Flags | None = None
    ) -> None:
        """With `contenders`, they alone have been run on every input."""
        self._evidence, self._tests = evidence, tests
        self._is_open = contenders is not None and evidence.has_several_answers()
        given = evidence.given_inputs()
        own = np.array([case.key in given for case in table.cases], dtype=bool)
        valid = valid_inputs(table.passed if contenders is None else table.passed[contenders], own)
        self.table = table if valid.all() else table.only(np.flatnonzero(valid).tolist())
        self._own = own[valid]

    @lazy
    def silent(self) -> Flags:
        """It leaves nothing on any input, and no test says that it should."""
        nothing = self._evidence.kind.nothing
        found = [
            all(r.value == nothing or r.status != "pass" for r in row) for row in self.table.rows
        ]
        return np.array(found) & bool(self.table) & ~self._tests.passed.any(axis=1)

    @lazy
    def opaque(self) -> Flags:
        """The values that stayed in their programs' processes, as generators and objects do."""
        return self.table.passed & (self.table.behaviours == FAILED) & ~self.silent[:, None]

    @lazy
    def runs(self) -> Vector:
        return self.table.passed.mean(axis=1) if self.table else np.ones(len(self._evidence))

    @lazy
    def _unfinished(self) -> Flags:
        """The inputs on which a program that gives some values may only be slow."""
        gaps = ~self.table.passed & self.table.passed.any(axis=1, keepdims=True)
        found = np.zeros_like(gaps)
        for candidate, case in zip(*np.nonzero(gaps), strict=True):
            result = self.table.rows[candidate][case]
            found[candidate, case] = result.status == "timeout" and result != NEVER_ENDS
        return found

    @lazy
    def failing(self) -> Vector:
        """The share of the inputs, or 1 if one is the user's own and another program handles it."""
        if not self.table:
            return np.zeros(len(self._evidence))
        failed = ~self.table.passed & ~self._unfinished
        must_work = self._own & self.table.passed.any(axis=0)
        return np.maximum(failed.mean(axis=1), failed[:, must_work].any(axis=1))

    @lazy
    def values(self) -> NDArray[np.int64]:
        """Numbers that are equal where candidates are taken to agree on an input."""
        known, unfinished = self.table.behaviours, self._unfinished
        if self._is_open:
            known = np.minimum(known, 0)  # any two values may both be right
        unknown = known.max(initial=0) + 1
        known = np.where(self.opaque, unknown + 1 + self._without_values[:, None], known)
        values = np.where(self.silent[:, None], FAILED, np.where(unfinished, unknown, known))
        slow = unfinished.any(axis=1) & ~self.silent
        if slow.any() and not slow.all():
            # A slow program is taken to go on as the commonest that it agrees with so far.
            rows, copies = np.unique(values[~slow], axis=0, return_counts=True)
            for row in values[slow][row_groups(values[slow])[1]]:
                agreeing = copies * ((rows == row) | (row == unknown)).all(axis=1)
                if agreeing.any():
                    values[(values == row).all(axis=1)] = rows[agreeing.argmax()]
        return values

    @lazy
    def _without_values(self) -> Numbers:
        if self._tests:
            return row_groups(self._tests.passed)[0]
        return numbered(program.key for program in self._evidence.programs)

    @lazy
    def groups(self) -> Numbers:
        return row_groups(self.values)[0] if self.table else self._without_values

    @lazy
    def voting(self) -> Flags:
        """Candidates that all fail have agreed on nothing."""
        passes = self._tests.passed.any(axis=1)
        return (self.values != FAILED).any(axis=1) | passes | (not self._evidence.kind.executes)

    @lazy
    def trivial(self) -> Flags:
        """A query may well give one result however its data is varied."""
        takes_input = bool(self._evidence.kind.invented_inputs)
        return trivial(self._evidence, self.table) & ~self.opaque.any(axis=1) & takes_input
