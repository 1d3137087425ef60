"""A private folder for commands to run in. It is reused, and only what differs is written anew."""

import os
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress

from ..errors import LostRunError
from ..hashing import digest_of
from ..sandbox.private_folder import PrivateFolder
from .git import File, Files, create
from .snapshot import Snapshot, folders_of

TREE = "tree"
"""The repository's place in the folder. What lies beside it is codepick's."""
# Python trusts bytecode whose source has the same size and time, so one copy's serves all others.
_BASE_TIME = 1_600_000_000


class Copy(PrivateFolder):
    def __init__(self) -> None:
        super().__init__()
        self._held: dict[str, tuple[str, int]] = {}
        """Each file's version, and its `ctime`, which no command can set back."""

    def become(self, base: Snapshot, changes: Files, others: Mapping[str, File]) -> None:
        """The base with those changes. `others` go by their paths from the folder."""
        own = {f"{TREE}/{path}": file for path, file in changes.items()} | dict(others)
        wanted = {f"{TREE}/{path}": entry.version for path, entry in base.files.items()}
        for path, file in own.items():
            wanted[path] = f"{file.mode} {digest_of(file.data)}" if file else ""
        wanted = {path: version for path, version in wanted.items() if version}
        folders = folders_of(wanted) | {TREE}
        try:
            kept = self._tidy(wanted, folders)
            for folder in sorted(folders - kept):
                os.mkdir(f"{self.folder}/{folder}")
            # A file or link that stands where another's folder must be gives way.
            missing = wanted.keys() - kept - folders
            from_base = sorted(path.partition("/")[2] for path in missing - own.keys())
            for path, file in zip(from_base, base.contents(from_base), strict=True):
                self._write(f"{TREE}/{path}", file, wanted, _BASE_TIME)
            for path in missing & own.keys():
                self._write(path, own[path], wanted, None)
        except OSError as error:
            raise LostRunError(f"a copy of the repository cannot be made: {error}") from None

    def _write(
        self, path: str, file: File | None, versions: Mapping[str, str], time: int | None
    ) -> None:
        if file:
            create(place := f"{self.folder}/{path}", file)
            if time:
                os.utime(place, (time, time), follow_symlinks=False)
            self._held[path] = versions[path], os.lstat(place).st_ctime_ns

    def _tidy(self, wanted: Mapping[str, str], folders: Container[str]) -> set[str]:
        """Removes all that is not as wanted, and gives the paths of the rest."""
        kept, pending = set[str](), [""]
        for above in pending:
            os.chmod(f"{self.folder}/{above}", 0o755 if above else 0o700)
            for entry in list(os.scandir(f"{self.folder}/{above}")):
                path = above + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    state = wanted.get(path), entry.stat(follow_symlinks=False).st_ctime_ns
                    if self._held.get(path) == state and path not in folders:
                        kept.add(path)
                    else:
                        os.unlink(entry.path)
                        self._held.pop(path, None)
                elif path in folders:
                    kept.add(path)
                    pending.append(f"{path}/")
                else:
                    self.clear(path)
                    os.rmdir(entry.path)
        self._held = {path: state for path, state in self._held.items() if path in kept}
        return kept

    def written(self) -> Iterator[str]:
        """The files that the last command made or changed. None is a link, or lies behind one."""
        pending = [""]
        for above in pending:
            with suppress(OSError):
                for entry in list(os.scandir(f"{self.folder}/{above}")):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(f"{above}{entry.name}/")
                    elif entry.is_file(follow_symlinks=False):
                        _, changed = self._held.get(above + entry.name, ("", 0))
                        if changed != entry.stat().st_ctime_ns:
                            yield above + entry.name
