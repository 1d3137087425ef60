"""Python refuses integers of over 4,300 digits as text, and contests' answers are longer."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MOST_DIGITS = 250_000
"""Reading takes quadratic time, so there is still a limit. It is none for a program's results."""

_lock = threading.RLock()
_limits_before: list[int] = []


@contextmanager
def long_integers() -> Iterator[None]:
    """The limit is the interpreter's, so it is the caller's again when the last user leaves."""
    with _lock:
        _limits_before.append(before := sys.get_int_max_str_digits())
        sys.set_int_max_str_digits(before and max(before, MOST_DIGITS))
    try:
        yield
    finally:
        with _lock:
            sys.set_int_max_str_digits(_limits_before.pop())
