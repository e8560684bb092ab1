"""Dovecot's configuration, as `doveconf -n` prints it in 2.3 and 2.4."""

import re
import subprocess
import textwrap
from contextlib import suppress
from typing import NamedTuple

_VARIABLES = {"%%": "%", "$username": "%n", "$user": "%u", "$domain": "%d"}  # 2.3's and 2.4's


class Inbox(NamedTuple):
    """The namespace that holds the inbox."""

    name: str
    prefix: str
    junk: list[str]  # its folders that have the flag, without the prefix


def local_configuration() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(["doveconf", "-n"], capture_output=True, check=True, timeout=10)
        return done.stdout.decode(errors="replace")
    return None


def namespaces_in(doveconf: str) -> list[str]:
    """The shared and public namespaces in what `doveconf -n` prints, as a move describes them."""
    # Without access lists, anybody can make a public folder and name it after somebody else.
    has_acl = has_plugin(doveconf, "acl")
    found = []
    for _, block in _sections("namespace", doveconf):
        values = _settings(block)
        prefix = values.get("prefix", "")
        for spelt, variable in _VARIABLES.items():
            prefix = prefix.replace(spelt, variable)
        if values.get("type") == "shared" and re.search("%[un]", prefix):
            found.append(f"shared {prefix}")
        elif values.get("type") in ("shared", "public") and prefix and "%" not in prefix:
            found.append(f"{'public' if has_acl else 'open'} {prefix}")
    return found


def has_plugin(doveconf: str, name: str) -> bool:
    return bool(re.search(rf"(?m)^\s*(mail_plugins = .*\b{name}\b|{name} = yes)", doveconf))


def version_in(doveconf: str) -> str:
    return "2.4" if re.search(r"(?m)^dovecot_config_version =", doveconf) else "2.3"


def inbox_in(doveconf: str) -> Inbox:
    for name, block in _sections("namespace", doveconf):
        if (values := _settings(block)).get("inbox") == "yes":
            uses = {box: _settings(text).get("special_use", "") for box, text in _sections("mailbox", block)}
            return Inbox(name, values.get("prefix", ""), [box for box in uses if "Junk" in uses[box]])
    return Inbox("inbox", "", [])


def plugin_settings_in(doveconf: str) -> dict[str, str]:
    """2.3 has them in a section, and 2.4 at the top."""
    return _settings("".join([doveconf, *(block for _, block in _sections("plugin", doveconf))]))


def _sections(kind: str, text: str) -> list[tuple[str, str]]:
    found = re.findall(rf'(?ms)^{kind} "?([^\n]*?)"? ?\{{\n(.*?)^\}}', text)
    return [(name, textwrap.dedent(block)) for name, block in found]


def _settings(text: str) -> dict[str, str]:
    return dict(re.findall(r'(?m)^(?:namespace_|mailbox_)?(\w+) = "?(.*?)"?$', text))
