"""What Linux tells in /proc. Elsewhere the answers are empty."""

from __future__ import annotations


def proc_field(path: str, index: int) -> str | None:
    try:
        with open(path) as file:
            return file.read().split()[index]
    except (OSError, IndexError):
        return None


def machine_tasks() -> int | None:
    """All processes and threads."""
    tasks = proc_field("/proc/loadavg", 3)
    return int(tasks.split("/")[1]) if tasks else None
