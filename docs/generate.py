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

COMMANDS = f"""# Commands

Each command is listed with its options, which `spamd COMMAND --help` explains. All take `--config FILE`.
{MADE}

"""

CONFIGURATION = f"""# Configuration

spamd reads the TOML file named by `--config`, else by `SPAMD_CONFIG`, else `/etc/spamd/spamd.toml` if it
exists. [config/spamd.toml](../config/spamd.toml) is a copy to start from. Nothing has to be set.

Any key can also come from the environment, which wins: `thresholds.spam` is `SPAMD_THRESHOLDS__SPAM`, and a
list is written `a,b`. A listener is `host:port`, `unix:PATH` or `off`. An action is `deliver`, `tag`, `hold`
or `reject`. A relative path starts at the working directory.

{MADE}

| Key | Default | Meaning |
|---|---|---|
"""


def commands(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, name)
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), child, context)
    else:
        arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        usage = " ".join([*context.command_path.split()[1:], *arguments])
        shown = [one for one in command.params if isinstance(one, click.Option) and not one.hidden]
        options = "".join(f" `{max(one.opts, key=len)}`" for one in shown)
        yield f"- `{usage}`: {command.get_short_help_str(200)}{options}\n"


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
        "docs/commands.md": COMMANDS + "".join(commands(main, "spamd")),
        "docs/configuration.md": CONFIGURATION + "".join(table_row(*key) for key in keys()),
        "config/spamd.toml": "\n".join(example()) + "\n",
    }


if __name__ == "__main__":
    for path, text in documents().items():
        (ROOT / path).write_text(text)
