"""Writes the references and the example configuration from the program itself. Run it with `make docs`."""

import json
from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from spamd.cli import main
from spamd.config import Settings

ROOT = Path(__file__).parent.parent
MADE = "Made from the program by `make docs`."

CONFIGURATION = f"""# Configuration

spamd reads the TOML file named by `--config`, else by `SPAMD_CONFIG`, else `/etc/spamd/spamd.toml` if it
exists. [config/spamd.toml](../config/spamd.toml) is a copy to start from. Nothing has to be set.

Any key can also come from the environment, which wins: `thresholds.spam` is `SPAMD_THRESHOLDS__SPAM`, and a
list is written `a,b`. A listener is `host:port`, `unix:PATH` or `off`. An action is `deliver`, `tag`, `hold`
or `reject`. `SIGHUP` makes the daemon read the file, and the alias file, again.
A relative path starts at the working directory.

{MADE}

| Key | Default | Meaning |
|---|---|---|
"""


def commands(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=100)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), child, context)


def keys(model: type[BaseModel] = Settings, section: str = "") -> Iterator[tuple[str, str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if hasattr(field.annotation, "model_fields"):
            yield from keys(field.annotation, name)
        else:
            yield section, name, field


def default(field: FieldInfo) -> str:
    """As TOML; empty where there is none, or it depends on the machine."""
    if field.default_factory or field.default in (None, ""):
        return ""
    return json.dumps(field.default, default=str)


def example() -> Iterator[str]:
    yield f"# Every setting of spamd, with its default. {MADE}"
    last = ""
    for section, name, field in keys():
        if section != last:
            yield f"\n[{(last := section)}]"
        yield "\n" + "\n".join(f"# {line}" for line in wrap(field.description or "", 100))
        yield f"#{name} = {default(field)}".rstrip()


def table_row(section: str, name: str, field: FieldInfo) -> str:
    key, value = f"{section}.{name}".lstrip("."), default(field)
    return f"| `{key}` | {value and f'`{value}`'} | {field.description} |\n"


def documents() -> dict[str, str]:
    return {
        "docs/commands.md": f"# Commands\n\n{MADE}\n\n" + "\n".join(commands(main, "spamd")),
        "docs/configuration.md": CONFIGURATION + "".join(table_row(*key) for key in keys()),
        "config/spamd.toml": "\n".join(example()) + "\n",
    }


if __name__ == "__main__":
    for path, text in documents().items():
        (ROOT / path).write_text(text)
