"""Opens a text file however it was saved: compressed or not, in any common encoding."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, AnyStr

from ..errors import CodepickWarning, InputError

STANDARD_INPUT = "-"
LONGEST_LINE = 1 << 30
FilePath = str | os.PathLike[str]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FOREIGN_RUN = re.compile(r"[^\x00-\x7f]{5}")
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"PAR1": "a Parquet file",
    b"SQLite format 3": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\xd0\xcf\x11\xe0": "an old Office document",
}


def display_name(path: FilePath) -> str:
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def read_text(path: FilePath) -> str:
    return "".join(lines(path))


def lines(path: FilePath) -> Iterator[str]:
    """The lines with their own endings, read as they are asked for."""
    name = display_name(path)
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer
            if os.fspath(path) != STANDARD_INPUT:
                stream = stack.enter_context(open(os.path.expanduser(path), "rb"))
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            yield from _decoded(stream, stream.peek(64)[:64], name)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the compressed file is cut short or damaged ({error})") from None
    except UnicodeError as error:
        raise InputError(f"{name}: its text is damaged ({error}); save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


def _decoded(stream: IO[bytes], head: bytes, name: str) -> Iterator[str]:
    for signature, what in _NOT_TEXT.items():
        if head.startswith(signature):
            raise InputError(f"{name}: this is {what}, not text")
    if wide := _wide_encoding(head):
        text = io.TextIOWrapper(stream, wide, newline="")
        try:
            yield from (line.removeprefix("\ufeff") for line in _bounded(text, name))
        finally:
            text.detach()
        return
    warned = False
    for chunk in _bounded(stream, name):
        for line in chunk.splitlines(keepends=True) if b"\r" in chunk else [chunk]:
            try:
                # Files that were joined with `cat` have a mark at the start of each part.
                yield line.decode().removeprefix("\ufeff")
            except UnicodeDecodeError:
                yield _legacy(line, name)
                if not warned:
                    warned = True
                    message = f"{name} is not UTF-8, and was read as Windows-1252"
                    warnings.warn(message, CodepickWarning, stacklevel=2)


def _bounded(stream: IO[AnyStr], name: str) -> Iterator[AnyStr]:
    """A small compressed file can hold a line that would fill the memory."""
    while line := stream.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            raise InputError(f"{name}: a line is over {LONGEST_LINE:,} characters long")
        yield line


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    for zeros, others, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if head[zeros::2].count(0) > len(head) // 4 and not head[others::2].count(0):
            return encoding
    return None


def _legacy(line: bytes, name: str) -> str:
    """Western text has a few accents among plain letters. Other scripts have long runs of them."""
    text = line.decode("cp1252", errors="replace")
    if "\ufffd" in text or "\0" in text or _FOREIGN_RUN.search(text):
        raise InputError(f"{name}: this is neither UTF-8 nor Windows-1252; save it as UTF-8")
    return text
