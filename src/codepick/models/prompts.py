"""Renders the prompt templates, the user's own before the built-in ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from ..errors import InputError, OptionError
from ..formats.text import read_text
from ..kinds.prompt_fields import PromptFields
from ..problem import KindName
from ..settings import Settings
from ..strings import unix_lines
from .protocol import Passage

BUILT_IN = Path(__file__).with_name("templates")
_SUFFIX = ".jinja"
# A noncharacter, which no task contains.
_SCORED = "\ufdd0scored\ufdd0"


class Prompts:
    def __init__(self, settings: Settings) -> None:
        own = settings.templates
        built_in = _templates_in(BUILT_IN)
        self._paths = built_in | (_own_templates(own, list(built_in)) if own else {})
        self._environment = SandboxedEnvironment(
            loader=jinja2.FunctionLoader(self._source),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def _source(self, name: str) -> str | None:
        return unix_lines(read_text(self._paths[name])) if name in self._paths else None

    def _choose(self, name: str, task: PromptFields) -> str:
        return next(n for n in (f"{task.kind}/{name}{_SUFFIX}", name + _SUFFIX) if n in self._paths)

    def render(
        self, name: str, task: PromptFields, demos: Sequence[PromptFields] = (), **more: object
    ) -> str:
        chosen = self._choose(name, task)
        try:
            template = self._environment.get_template(chosen)
            return encodable(template.render(task=task, demos=demos, scored=_SCORED, **more))
        except InputError as error:
            raise OptionError(str(error)) from None
        # A template's expressions can raise anything.
        except Exception as error:
            line = f":{error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise OptionError(f"{self._paths[chosen]}{line}: {error}") from None

    def passage(self, name: str, task: PromptFields, demos: Sequence[PromptFields]) -> Passage:
        """What follows `{{ scored }}` is scored."""
        context, mark, text = self.render(name, task, demos).partition(_SCORED)
        if not mark or not context:
            raise OptionError(
                f"{self._paths[self._choose(name, task)]}: "
                "put {{ scored }} between the context and the text to score"
            )
        return Passage(context, text)


def encodable(text: str) -> str:
    """JSON allows half a surrogate pair, and no tokenizer or server takes one."""
    return text.encode(errors="replace").decode()


def _templates_in(folder: Path) -> dict[str, Path]:
    paths = [*folder.glob(f"*{_SUFFIX}"), *folder.glob(f"*/*{_SUFFIX}")]
    return {path.relative_to(folder).as_posix(): path for path in sorted(paths)}


def _own_templates(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    """A misspelt name is refused, since it would silently change nothing."""
    found = _templates_in(folder)
    known = {*names, *(f"{kind}/{name}" for kind in get_args(KindName) for name in names)}
    strangers = [name for name in found if name not in known and not name.startswith("_")]
    if strangers or not found:
        what = f"{strangers[0]} replaces no template" if strangers else "it holds no template"
        raise OptionError(
            f"{folder}: {what}. The names are {', '.join(n for n in names if n[0] != '_')}"
        )
    return found
