"""One name for a mailbox, whichever address or login it is reached by."""

import logging
import re
from functools import lru_cache
from pathlib import Path

from spamd import SpamdError
from spamd.config import Users
from spamd.files import read_lines
from spamd.mail.text import printable


def one_user(user: str) -> str:
    """Refuses several names, and a blank one, as from an unset variable, which would mean the whole site."""
    if not re.fullmatch(r'\s*<?(?:"[^"]+"@)?[^\s<>,"]+>?\s*', user):
        raise SpamdError(f"expected one address or login, not {user[:100]!r}")
    return user


class Mailboxes:
    def __init__(self, users: Users) -> None:
        self._users = users
        self._aliases: dict[str, str] = {}
        self.name = lru_cache(1024)(self._name)
        if users.alias_file:
            self._read_aliases(users.alias_file)

    def _name(self, address: str) -> str:
        """Empty only for an empty address, which stands for the site."""
        mailbox = self._plain(address)
        return self._aliases.get(mailbox, mailbox)

    def is_alias(self, address: str) -> bool:
        return self.name(address) != self._plain(address)

    def is_local(self, mailbox: str) -> bool:
        _, at, domain = mailbox.rpartition("@")
        return bool(at) and domain in self._users.all_domains

    def _plain(self, address: str) -> str:
        address = printable(address.strip().strip("<>") or address).lower()
        local, at, domain = address.rpartition("@")
        if not at:
            local, domain = address, self._users.default_domain if address else ""
        local = local.strip('"')
        for delimiter in self._users.delimiter:
            local = local.partition(delimiter)[0] or local
        return f"{local}@{domain.rstrip('.')}" if domain else local or address

    def _read_aliases(self, path: Path) -> None:
        targets = {}
        for number, line in read_lines(path):
            words = line.partition(" #")[0].replace(":", " ").replace(",", " ").replace(" = ", " ").split()
            if len(words) < 2:
                raise SpamdError(f"{path}, line {number}: expected an alias and its mailbox, not {line!r}")
            if words[0].startswith("@"):
                logging.getLogger("spamd").warning("%s, line %d: a catch-all is not applied", path, number)
            # An alias of several people is nobody's mailbox.
            targets[self._plain(words[0])] = self._plain(words[1] if len(words) == 2 else words[0])
        for alias, target in targets.items():
            passed = {alias}
            while target in targets and target not in passed:
                passed.add(target)
                target = targets[target]
            self._aliases[alias] = target
