"""Where Postfix delivers mail now, which is where spamd must deliver it in the lmtp mode."""

import re

from spamd import SpamdError
from spamd.admin.postfix_layout import Layout
from spamd.config.values import Address, NextHop

# Each with the parameter that names the domains which go by it.
TRANSPORTS = {"virtual_transport": "virtual_mailbox_domains", "mailbox_transport": "mydestination"}
DOVECOT = NextHop("lmtp", Address(path="/run/dovecot/lmtp"))


def replaced(layout: Layout, relay: NextHop | None) -> list[str]:
    """The transports whose place spamd takes."""
    if not layout.settings:
        return ["virtual_transport"]
    used = [key for key, domains in TRANSPORTS.items() if layout.settings[domains]]
    if by_lmtp := [key for key in used if _speaks_lmtp(layout, layout.settings[key])]:
        return by_lmtp
    if "virtual_transport" in used and relay and relay.scheme == "lmtp":
        return ["virtual_transport"]
    raise SpamdError(
        "Postfix delivers no domain by LMTP; first lead virtual_transport or mailbox_transport to your "
        "mail store's LMTP service, or choose another --mode"
    )


def next_hop(layout: Layout, relay: NextHop | None) -> NextHop:
    """What `relay` must be. Where Postfix does not say, it stays."""
    transports = [layout.settings.get(key, "") for key in replaced(layout, relay)]
    theirs = [one for one in transports if _speaks_lmtp(layout, one) and not one.startswith("spamd-lmtp:")]
    stores = {_store(layout, one.partition(":")[2]) for one in theirs}
    if len(stores) > 1:
        raise SpamdError(
            f"spamd has one relay, but mail goes to {' and '.join(theirs)}; choose another --mode"
        )
    store = next(iter(stores), None)
    # A store may have several sockets, and Postfix's is seldom the one that is open to spamd.
    if relay and relay.scheme == "lmtp" and (not store or store.address.path):
        return relay
    if store or not layout.settings:
        return store or DOVECOT
    raise SpamdError(f"cannot tell the mail store from {transports[0]}; set relay to its LMTP service")


def _speaks_lmtp(layout: Layout, transport: str) -> bool:
    name = transport.partition(":")[0]
    service = layout.named(f"{name} unix")
    return name == "spamd-lmtp" or bool(service and service.command == "lmtp")


def _store(layout: Layout, destination: str) -> NextHop | None:
    """Reads the forms of lmtp(8) that name one place."""
    if destination.startswith("unix:"):
        path = destination.removeprefix("unix:")
        if path.lstrip("/").startswith("private/"):  # a folder that only Postfix can enter
            return DOVECOT
        return NextHop("lmtp", Address(path=str(layout.queue / path)))
    if not (found := re.fullmatch(r"(?:inet:)?(?:\[(?i:ipv6:)?(.+)\]|([\w.-]+))(?::(\d+))?", destination)):
        return None
    port = found[3] or layout.settings["lmtp_tcp_port"]
    return NextHop("lmtp", Address(found[1] or found[2], int(port))) if port.isdecimal() else None
