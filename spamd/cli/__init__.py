"""The command line. A command's module is imported only when it is used."""

import ast
import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from spamd import SpamdError, __version__
from spamd.cli.context import config_option
from spamd.system import require_sqlite

_COMMANDS = {  # a module, then its commands
    "serve": "serve", "status": "status", "doctor": "doctor", "setup": "setup", "train": "train",
    "feedback": "mark forget feedback", "retrain": "retrain", "check": "check", "explain": "explain",
    "preferences": "allow block unlist thresholds preferences", "quarantine": "quarantine",
    "senders": "senders", "history": "history", "links": "link token", "backup": "backup restore",
    "erase": "erase", "trial": "trial", "evaluate": "evaluate", "tune": "tune", "words": "words",
}  # fmt: skip
_MODULES = {name: module for module, names in _COMMANDS.items() for name in names.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the source, since importing every command would take seconds."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in _MODULES])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(_load(f"spamd.cli.{_MODULES[cmd_name]}"), cmd_name)
        for each in (command, *getattr(command, "commands", {}).values()):
            names = {parameter.name for parameter in each.params}
            if "config" not in names:
                config_option(hidden=True)(each)
            if "yes" not in names:  # so that a script need not know which commands ask
                click.option("--yes", is_flag=True, hidden=True, expose_value=False)(each)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            require_sqlite()
            return super().invoke(ctx)
        except SpamdError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


def _load(module: str) -> ModuleType:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads slow the start; we fork instead
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every installed package
    gc.set_threshold(0)  # imports make many objects, and nearly all of them stay
    loaded = import_module(module)
    gc.freeze()
    gc.set_threshold(50_000)  # batches make many objects and few cycles
    return loaded


def _summary(name: str) -> str:
    module = ast.parse(Path(__file__).with_name(f"{_MODULES[name]}.py").read_bytes())
    [function] = (one for one in module.body if isinstance(one, ast.FunctionDef) and one.name == name)
    return click.Command(name, help=ast.get_docstring(function)).get_short_help_str(110)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="spamd %(version)s")
@config_option(hidden=False)
def main() -> None:
    """A spam filter that runs beside a mail server and learns the moment someone marks a message."""
    atexit.register(gc.freeze)  # nothing needs collecting on the way out
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # it may be closed
    logging.basicConfig(format="%(message)s")
