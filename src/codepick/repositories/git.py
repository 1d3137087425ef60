"""Git's plumbing, which leaves a repository as it is, and git's own form of a diff."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, SetupError
from ..sandbox import anonymous_file

PLAIN, EXECUTABLE, LINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000
DIFF_FORM = "--binary", "--no-ext-diff", "--no-textconv", "--no-color", "--find-renames"
_SETTINGS = "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"
_WITHOUT_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class File(NamedTuple):
    data: bytes
    """A link's is its target."""
    mode: int = PLAIN

    @property
    def text(self) -> str:
        return as_text(self.data)


Files = Mapping[str, File | None]
"""By path from the root. None stands for one that is deleted."""


class GitError(InputError):
    pass


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", text).encode(errors="surrogateescape")


def git(
    folder: Path, *arguments: str, given: bytes = b"", alone: bool = False, statuses: int = 0
) -> bytes:
    """`alone` keeps out the user's settings, and any repository above the folder."""
    # A git hook that calls codepick has these set, for another repository perhaps.
    environment = {n: v for n, v in os.environ.items() if not re.match("GIT_(?!CONFIG|EXEC)", n)}
    environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
    if alone:
        environment |= _WITHOUT_CONFIG | {"GIT_CEILING_DIRECTORIES": str(folder.parent)}
    command = ["git", "-C", str(folder), *_SETTINGS, "--literal-pathspecs", *arguments]
    try:
        # A whole tree is slow to come through a pipe.
        with open(anonymous_file(), "r+b") as output:
            done = subprocess.run(
                command, input=given, env=environment, stdout=output, stderr=subprocess.PIPE
            )
            output.seek(0)
            printed = output.read()
    except FileNotFoundError:
        raise SetupError("patches need git: install the package `git`") from None
    if not 0 <= done.returncode <= statuses:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(re.sub("^(fatal|error): ", "", said) or f"git {arguments[0]} failed")
    return printed


def listed(folder: Path, *arguments: str) -> list[str]:
    command, *rest = arguments
    return list(map(os.fsdecode, git(folder, command, "-z", *rest).split(b"\0")[:-1]))


def commit_of(folder: Path, revision: str) -> str | None:
    arguments = "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
    return git(folder, "rev-parse", *arguments, statuses=1).decode().strip() or None


def blobs(folder: Path, names: Sequence[str]) -> Iterator[bytes]:
    packed = (
        git(folder, "cat-file", "--batch", "--buffer", given="\n".join(names).encode())
        if names
        else b""
    )
    at = 0
    for name in names:
        start = packed.index(b"\n", at) + 1
        if not (size := packed[at:start].split()[-1]).isdigit():
            raise GitError(f"{folder} lacks the object {name}; is it a partial clone?")
        at = start + int(size) + 1
        yield packed[start : at - 1]


def file_at(path: Path) -> File | None:
    if path.is_symlink():
        return File(os.fsencode(os.readlink(path)), LINK)
    if not path.is_file():
        return None
    return File(path.read_bytes(), EXECUTABLE if path.stat().st_mode & 0o100 else PLAIN)


def create(path: str, file: File) -> None:
    """It must not exist yet, so no link there is followed."""
    if file.mode == LINK:
        os.symlink(file.data, path)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, file.mode & 0o777), "wb") as made:
        made.write(file.data)


def diff_between(before: Files, after: Files) -> str:
    with tempfile.TemporaryDirectory(prefix="codepick-") as name:
        for side, files in (("a", before), ("b", after)):
            os.mkdir(f"{name}/{side}")
            for path, file in files.items():
                if file:
                    Path(name, side, path).parent.mkdir(parents=True, exist_ok=True)
                    create(f"{name}/{side}/{path}", file)
        arguments = "--no-index", "--no-prefix", *DIFF_FORM, "a", "b"
        text = as_text(git(Path(name), "diff", *arguments, alone=True, statuses=1))
    # Git takes the two folders' names for parts of the paths.
    text = re.sub(r'(?m)^diff --git ("?)[ab]/(.+) \1[ab]/\2$', r"diff --git \1a/\2 \1b/\2", text)
    return re.sub(r'(?m)^(rename (?:from|to) "?)[ab]/', r"\1", text)


def with_binary_patch(before: File | None, patch: str) -> bytes:
    """Git wants the names of both versions, and checks the new one's, so the patch gives them."""
    with tempfile.TemporaryDirectory(prefix="codepick-") as name:
        if before:
            Path(name, "file").write_bytes(before.data)
        header = "diff --git a/file b/file\n" + "new file mode 100644\n" * (before is None)
        git(Path(name), "apply", given=as_bytes(header + patch), alone=True)
        return Path(name, "file").read_bytes()
