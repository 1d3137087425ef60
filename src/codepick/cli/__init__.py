"""The `codepick` command."""

import os
import pkgutil
import signal
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..errors import CodepickError, CodepickWarning, without_passwords
from ..pipeline.engine import tune_interpreter
from ..strings import long_integers
from ..version import __version__
from . import console
from .outputs import with_outputs_guarded


def _unlabelled(parameters: list[Any]) -> list[Any]:
    """Typer would show `<bool>` beside each switch, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _unlabelled(super().get_params(ctx))


class _Commands(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _unlabelled(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # The parser repeats an argument that it cannot place, such as an unquoted `password=x`.
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = without_passwords(message)
            raise


_COMMANDS = {
    "rank": "rank_commands:rank",
    "check": "rank_commands:check",
    "eval": "eval_command:compare",
    "solve": "sampling_commands:solve",
    "attempts": "agent_commands:attempts",
    "generate": "sampling_commands:generate",
    "convert": "convert_command:convert",
    "train": "train_command:train",
    "calibrate": "calibrate_command:calibrate",
    "serve": "serve_command:serve",
    "mcp": "mcp_command:mcp",
    "cache": "cache_command:cache",
    "demo": "rank_commands:demo",
    "doctor": "doctor_command:doctor",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"codepick {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def application(*names: str) -> typer.Typer:
    """With these commands, or with all."""
    app = typer.Typer(
        cls=_Commands,
        callback=_root,
        help="Pick the correct program out of many language-model samples.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names or _COMMANDS:
        command = pkgutil.resolve_name(f"{__name__}.{_COMMANDS[name]}")
        app.command(name, cls=_Command)(with_outputs_guarded(command))
    return app


def main() -> None:
    tune_interpreter()
    # Loading every command and building its flags takes longer than a small job.
    app = application(*_COMMANDS.keys() & sys.argv[1:2])
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    warnings.simplefilter("default", CodepickWarning)
    warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
    try:
        with long_integers():
            app(prog_name="codepick")
    except CodepickError as error:
        console.complain(str(error))
        sys.exit(2)
    except OSError as error:
        console.complain(without_passwords(str(error)))
        # Or Python would try the same write again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)
