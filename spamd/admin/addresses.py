"""The site's domains, mailboxes and aliases as Postfix has them, and the file that keeps them for spamd.

Each alias is one step of Postfix's way, and `Mailboxes` follows the steps. Where mail goes somewhere that
cannot be named, the step leads to UNKNOWN, so that the address is nobody's and its mail is not held.
"""

import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.admin.findings import some
from spamd.admin.postfix import UNKNOWN, Postfix, file_of
from spamd.config import snapshot
from spamd.config.users import Lines, Users
from spamd.files import sync
from spamd.mail.text import printable
from spamd.mailboxes import OWN_LITERAL, Mailboxes, targets_in

PEOPLES_IDS = range(1000, 60000)  # of Unix accounts, as in login.defs(5)
HEADING = "# Taken from Postfix. Do not edit: `spamd setup postfix --refresh` writes it again.\n"

_HOSTED = ("virtual_mailbox_domains", "virtual_alias_domains", "relay_domains")
_DIVERTING = ("recipient_bcc_maps", "recipient_canonical_maps", "canonical_maps")


class Taken(NamedTuple):
    lines: Lines
    notes: list[str]  # on what is missing from them
    failures: list[str]  # tables that could not be read


def _saved(users: Users) -> Lines:
    """Nothing if the file is damaged, since it is about to be replaced."""
    with suppress(SpamdError):
        return users.from_postfix
    return {}


def open_postfix(users: Users, folder: Path | None = None) -> Postfix:
    """That of this configuration folder, or else the one that was used last."""
    return Postfix(folder or next(map(Path, _saved(users).get("postfix", ())), None))


def take(users: Users, folder: Path | None = None) -> Taken:
    postfix = open_postfix(users, folder)
    stamps = _stamps(postfix)  # first, so that a change during the reading counts as a later one
    routes = _Routes(postfix, users, _saved(users).get("mailbox", []))
    # Or their forgeries would pass for as long as a table is down.
    domains = routes.domains.union(_saved(users).get("domain", ()) if postfix.failures else ())
    lines = {
        "postfix": [postfix.settings["config_directory"]],
        **stamps,
        "delimiter": [postfix.settings["recipient_delimiter"]],
        "origin": [*filter(_is_public, domains & {routes.origin})],
        "domain": sorted(filter(_is_public, domains)),
        "mailbox": sorted(routes.mailboxes),
        "alias": [f"{name} {', '.join(targets)}" for name, targets in sorted(routes.aliases())],
    }
    notes = [
        f"{table} cannot be listed, and was asked only about known names; give the rest in "
        "users.mailbox_file or users.domains"
        for table in postfix.unlisted
    ]
    if routes.swallowed:
        notes.append(
            f"a catch-all takes the mail of {some(routes.swallowed)}; alias each to itself in Postfix"
        )
    return Taken(lines, notes, [f"cannot read {table}: {why}" for table, why in postfix.failures.items()])


def _stamps(postfix: Postfix) -> Lines:
    folder = Path(postfix.settings["config_directory"])
    files = {table: file_of(table) for name in snapshot.ROUTING for table in postfix.items(name)}
    watched = {folder / file for file in ("main.cf", *files.values()) if file}
    return snapshot.stamps(sorted(watched), [table for table, file in files.items() if not file])


def save(lines: Lines, path: Path) -> None:
    """Whole or not at all, and only if it differs, since the daemon follows each change."""
    text = HEADING + "".join(f"{kind} {one}\n" for kind, values in lines.items() for one in values)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if not (path.exists() and path.read_bytes() == text.encode()):
            draft.write_bytes(text.encode())
            draft.chmod(0o644)  # whatever the umask, as the daemon's user reads it
            sync(draft)
            draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise SpamdError(f"cannot write {path}: {error.strerror}") from None


