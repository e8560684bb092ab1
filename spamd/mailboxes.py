"""One name for a mailbox, whichever address or login it is reached by, and the person whose it is."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from spamd import SpamdError
from spamd.config.snapshot import Snapshot
from spamd.config.users import Lines, Users
from spamd.files import read_lines, read_text
from spamd.mail.text import printable

# Postfix takes each of its own IP addresses for a local domain. This one stands for all.
OWN_LITERAL = "[127.0.0.1]"

_ONE_USER = re.compile(r'\s*<?(?:"[^"]+"@)?[^\s<>,"]+>?\s*')
_ALIAS = re.compile(r'("[^"]*"[^\s:,]*|[^\s:,]+)(?:\s+=\s|\s*:(?!include:))?(.*)', re.IGNORECASE)
_TARGET = re.compile(r'(?:"[^"]*"|[^\s,])+')
_NO_ADDRESS = re.compile(r'"?[|/:]')  # a command, a file, or :include:


def one_user(user: str) -> str:
    """Refuses several names, and a blank one, as from an unset variable, which would mean the whole site."""
    if not _ONE_USER.fullmatch(user):
        raise SpamdError(f"expected one address or login, not {user[:100]!r}")
    return user


def targets_in(text: str) -> list[str]:
    """Where an alias leads. Empty if any of it is no address, since anybody may be behind that."""
    targets = _TARGET.findall(text)
    return [] if any(map(_NO_ADDRESS.match, targets)) else [one.lstrip("\\") for one in targets]


class Mailboxes:
    def __init__(self, users: Users, postfix: Lines | None = None) -> None:
        """`postfix` stands in for `users.postfix_file`, and is believed however old it is."""
        self._snapshot = Snapshot(users.from_postfix) if postfix is None else None
        postfix = users.from_postfix if postfix is None else postfix
        self._default_domain, self.domains = users.default_domain, users.domains_with(postfix)
        is_set = "delimiter" in users.model_fields_set
        self.delimiter = users.delimiter if is_set else postfix.get("delimiter", [users.delimiter])[0]
        self._written = frozenset(map(self._full, users.mailboxes))
        listed = [
            *postfix.get("mailbox", ()),
            *(_read_mailboxes(users.mailbox_file) if users.mailbox_file else ()),
        ]
        self._listed = self._written.union(map(self._full, listed))
        self._shared = {self._full(one) if "@" in one else one.lower() for one in users.shared}
        self._owners = {self._full(address): owner for address, owner in users.owners}
        self._aliases = self._table(_read_aliases(users.alias_file) if users.alias_file else ())
        self._postfix_aliases = self._table(line.partition(" ")[::2] for line in postfix.get("alias", ()))
        self._aliases |= self._postfix_aliases
        self._targets = {target for targets in self._aliases.values() for target in targets}
        self.name, self.judged_for = lru_cache(1024)(self._name), lru_cache(1024)(self._judged_for)

    def _name(self, address: str) -> str:
        """Empty only for an empty address, which stands for the site."""
        return self._follow(self.plain(address))

    def doubt(self) -> str:
        """Why Postfix may no longer deliver as spamd was told; empty if there is no such sign."""
        return self._snapshot.doubt() if self._snapshot else ""

    def of_recipient(self, address: str) -> str:
        """Who may be shown the mail to an address. Behind a catch-all there may be a new mailbox by now,
        unless spamd would have seen it being made."""
        if self.doubt():
            return self.plain(address)
        mailbox = self.name(address)
        is_watched = self._snapshot is None or self._snapshot.is_watched
        is_sure = is_watched and "@" + mailbox.rpartition("@")[2] in self._postfix_aliases
        return self.judged_for(address) if is_sure else mailbox

    def _judged_for(self, address: str) -> str:
        """Whose reports judge the mail to an address. A catch-all counts only for mail: a login, or a name
        that is mistyped in a command, must not stand for its target."""
        mailbox = self.name(address)
        targets = self._aliases.get("@" + mailbox.rpartition("@")[2], ())
        # With no list of mailboxes, every real one would seem to be unknown.
        if len(targets) != 1 or not self._listed or self._is_known(mailbox) or mailbox in self._targets:
            return mailbox
        return mailbox if targets[0].startswith("@") else self.name(targets[0])

    def owner(self, mailbox: str) -> str:
        """The address of the one person who may be sent this mailbox's links, or "" if there is none."""
        if self.doubt():
            return ""
        if mailbox not in self._owners:
            return mailbox if self._is_personal(mailbox) else ""
        owner = self.name(self._owners[mailbox])
        is_vouched_for = owner in self._listed and self.name(self._owners.get(owner, "")) == owner
        return owner if is_vouched_for or self._is_personal(owner) else ""

    def owned_by(self, address: str) -> list[str]:
        """Where `users.owners` names this address, even if it is no mailbox any more."""
        person = self.plain(address)
        return [one for one, owner in self._owners.items() if person in (self.plain(owner), self.name(owner))]

    def known(self) -> list[str]:
        """The mailboxes that the configuration lists, shared ones too."""
        return sorted(mailbox for mailbox in self._listed if self._follow(mailbox) == mailbox)

    def plain(self, address: str) -> str:
        """With no alias followed. It loses its tag, unless it is known with it, as `mary-ann` may be."""
        if self._is_known(address := self._full(address)):
            return address
        local, at, domain = address.rpartition("@") if "@" in address else (address, "", "")
        for delimiter in self.delimiter:
            local = local.partition(delimiter)[0] or local
        address = local + at + domain
        # Postfix folds case, which turns a long s into an s.
        return address if address.isascii() or not self._is_known(address.casefold()) else address.casefold()

    def addresses_of(self, user: str) -> list[str]:
        """This very address, even if it has become another's alias, and then the aliases that lead to it."""
        local, _, _ = (address := self.plain(user)).rpartition("@")
        others = {*self._aliases, *(f"{local}@{domain}" for domain in self.domains)} - {address}
        return [address, *sorted(one for one in others if one[0] != "@" and self.name(one) == address)]

    def is_alias(self, address: str) -> bool:
        return self.name(address) != self.plain(address)

    def forwards(self, address: str) -> bool:
        """Whether it surely is a mailbox, and its mail may go elsewhere as well."""
        targets = self._step(address := self.plain(address))
        keeps_mail = address in (targets or self._listed)
        return keeps_mail and targets != {address} and not self.doubt()

    def is_missing(self, address: str) -> bool:
        """Whether the mail server's mailboxes in its domain are listed, and nothing there takes its mail."""
        mailbox = self.name(address)
        domain = "@" + mailbox.rpartition("@")[2]
        if self._is_known(mailbox) or mailbox in self._targets or domain in self._aliases or self.doubt():
            return False
        return self.is_local(mailbox) and any(one.endswith(domain) for one in self._listed - self._written)

    def is_local(self, mailbox: str) -> bool:
        _, at, domain = mailbox.rpartition("@")
        return bool(at) and domain in self.domains

    def _is_personal(self, mailbox: str) -> bool:
        is_role = mailbox.rpartition("@")[0] in self._shared and mailbox not in self._written
        if is_role or mailbox in self._shared or mailbox in self._owners:
            return False
        return mailbox in self._listed and self.is_local(mailbox) and self._ends(mailbox) == {mailbox}

    def _is_known(self, address: str) -> bool:
        return any(address in names for names in (self._listed, self._aliases, self._owners, self._shared))

    def _follow(self, address: str) -> str:
        """An alias of several people, or one that has an owner, is a mailbox by itself."""
        passed = set()
        while address not in passed and address not in self._owners:
            passed.add(address)
            targets = self._step(address)
            if len(targets) != 1 and not (len(targets := self._ends(address)) == 1 and all(targets)):
                break
            [address] = targets
        return address

    def _ends(self, address: str) -> set[str]:
        """Where its mail is delivered, until two places are found. "" stands for one that is no address."""
        ends: set[str] = set()
        passed, waiting = {address}, [address]
        while waiting and len(ends) < 2:
            targets = self._step(one := waiting.pop())
            if one in targets or not targets:
                ends.add(one if targets else "")
            waiting += targets - passed
            passed |= targets
        return ends

    def _step(self, address: str) -> set[str]:
        if address in self._aliases and not address.startswith("@"):
            return set(map(self.plain, self._aliases[address]))
        local, _, domain = address.rpartition("@")
        if domain.startswith("[") and f"{local}@{OWN_LITERAL}" in self._aliases:
            return {f"{local}@{OWN_LITERAL}"}
        match self._aliases.get(f"@{domain}"):
            case [other] if other.startswith("@") and not self._is_known(address):
                return {local + other}
        return {address}

    def _table(self, aliases: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
        table: dict[str, list[str]] = {}
        for alias, text in aliases:
            targets, name = list(map(self._full, targets_in(text))), self._full(alias)
            # A name that is given twice may mean either line.
            table[name] = targets if table.get(name, targets) == targets else []
        return table

    def _full(self, address: str) -> str:
        address = printable(address.strip().strip("<>") or address).lower()
        local, at, domain = address.rpartition("@")
        if not at:
            local, domain = address, self._default_domain if address else ""
        local = local.strip('"')
        return f"{local}@{domain.rstrip('.')}" if domain else local or address


def _read_mailboxes(path: Path) -> Iterator[str]:
    for number, line in read_lines(path):
        if not _ONE_USER.fullmatch(name := line.partition(" #")[0]):
            raise SpamdError(f"{path}, line {number}: expected one address or login, not {line[:100]!r}")
        yield name


def _read_aliases(path: Path) -> Iterator[tuple[str, str]]:
    """As in aliases(5) and virtual(5). A line that is indented further goes on with the one before it."""
    entries: list[tuple[int, list[str]]] = []
    margin = 0
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if text := re.sub(r"(^|\s)#.*", "", line).strip():
            indent = len(line) - len(line.lstrip())
            if not entries or indent <= margin:
                entries.append((number, []))
                margin = indent
            entries[-1][1].append(text)
    for number, parts in entries:
        found = _ALIAS.fullmatch(line := " ".join(parts))
        if not (found and _TARGET.search(found[2])):
            raise SpamdError(f"{path}, line {number}: expected an alias and its mailbox, not {line[:100]!r}")
        yield found[1], found[2]
