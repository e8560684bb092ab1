"""The command line. A command's module is imported only when it is used, and heavy libraries later still."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from spamd import SpamdError, __version__
from spamd.cli.context import config_option

_MODULES = {
    "serve": "serve",
    "status": "status",
    "doctor": "doctor",
    "setup": "setup",
    "train": "train",
    "mark": "feedback",
    "forget": "feedback",
    "feedback": "feedback",
    "retrain": "retrain",
    "check": "check",
    "explain": "check",
    "allow": "preferences",
    "block": "preferences",
    "unlist": "preferences",
    "thresholds": "preferences",
    "preferences": "preferences",
    "quarantine": "quarantine",
    "history": "history",
    "link": "links",
    "token": "links",
    "backup": "backup",
    "restore": "backup",
    "evaluate": "evaluate",
    "tune": "tune",
    "words": "words",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"spamd.cli.{_MODULES[cmd_name]}"), cmd_name)
        for each in (command, *getattr(command, "commands", {}).values()):
            names = {parameter.name for parameter in each.params}
            if "config" not in names:
                config_option(hidden=True)(each)
            if "yes" not in names:  # so that a script need not know which commands ask
                click.option("--yes", is_flag=True, hidden=True, expose_value=False)(each)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SpamdError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly on it
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="spamd %(version)s")
@config_option(hidden=False)
def main() -> None:
    """A spam filter that runs beside a mail server and learns the moment someone marks a message."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads slow the start, and we fork instead
    gc.set_threshold(50_000)  # imports and batches make many objects and few cycles
    atexit.register(gc.freeze)  # nothing needs collecting on the way out
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # it may be closed
    logging.basicConfig(format="%(message)s")