class _Routes:
    """In the order of virtual(5), and then of local(8)."""

    def __init__(self, postfix: Postfix, users: Users, mailboxes_before: list[str]) -> None:
        self._postfix = postfix
        self.origin = next(iter(postfix.items("myorigin")), "localhost").lower()
        given = Mailboxes(users, {}).known()
        self.mailboxes = set(filter(_is_address, postfix.look_up("virtual_mailbox_maps", ())))
        virtual = postfix.look_up("virtual_alias_maps", ())
        named = {*self.mailboxes, *given, *virtual}
        seen = {name.rpartition("@")[2] for name in named if "@" in name}
        self._local = self._domains("mydestination", seen)
        self.domains = {*self._local, *(one for name in _HOSTED for one in self._domains(name, seen))}

        # A Unix account has an address in each local domain, and must have one name.
        likely = (users.default_domain, self.origin, *self._local)
        self._home = next((one for one in likely if one in self._local and _is_public(one)), "")
        self._local.append(OWN_LITERAL)
        logins = {name.rpartition("@")[0] for name in given if name.rpartition("@")[2] in self._local}
        self._accounts = logins | set(self._unix_accounts(set(mailboxes_before)))
        self.mailboxes |= {f"{name}@{self._home}" for name in self._accounts - logins}
        self._local_aliases = postfix.look_up("alias_maps", self._accounts) if self._home else {}
        bare = {*self._accounts, *self._local_aliases, *virtual} - {*filter(_is_public, self.domains)}
        bare = {name for name in bare if "@" not in name}
        named |= {f"{name}@{domain}" for name in bare for domain in self._local if self._home}
        named |= {f"{name}@{domain}" for name in bare & {*virtual} for domain in (*self._local, self.origin)}

        self._addresses = set(filter(_is_address, named))
        parts = [*bare, *(f"@{domain}" for domain in self.domains)]
        self._virtual = postfix.look_up("virtual_alias_maps", self._addresses, parts)
        self._diverted = {one for name in _DIVERTING for one in postfix.look_up(name, self._addresses, parts)}
        self._diverted.update(self._transported())
        self.swallowed = sorted(filter(self._is_swallowed, {*self.mailboxes, *given}))

    def aliases(self) -> Iterator[tuple[str, list[str]]]:
        for address in self._addresses:
            if (targets := self._step(address)) != [address] or (
                address in self._virtual and address not in self.mailboxes
            ):
                yield address, targets
        # Beside a table that cannot be listed, an unknown address may be anybody's alias.
        if all(self._postfix.listing(one) is not None for one in self._postfix.items("virtual_alias_maps")):
            for name, text in self._virtual.items():
                if name.startswith("@"):
                    yield name, self._targets(text)

    def _step(self, address: str) -> list[str]:
        name, _, domain = address.rpartition("@")
        if self._diverted.intersection((address, f"@{domain}")) or self._is_swallowed(address):
            return [UNKNOWN]
        targets = self._targets(self._virtual_entry(address) or address, name)
        if targets != [address] or domain not in self._local or not self._home:
            return targets
        if name in self._local_aliases:
            return self._targets(self._local_aliases[name])
        home = f"{name}@{self._home}"
        is_plain = name in self._accounts and (domain == self._home or self._step(home) == [home])
        return [home if is_plain else UNKNOWN]

    def _transported(self) -> Iterator[str]:
        """Addresses with a way of their own, as to a list server. Plain LMTP only picks a mail store."""
        postfix = self._postfix
        usual = {postfix.settings.get(f"{kind}_transport") for kind in ("virtual", "mailbox", "local")}
        of_recipients = {*postfix.items("virtual_mailbox_maps"), *postfix.items("local_recipient_maps")}
        for table in postfix.items("transport_maps"):
            for address, way in postfix.look_up_in(table, self._addresses).items():
                is_store = way in usual or (way.startswith("lmtp:") and table not in of_recipients)
                yield from () if is_store else (address,)

    def _virtual_entry(self, address: str) -> str | None:
        name, _, domain = address.rpartition("@")
        takes_bare_names = domain in self._local or domain == self.origin
        return self._virtual.get(address) or (self._virtual.get(name) if takes_bare_names else None)

    def _is_swallowed(self, address: str) -> bool:
        return "@" + address.rpartition("@")[2] in self._virtual and not self._virtual_entry(address)

    def _targets(self, text: str, name: str = "") -> list[str]:
        """A target of `@domain` keeps the name."""
        targets = (printable(one).lower() for one in targets_in(text))
        whole = (
            name * one.startswith("@") + one if "@" in one else f"{one}@{self.origin}" for one in targets
        )
        return list(whole) or [UNKNOWN]

    def _domains(self, parameter: str, seen: set[str]) -> list[str]:
        found, items = [], self._postfix.items(parameter)
        for item in items:
            if ":" not in item:
                found.append(item.lower())
            elif (listed := self._postfix.listing(item)) is None:
                found += self._postfix.ask(item, seen) or ()
            else:  # a table of aliases serves as one of domains too, and `john.doe` is none
                is_mixed = any("@" in key for key in listed)
                found += [key for key in listed if key in seen or not is_mixed]
        return [one for one in found if one[0].isalnum() and "@" not in one and f"!{one}" not in items]

    def _unix_accounts(self, mailboxes_before: set[str]) -> Iterator[str]:
        """Without those that forward. Whoever cannot look into a home folder goes by the last look."""
        if not (self._home and "unix:passwd.byname" in self._postfix.items("local_recipient_maps")):
            return
        for account in (one for one in pwd.getpwall() if one.pw_uid in PEOPLES_IDS):
            name = account.pw_name.lower()
            try:
                Path(account.pw_dir, ".forward").lstat()
            except PermissionError:
                yield from [name] * (f"{name}@{self._home}" in mailboxes_before)
            except OSError:
                yield name


def _is_address(key: str) -> bool:
    return "@" in key[1:] and " " not in key and key.isprintable()


def _is_public(domain: str) -> bool:
    return "." in domain and not domain.startswith("localhost.") and not domain.endswith(".localdomain")
