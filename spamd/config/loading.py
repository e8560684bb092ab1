"""Reading the settings, and naming what is wrong with them."""

import difflib
import logging
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)

from spamd import SpamdError
from spamd.config.rules import BadPattern, Rule
from spamd.config.settings import Settings
from spamd.config.users import POSTFIX_FILE
from spamd.files import read_text

SYSTEM_CONFIG = Path("/etc/spamd/spamd.toml")


def known_keys() -> list[str]:
    keys = []
    for name, field in Settings.model_fields.items():
        section = getattr(field.annotation, "model_fields", None)
        keys += [f"{name}.{key}" for key in section] if section else [name]
    return keys


def load_settings(path: Path | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    if path is None and environment.get("SPAMD_CONFIG"):
        path = Path(environment["SPAMD_CONFIG"])
    if path is None and SYSTEM_CONFIG.exists():
        path = SYSTEM_CONFIG
    try:
        values = _lower_keys(tomllib.loads(read_text(path))) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise SpamdError(f"{path} is not valid TOML: {error}") from None
    _overlay(values, environment)
    if isinstance(users := values.setdefault("users", {}), dict):
        users.setdefault("postfix_file", (path or SYSTEM_CONFIG).absolute().with_name(POSTFIX_FILE))
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(problem, values)}" for problem in error.errors())
        raise SpamdError(f"the configuration is not valid:\n{problems}") from None


def _lower_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.lower(): _lower_keys(item) for key, item in value.items()}
    return [*map(_lower_keys, value)] if isinstance(value, list) else value


def _overlay(values: dict[str, Any], environment: Mapping[str, str]) -> None:
    for variable, text in environment.items():
        if not variable.startswith("SPAMD_") or variable == "SPAMD_CONFIG":
            continue
        name = variable.removeprefix("SPAMD_").lower()
        section, _, key = name.partition("__")
        if key:
            if isinstance(table := values.setdefault(section, {}), dict):
                table[key] = text
        elif name in Settings.model_fields or difflib.get_close_matches(name, known_keys(), cutoff=0.8):
            values[name] = text
        else:
            # Not even a misspelling: container platforms add variables such as SPAMD_SERVICE_HOST.
            logging.getLogger("spamd").warning("%s is not a setting, and is ignored", variable)


def _describe(problem: Mapping[str, Any], values: dict[str, Any]) -> str:
    path, rule, keys = problem["loc"], "", known_keys()
    if path[:1] == ("rules",) and len(path) > 1:
        name = values["rules"][path[1]].get("name")
        rule, path = f"rule {path[1] + 1}{f' ({name!r})' if name else ''}: ", path[2:]
        keys = [field.alias or key for key, field in Rule.model_fields.items()]
    key = ".".join(map(str, path))
    if problem["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(key, keys, cutoff=0.4) or (
            keys if rule else Settings.model_fields
        )
        return f"{rule}{key}: unknown key; expected one such as {', '.join(nearest)}"
    message = str(problem["msg"]).removeprefix("Value error, ")
    if isinstance(problem["input"], dict) or isinstance(problem.get("ctx", {}).get("error"), BadPattern):
        return f"{rule}{key}: {message}" if key else f"{rule}{message}"
    return f"{rule}{key}: {message}, not {problem['input']!r}"
