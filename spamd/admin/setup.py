"""The recipes in config/, filled in for this installation: what all share, and Exim's."""

import re
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.config import Address, Settings
from spamd.files import read_text, shipped
from spamd.protocols.probe import reachable


class Part(NamedTuple):
    name: str  # of its file, with --into
    place: str  # where it belongs
    text: str


class Recipe(NamedTuple):
    parts: list[Part]
    command: str  # that puts it to work


def fill(template: str, **values: object) -> str:
    text = read_text(shipped("config") / template)
    return re.sub(r"@([A-Z_]+)@", lambda name: str(values[name[1].lower()]), text)


def own_settings(text: str) -> Part:
    place = "set in spamd's configuration, plain names above every [section], then restart spamd"
    return Part("spamd.toml", place, text)


def listener(key: str, address: Address | None, *, tcp_only: bool = False) -> Address:
    if address is None or (tcp_only and address.path):
        raise SpamdError(f"this recipe needs {key} to be host:port{'' if tcp_only else ' or unix:PATH'}")
    return reachable(address)


def exim_recipe(config: Settings, variant: str) -> Recipe:
    address = listener("spamc.listen", config.spamc.listen)
    where = str(Path(address.path).absolute()) if address.path else f"{address.host} {address.port}"
    rspamd, alongside = variant == "rspamd", config.is_alongside
    main = fill("exim/main.conf", spamc_address=where.replace(":", "::"), variant=" variant=rspamd" * rspamd)
    acl = fill(
        "exim/data.acl",
        forged="" if alongside else fill("exim/forged.acl").rstrip(),
        status="" if alongside else fill("exim/status.acl"),
        down="" if config.trial else fill("exim/down.acl", message_bytes=config.limits.message_bytes - 2**16),
    )
    if rspamd:
        acl += "\n" + fill("exim/reject.acl")
    place = "add to Exim's configuration"
    return Recipe([Part("main.conf", place, main), Part("data.acl", place, acl)], "systemctl reload exim4")
