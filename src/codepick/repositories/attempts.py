"""Branches, commits and worktrees as diffs, and the one way in which a repository is written to."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..formats.text import read_text
from ..languages.diff.replies import edits_in
from ..sandbox import secrets
from .git import (
    DIFF_FORM,
    GitError,
    as_bytes,
    as_text,
    commit_of,
    diff_between,
    file_at,
    git,
    listed,
)
from .snapshot import Snapshot


def read_attempts(
    repository: Path, names: Sequence[str], base: str | None, hide: Sequence[str] = ()
) -> tuple[list[str], str | None]:
    """Each one's text, and the base. That changes only where one of them is what is checked out."""
    if not repository.is_dir():
        raise InputError(f"--repo: {repository} is not a folder")
    folders = {name for name in names if _is_a_checkout(repository, name)}
    others = [name for name in names if name not in folders and not Path(name).is_file()]
    tips = {name: _tip(repository, Path(name)) for name in folders}
    tips |= {name: _commit(repository, name) for name in others}
    for name in (name for name in others if not tips[name]):
        unknown = f"{name} is no file or folder, and no branch or commit of {repository}"
        try:
            commit_of(repository, name)
        except GitError as error:
            unknown += f"; git says: {error}"
        raise InputError(unknown)
    start = _commit(repository, base or "HEAD")
    if base and not start:
        raise InputError(f"--base: {repository} has no revision {base!r}")
    is_here = any(Path(name).resolve() == repository.resolve() for name in folders)
    if start and not base and (is_here or start in map(tips.get, others)):
        base = start = _fork(repository, start, *filter(None, tips.values()))
    texts = []
    for name in names:
        if name not in tips:
            texts.append(read_text(name))
        elif (tip := tips[name]) and start and name in others:
            versions = _fork(repository, start, tip), tip
            texts.append(as_text(git(repository, "diff-tree", "--relative", *DIFF_FORM, *versions)))
        else:
            fork = _fork(repository, start, tip) if start and tip else base
            texts.append(_from_folder(repository, Path(name), fork, hide))
    return texts, base


def _commit(folder: Path, revision: str) -> str | None:
    with suppress(GitError):
        return commit_of(folder, revision)
    return None


def _is_a_checkout(repository: Path, name: str) -> bool:
    """A branch may be named as one of the project's own folders is."""
    return Path(name).is_dir() and (Path(name, ".git").exists() or not _commit(repository, name))


def _tip(repository: Path, folder: Path) -> str | None:
    """The latest of its commits that the repository has, if any."""
    with suppress(GitError):
        if listed(folder, "ls-files"):
            history = git(folder, "rev-list", "--max-count=1000", "HEAD").decode().split()
            return next((commit for commit in history if _commit(repository, commit)), None)
    return None


def _fork(repository: Path, *commits: str) -> str:
    found = git(repository, "merge-base", "--octopus", *commits, statuses=1).decode().strip()
    return found or commits[0]


def _from_folder(repository: Path, folder: Path, fork: str | None, hide: Sequence[str]) -> str:
    """With what is not committed yet, but without what git ignores or what looks like a secret."""
    with suppress(GitError):
        prefix = git(repository, "rev-parse", "--show-prefix").decode().strip()
        folder = folder / prefix if (folder / ".git").exists() else folder
    base, now = Snapshot(repository, fork, hide), Snapshot(folder, None, hide)
    paths, ignored = base.files.keys() | now.files.keys() | now.hidden, set[str]()
    with suppress(GitError):
        if fork and listed(folder, "ls-files"):
            paths = {*listed(folder, "diff-index", "--relative", "--name-only", fork)}
            paths |= {*listed(folder, "ls-files", "--others", "--exclude-standard")}
            ignored = {path for path in paths if path.endswith("/") or "__pycache__/" in path}
    # A new file such as `.eslintrc` is the attempt's own work, though a snapshot leaves it out.
    ignored |= {path for path in now.hidden if _is_litter(path) and path not in base}
    after = {path: file_at(folder / path) for path in sorted(paths - ignored - base.hidden)}
    changed = {path: file for path, file in after.items() if file != base.read(path)}
    changed = {path: file for path, file in changed.items() if path not in base.hidden}
    return diff_between({path: base.read(path) for path in changed}, changed)


def _is_litter(path: str) -> bool:
    *folders, name = path.split("/")
    is_a_tools = any(secrets.is_private(folder) and folder != ".github" for folder in folders)
    return is_a_tools or name.endswith(".log") or bool(secrets.is_private_though_committed(name))


def apply_diff(repository: Path, diff: str) -> list[str]:
    """To the working tree alone, wholly or not at all. Gives the paths that it changed."""
    paths = sorted({name for edit in edits_in(diff) for name in (edit.old, edit.new) if name})
    if not paths:
        raise InputError("--apply: the pick changes nothing")
    try:
        prefix = git(repository, "rev-parse", "--show-prefix").decode().strip()
        status = "--porcelain", "--ignored", "--untracked-files=all", "--no-renames", "--", *paths
        if dirty := [line[3:] for line in listed(repository, "status", *status)]:
            raise InputError(
                f"--apply: nothing was written, since there is uncommitted work in "
                f"{', '.join(dirty[:5])}; commit or stash it first"
            )
        place = [f"--directory={prefix}"] * bool(prefix)
        git(repository, "apply", "--whitespace=nowarn", *place, given=as_bytes(diff))
    except GitError as error:
        raise InputError(f"--apply: nothing was written: {error}") from None
    return paths
