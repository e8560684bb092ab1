"""What it teaches, and for whom, when somebody moves a message between IMAP folders.

Dovecot's hook describes the move in fields that each end in a NUL, and the message follows. A user names
their own folders, so a name stands for another mailbox only inside a namespace that Dovecot guards.
"""

import logging
import re
import time
from typing import NamedTuple

from spamd import SpamdError, StoreError
from spamd.checks.recall import recall_one
from spamd.learning import labels
from spamd.records import Label, Source
from spamd.site import Site
from spamd.sources.roles import Role, role_of_name
from spamd.store import decisions

TELL_USER = "(move)"  # the User of a TELL whose content is such a description; it is nobody's address
LONGEST_DESCRIPTION = 2**14
_FIRST_FIELD = b"spamd move 1"
# What people add to the name of a folder that still holds junk or trash: "Old spam 2026", "Trash can".
_QUALIFIERS = re.compile(
    r"\b(\d+|old|new|my|all|is|as|to|real|sure|definite(ly)?|confirmed|known|missed|probabl[ey]|possible|maybe"
    r"|likely|suspected|recently|report(ed|s)?|learn(ed|t)?|train(ing)?|samples?|archived?|backup|folder|box|can"
    r"|bin|e?mails?|items|messages)\b"
)

log = logging.getLogger("spamd")


class Move(NamedTuple):
    login: str
    source: str  # empty for an upload
    source_use: str  # "junk" or "trash" by the folder's flag (RFC 6154), or empty
    target: str
    target_use: str
    junk: str  # the folder that spam is delivered to
    namespaces: (
        str  # lines such as `shared Others/%u/`, `public Public/`, and without access lists `open Public/`
    )


class Folder(NamedTuple):
    owner: str
    names: list[str]  # its path within the owner's mail; empty for the inbox


def label_of(site: Site, report: bytes, created: float) -> Label | None:
    """None if it teaches nothing or is damaged. Raises only StoreError, after which it can be tried again."""
    try:
        move, raw = _parse(report)
        if lesson := lesson_of(site, move):
            mailbox, spam = lesson
            return Label.of(
                recall_one(site, raw, mailbox, to_learn=True), mailbox, spam, Source.TELL, created
            )
    except StoreError:
        raise
    except SpamdError as error:
        log.warning("dropped a report: %s", error)
    except Exception:
        log.exception("dropped a report that cannot be read")
    return None


def report(site: Site, description: bytes) -> bool:
    """False if that changed nothing."""
    label = label_of(site, description, time.time())
    return bool(label and labels.add(site, [label]).labels)


def _parse(report: bytes) -> tuple[Move, bytes]:
    first, *fields = report[:LONGEST_DESCRIPTION].split(b"\0", len(Move._fields) + 1)[:-1] or [b""]
    if first != _FIRST_FIELD or len(fields) != len(Move._fields):
        raise SpamdError("it is not what `spamd setup dovecot`'s hook writes")
    move = Move._make(field.decode(errors="replace") for field in fields)
    if not move.login.strip():
        raise SpamdError("it names no user")
    return move, report[sum(len(field) + 1 for field in (first, *fields)) :]


def lesson_of(site: Site, move: Move) -> tuple[str, bool] | None:
    """The mailbox, and True for spam."""
    source, target = (_folder(site, move, name) for name in (move.source, move.target))
    junk = _path(move.junk)
    is_from_junk = move.source_use == "junk" or _is_junk(source.names, junk)
    if move.target_use == "junk" or _is_junk(target.names, junk):
        is_known = move.source and is_from_junk and source.owner == target.owner
        return None if is_known else (target.owner, True)
    if move.target_use or _is_below_junk(target.names, junk) or any(map(_is_for_unwanted_mail, target.names)):
        return None
    if not move.source:
        return (target.owner, False) if is_from_junk and not target.names else None
    # A folder below Junk may hold either kind, so only a move to the inbox is a rescue.
    if is_from_junk or (not target.names and _is_below_junk(source.names, junk)):
        return source.owner, False
    return None


def _is_junk(names: list[str], junk: list[str]) -> bool:
    """Not `Recipes/Spam`, nor `Bulk`, where people also keep their newsletters."""
    if len(names) == 1 and role_of_name(names[0]) is Role.JUNK and not names[0].startswith("bulk"):
        return True
    return bool(names) and names[-len(junk) :] == junk


def _is_below_junk(names: list[str], junk: list[str]) -> bool:
    return any(_is_junk(names[:depth], junk) for depth in range(1, len(names)))


def _is_for_unwanted_mail(name: str) -> bool:
    bare = " ".join(_QUALIFIERS.sub(" ", re.sub(r"[-_()\[\]]", " ", name)).split())
    return any(role_of_name(one) in (Role.JUNK, Role.TRASH) for one in (name, bare))


def _path(name: str) -> list[str]:
    names = [one for one in name.lower().split("/" if "/" in name else ".") if one]
    return names[1:] if names[:1] == ["inbox"] else names


def _folder(site: Site, move: Move, name: str) -> Folder:
    user = site.mailboxes.name(move.login)
    for kind, _, prefix in (line.partition(" ") for line in move.namespaces.splitlines()):
        separator = prefix[-1:]
        pattern = re.escape(prefix if kind == "shared" else f"{prefix}%n{separator}")
        for letter in "und":
            pattern = pattern.replace(f"%{letter}", f"(?P<{letter}>[^{re.escape(separator)}]+)")
        if not (found := re.match(pattern, name + separator)):
            continue
        named, inner = found.groupdict(), _path(name[found.end() :])
        address = named.get("u") or _in_domain(named["n"], named.get("d") or move.login.partition("@")[2])
        if kind == "shared":
            return Folder(site.mailboxes.name(address), inner)
        if site.mailboxes.is_alias(top := found[0][:-1]):
            return Folder(site.mailboxes.name(top), inner)
        if _is_for_unwanted_mail(named["n"].lower()):
            return Folder(user, _path(name[len(prefix) :]))
        mailbox = site.mailboxes.name(address)
        if kind == "public" and ("@" in named["n"] or decisions.exist(site.database, mailbox)):
            return Folder(mailbox, inner)
        return Folder(user, inner or [named["n"].lower()])
    return Folder(user, _path(name))


def _in_domain(name: str, domain: str) -> str:
    return f"{name}@{domain}" if domain and "@" not in name else name
