"""Who a message says that it is from, read once for all the checks that compare this with something."""

import re
from typing import NamedTuple

from spamd.checks import Origin
from spamd.checks.known import Owner, owner_of
from spamd.mail.domains import is_free_mail, organisation
from spamd.mail.likeness import plain
from spamd.mail.message import MAX_WRITTEN, Message

_WORD = re.compile("[^\\W_\u2e80-\ud7ff]+")  # East Asian scripts have no spaces to tell words by
_ASCII_WORDS = bytes(code if _WORD.match(chr(code)) else ord(" ") for code in range(256)).lower()
_VIA = re.compile(r"[\s(](?:via|through|über|tramite)\s+\w", re.IGNORECASE)
# The list of free mail domains has these too, and some hosts of well-known firms, where nobody has a mailbox.
_SERVICES = ("facebookmail.com", "googlegroups.com")
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]++@([\w-]++(?>(?:\.[\w-]++)+))")


class Author(NamedTuple):
    address: str
    local: str
    domain: str
    organisation: str
    name: str
    written: str  # the start of the header
    words: tuple[str, ...]  # of the name, in plain letters
    is_free_mail: bool
    owner: Owner | None  # if the domain is a well-known one
    says_via: bool  # as lists and services do that write in somebody's name

    @property
    def is_service(self) -> bool:
        """Its domain is a well-known one, and no free mail service."""
        return bool(self.owner) and not self.is_free_mail


def read_author(message: Message, origin: Origin) -> Author | None:
    """None for the site's own mail, and for a text with no From, of which nothing can be said."""
    if origin.is_inside or origin.is_outgoing or not message.written_from:
        return None
    local, _, domain = message.sender.rpartition("@")
    name, owner, registered = message.sender_name, owner_of(domain), organisation(domain)
    is_free = is_free_mail(domain) and not (domain in _SERVICES or (owner and domain != registered))
    return Author(
        message.sender,
        local,
        domain,
        registered,
        name,
        message.fields.get("from", "")[:MAX_WRITTEN],
        tuple(words_of(name)),
        is_free,
        owner,
        not is_free and bool(_VIA.search(name)),
    )


def words_of(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(plain(text.replace("\u2122", " ")))  # a trade mark would become two letters
