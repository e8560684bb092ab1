"""Accounts whose mail is still stored, though their person has left. Training a site passes them over."""

from collections.abc import Container, Sequence

from spamd.cache.hashes import name_hash
from spamd.learning import labels
from spamd.records import Selection
from spamd.site import Site
from spamd.store import secrets


def note_erasure(site: Site, mailbox: str) -> None:
    secrets.get(site.database, _mark(mailbox))


def has_left(site: Site, logins: Sequence[str]) -> list[str]:
    """For each of a server's accounts, what shows that; empty if nothing does."""
    names = site.mailboxes
    # A bare login's alias may only be its own address. Another's mailbox has an account, or is listed.
    accounts = {names.plain(login) for login in logins}
    listed = accounts.union(names.known())
    return [_sign(site, login, listed if "@" in login else accounts) for login in logins]


def _sign(site: Site, login: str, mailboxes: Container[str]) -> str:
    mailbox = site.mailboxes.name(login)
    if site.mailboxes.is_alias(login) and mailbox in mailboxes:
        return f"its mail now goes to {mailbox}, who must not get what it holds"
    # A new holder of the address has labels before long.
    if secrets.find(site.database, [_mark(mailbox)]) and not labels.count(site, Selection(mailbox)):
        return "it was erased. To learn it again, train it alone with --user"
    return ""


def _mark(mailbox: str) -> str:
    """The name of a secret, which must not spell the address."""
    return f"erased {name_hash(mailbox):x}"
