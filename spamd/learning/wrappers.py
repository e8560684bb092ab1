"""What a report is about: the message itself, or the messages that a user forwarded inside it.

Spam, bounces and digests have messages attached too, and their senders chose them. So a message is opened
only if one of the site's users wrote it, which its From alone never shows.
"""

import re

from spamd import SpamdError
from spamd.checks import route
from spamd.mail import mime
from spamd.mail.envelope import Envelope
from spamd.mail.forwarded import forwarded_in
from spamd.mail.message import read_head, read_message
from spamd.records import SITE
from spamd.site import Site
from spamd.store import direct

_TRACE = mime.FieldReader("received", "return-path", "delivered-to", "x-spamd-verdict")
_ADDRESSEES = mime.FieldReader("to", "cc", "delivered-to")
_FRAME = mime.FieldReader("content-type", "return-path")
_AUTOMATIC = mime.FieldReader("auto-submitted", "list-id", "mailing-list", "x-failed-recipients")


def unwrap(site: Site, raw: bytes, mailbox: str) -> list[bytes]:
    """The attached messages that this mailbox's report means. Empty if it means the message itself."""
    messages, problem = forwarded_in(raw)
    if not (messages or problem) or not _is_a_users_own(site, raw, mailbox, messages):
        return []
    if problem:
        raise SpamdError(problem)
    return messages


def _is_a_users_own(site: Site, raw: bytes, mailbox: str, attached: list[bytes]) -> bool:
    message, name = read_message(raw), site.mailboxes.name
    if not message.sender or _is_automatic(message.head):
        return False
    # Whatever its headers say: the milter holds a message without the mail server's own `Received`.
    if site.exists and site.query(direct.HAS_COME_IN, {"identity": message.identity}):
        return False
    if _TRACE.first(message.head):
        login = route.trace(message, Envelope(), site.settings).login
        return bool(login) and mailbox in (SITE, name(login))  # a colleague's account may be hijacked
    # No server has handled it, so it is a saved file or comes from a Sent folder.
    author, was_theirs = name(message.sender), (message.sender in _addressees(one) for one in attached)
    return author == mailbox or site.mailboxes.is_local(author) or any(was_theirs)


def _is_automatic(head: str) -> bool:
    """A bounce or a list's digest may come from the site's own machines, and still hold a stranger's mail."""
    fields = _FRAME.first(head)
    is_report = fields.get("content-type", "").lower().startswith("multipart/report")
    return is_report or fields.get("return-path") == "<>" or bool(_AUTOMATIC.first(head))


def _addressees(raw: bytes) -> list[str]:
    fields = _ADDRESSEES.first(read_head(raw)[1])
    return re.split(r'[\s<>,;"]+', " ".join(fields.values()).lower())
