"""The recipes in config/, filled in for this installation."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.config import Address, Settings
from spamd.files import read_text, shipped
from spamd.protocols.probe import reachable

RETURN_ADDRESS = "127.0.0.1:10026"
EXIM_FORGED = "X-Spam-Flag : X-Spam-Status : X-Spam-Level : X-Spam-Score : X-Spam-Checker-Version"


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
    return Part("spamd.toml", "set in spamd's configuration, then restart spamd", text)


def listener(key: str, address: Address | None, *, tcp_only: bool = False) -> Address:
    if address is None or (tcp_only and address.path):
        raise SpamdError(f"this recipe needs {key} to be host:port{'' if tcp_only else ' or unix:PATH'}")
    return reachable(address)


def postfix_endpoint(address: Address) -> str:
    return f"unix:{Path(address.path).absolute()}" if address.path else f"inet:{address}"


def postfix_recipe(config: Settings, mode: str, folder: Path | None = None) -> Recipe:
    main, master, relay = "", "", config.relay
    if mode == "milter":
        milter = listener("milter.listen", config.milter.listen)
        main = fill("postfix/milter.main.cf", milter=postfix_endpoint(milter))
    elif mode == "lmtp":
        lmtp = listener("lmtp.listen", config.lmtp.listen)
        main = fill("postfix/lmtp.main.cf", lmtp=postfix_endpoint(lmtp))
    else:
        smtp = listener("smtp.listen", config.smtp.listen, tcp_only=True)
        bracketed = f"[{smtp.host}]:{smtp.port}"
        master = fill(f"postfix/{mode}.master.cf", smtp=smtp, smtp_bracketed=bracketed) + "\n"
        if mode == "content-filter":
            main = fill("postfix/content-filter.main.cf")

    parts = []
    if mode == "lmtp":
        if not (relay and relay.scheme == "lmtp"):
            parts.append(
                own_settings('# Dovecot\'s LMTP service.\nrelay = "lmtp://unix:/run/dovecot/lmtp"\n')
            )
    else:
        if relay and relay.scheme == "smtp" and is_private_port(relay.address):
            back = str(relay.address)
        else:
            back = RETURN_ADDRESS
            parts.append(own_settings(f'relay = "smtp://{back}"\n'))
        master += postfix_return(back, mode)
    submission = ""
    if config.milter.listen:
        endpoint = postfix_endpoint(listener("milter.listen", config.milter.listen))
        submission = fill(f"postfix/{'milter-' * (mode == 'milter')}submission.master.cf", milter=endpoint)
        # With no domains it would all count as incoming, and in front of LMTP it would be judged twice.
        if config.users.all_domains and mode != "lmtp":
            main += fill("postfix/sendmail.main.cf", milter=endpoint)
    for name, text in (("main.cf", main), ("master.cf", master)):
        if text:
            parts.append(Part(name, f"add to {folder or '/etc/postfix'}/{name}", text))
    if submission:
        parts.append(Part("submission.cf", "add below each submission service in master.cf", submission))
    return Recipe(parts, f"postfix -c {shlex.quote(str(folder))} reload" if folder else "postfix reload")


def is_private_port(address: Address) -> bool:
    """Whether a return listener can go there. On a public port it would replace the real one."""
    on_loopback = address.host in ("localhost", "::1") or address.host.startswith("127.")
    return on_loopback and address.port not in (25, 465, 587)


def postfix_return(address: str, mode: str) -> str:
    """What Postfix did before spamd saw the message must not be done twice, and the rest must be done now."""
    overrides = {
        "milter": "no_header_body_checks",
        "proxy": "no_unknown_recipient_checks",
        "content-filter": "no_unknown_recipient_checks,no_header_body_checks,no_address_mappings",
    }
    return fill("postfix/return.master.cf", address=address, overrides=overrides[mode])


def exim_recipe(config: Settings, variant: str) -> Recipe:
    address = listener("spamc.listen", config.spamc.listen)
    where = str(Path(address.path).absolute()) if address.path else f"{address.host} {address.port}"
    rspamd, alongside = variant == "rspamd", config.is_alongside
    main = fill("exim/main.conf", spamc_address=where.replace(":", "::"), variant=" variant=rspamd" * rspamd)
    acl = fill(
        "exim/data.acl",
        forged="X-Spamd-Verdict" if alongside else f"X-Spamd-Verdict : {EXIM_FORGED}",
        status="" if alongside else fill("exim/status.acl"),
    )
    if rspamd:
        acl += "\n" + fill("exim/reject.acl")
    place = "add to Exim's configuration"
    return Recipe([Part("main.conf", place, main), Part("data.acl", place, acl)], "systemctl reload exim4")
