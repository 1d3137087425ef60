"""What methods may know of a patch, and of a case that patches are tried on."""

from dataclasses import dataclass, field
from typing import Literal

from ..languages.cases import Case, Program, Result
from ..languages.diff.normal import Normal
from ..repositories.git import Files

Origin = Literal["suite", "given", "brought", "probe", "diff"]


@dataclass(frozen=True)
class Patch(Program):
    """Its `code` is a diff. One that does not parse does not apply."""

    fault: str = ""
    normal: Normal = field(default_factory=Normal)
    """Of its change to the code, without its tests, scripts and documents."""
    lines: frozenset[tuple[str, int]] = frozenset()
    """The base's lines of code at and around its changes."""
    source: Files = field(default_factory=dict, repr=False)
    """What it changes, but for tests and the runner's configuration."""
    tests: Files = field(default_factory=dict, repr=False)
    scripts: Files = field(default_factory=dict, repr=False)
    """New programs that nothing uses, which are there to reproduce the issue."""
    forces_exit: bool = False
    notes: tuple[str, ...] = ()


@dataclass(eq=False)
class PatchCase(Case):
    origin: Origin = "given"
    """`suite` is the project's own command, and `brought` a candidate's test or script."""
    trial: str = ""
    """Equal for the cases that one command runs."""
    on_base: Result = Result("pass")  # noqa: RUF009
    authors: frozenset[str] = frozenset()
    """The keys of the patches that brought it."""

    @property
    def is_run(self) -> bool:
        return self.origin != "diff"
