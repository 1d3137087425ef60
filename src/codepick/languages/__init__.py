"""How each language's programs are found, built and started."""

import functools
import pkgutil
from pathlib import Path

from .base import Language

# Imported on demand, since some need parsers that are slow to load.
LANGUAGES = {
    "python": "codepick.languages.python.language:Python",
    "sql": "codepick.languages.sql:Sql",
    "bash": "codepick.languages.shell:Bash",
    "diff": "codepick.languages.diff:Diff",
}


@functools.cache
def language_named(name: str) -> Language:
    language: Language = pkgutil.resolve_name(LANGUAGES[name])()
    return language


def language_of(path: Path) -> Language | None:
    languages = map(language_named, LANGUAGES)
    return next((found for found in languages if path.suffix.lower() in found.suffixes), None)
