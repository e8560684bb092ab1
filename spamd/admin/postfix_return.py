"""The listeners by which spamd hands mail to Postfix.

What Postfix did before spamd saw a message must not be done twice, and the rest must be done now. That
depends on the kind of mail, and Postfix can tell kinds apart only by the port.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from spamd.admin.postfix import split_list
from spamd.admin.postfix_layout import Layout, is_loopback, option
from spamd.admin.postfix_rules import CONTENT_CHECKS, recipient_checks
from spamd.admin.setup import Part, fill
from spamd.config import Settings

# By the setting that leads there: the usual port, the cleanup service, and what it is for.
_LISTENERS = {
    "relay": (10026, "spamd-cleanup", "released mail and digests. What is refused here stays held"),
    "smtp.relay": (10029, "spamd-filtered", "filtered mail, which nothing may refuse any more"),
    "milter.relay": (10030, "spamd-copies", "the milter's copies for single recipients"),
}
_BCC = ("always_bcc", "sender_bcc_maps", "recipient_bcc_maps")
_RECIPIENT_MAPS = {
    "mydestination": "local_recipient_maps",
    "virtual_mailbox_domains": "virtual_mailbox_maps",
    "relay_domains": "relay_recipient_maps",
}
_ROUTING = "spamd-routing.regexp"


def addresses(config: Settings, layout: Layout) -> dict[str, str]:
    """Each relay's, unless another filter has that port. ClamSMTP and Amavis often have the usual one."""
    found, taken = {}, layout.ports_of_others
    for key, (usual, *_) in _LISTENERS.items():
        hop = config.relays.get(key)
        is_local = hop and hop.scheme == "smtp" and is_loopback(hop.address.host)
        if hop and is_local and hop.address.port not in (25, 465, 587, *taken):  # it would replace those
            found[key] = str(hop.address)
        else:
            found[key] = f"127.0.0.1:{next(port for port in count(usual, 100) if port not in taken)}"
        taken.add(int(found[key].rpartition(":")[2]))
    return found


class Returns:
    """Those of a mode other than lmtp. `onward` is the site's own content filter, `quota` a restriction."""

    def __init__(self, mode: str, layout: Layout, onward: str, quota: str) -> None:
        self._mode, self._layout, self._onward, self._quota = mode, layout, onward, quota
        self._front = layout.settings | layout.receiving[0].options
        cleanup = layout.named(f"{self._front.get('cleanup_service_name')} unix")
        self._cleanup = layout.settings | (cleanup.options if cleanup else {})
        self._skipped = self._front.get("receive_override_options", "")
        self._maps_later = bool(onward) and "no_address_mappings" in self._skipped  # after their filter
        checks = any(map(self._cleanup.get, CONTENT_CHECKS))
        self._has_checks = checks and "no_header_body_checks" not in self._skipped

    @property
    def copies_differ(self) -> bool:
        """Whether `relay` would do the wrong thing with the milter's copies."""
        return bool(self._quota) or (self._has_checks and self._mode != "milter")

    def conflict(self) -> str:
        return self._mapping_conflict() or self._bcc_conflict()

    def _mapping_conflict(self) -> str:
        """The option is often left behind by a content filter, whose way back did the mapping."""
        is_filtered = self._onward or any(one.filter for one in self._layout.receiving[0].actions)
        if is_filtered or self._mode == "proxy" or "no_address_mappings" not in self._skipped:
            return ""
        return "mail to aliases would bounce; take no_address_mappings from receive_override_options"

    def _bcc_conflict(self) -> str:
        """Postfix adds BCC recipients to every copy, unless it has added them before spamd divides it."""
        if not (bcc := next(filter(self._cleanup.get, _BCC), "")):
            return ""
        fault = f"{bcc} would get some mail twice, and held mail late or never"
        if self._mode == "proxy":
            return f"behind a proxy, {fault}; choose another --mode"
        if self._maps_later:
            return f"{fault}; move no_address_mappings behind your content filter, or choose --mode lmtp"
        return ""

    def service(self, key: str, address: str) -> str:
        _, cleanup, purpose = _LISTENERS[key]
        options = {
            "receive_override_options": ",".join(self._overrides(key)),
            # Asked for each recipient too. In a list of its own, its OK ends no other check.
            # Not for the milter's copies: one that is refused arrives anyway, without its verdict.
            "smtpd_sender_restrictions": _escaped(self._quota) if key == "relay" else "",
            "smtpd_recipient_restrictions": "" if key == "smtp.relay" else self._recipient_checks(),
        }
        if self._onward != self._layout.settings.get("content_filter", ""):
            options["content_filter"] = self._onward
        return fill(
            "postfix/return.master.cf",
            purpose=purpose,
            address=address,
            cleanup=cleanup,
            options="".join(option(*one) for one in options.items()),
            cleanup_options="".join(option(*one) for one in self._cleanup_options(key).items()).rstrip("\n"),
        )

    def tables(self) -> Iterator[Part]:
        if self._has_checks:
            yield Part(_ROUTING, str(self._routing_file), fill("postfix/routing.regexp"))

    def _overrides(self, key: str) -> Iterator[str]:
        is_filtered = key == "smtp.relay"
        if is_filtered:
            yield "no_unknown_recipient_checks"
        if (self._mode != "proxy" or key == "milter.relay") and not self._routes_again(key):
            yield "no_header_body_checks"
        if self._maps_later or (is_filtered and self._mode == "content-filter"):
            yield "no_address_mappings"

    def _cleanup_options(self, key: str) -> dict[str, str]:
        options: dict[str, str] = {}
        if key == "milter.relay" or self._mode != "proxy":  # the original has those recipients
            options |= dict.fromkeys(_BCC, "")
        for name in CONTENT_CHECKS if self._routes_again(key) else ():
            tables = split_list(self._cleanup[name])
            options[name] = ", ".join(f"pipemap:{{{one}, regexp:{self._routing_file}}}" for one in tables)
        return {name: _escaped(value) for name, value in options.items()}

    def _routes_again(self, key: str) -> bool:
        """The milter sees what the checks edited, but not that they put the message on hold."""
        return self._has_checks and (key == "milter.relay" or self._mode == "milter")

    def _recipient_checks(self) -> str:
        """Postfix asks its recipient maps by itself. Where it has none, the site's restrictions must do."""
        front = self._front
        is_unlisted = any(front.get(domains) and not front[maps] for domains, maps in _RECIPIENT_MAPS.items())
        if not is_unlisted and front.get("smtpd_reject_unlisted_recipient") != "no":
            return ""
        return _escaped(", ".join(recipient_checks(front["smtpd_recipient_restrictions"])))

    @property
    def _routing_file(self) -> Path:
        return Path(self._layout.settings["config_directory"], _ROUTING)


def _escaped(value: str) -> str:
    """Postfix has expanded it once already."""
    return value.replace("$", "$$")
