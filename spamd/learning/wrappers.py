"""What a report is about: the message itself, or the messages that a user forwarded inside it.

Spam, bounces and digests have messages attached too, and their senders chose them. So a message is opened
only if one of the site's users wrote it, which its From alone never shows.
"""

import re

from spamd import SpamdError
from spamd.evidence import Evidence
from spamd.mail import mime
from spamd.mail.forwarded import forwarded_in
from spamd.mail.message import read_head
from spamd.records import SITE
from spamd.site import Site

_TRACE = mime.FieldReader("received", "return-path", "delivered-to", "x-spamd-verdict")
_ADDRESSEES = mime.FieldReader("to", "cc", "delivered-to")
_FRAME = mime.FieldReader("content-type", "return-path")
_AUTOMATIC = mime.FieldReader("auto-submitted", "list-id", "mailing-list", "x-failed-recipients")
_HAS_ARRIVED = """SELECT identity FROM decisions WHERE identity = :identity
    UNION SELECT identity FROM held WHERE identity = :identity"""


def unwrap(site: Site, raw: bytes, evidence: Evidence, mailbox: str) -> list[bytes]:
    """The attached messages that this mailbox's report means. Empty if it means the message itself."""
    messages, problem = forwarded_in(raw)
    if not (messages or problem) or not _is_a_users_own(site, raw, evidence, mailbox, messages):
        return []
    if problem:
        raise SpamdError(problem)
    return messages


def _is_a_users_own(site: Site, raw: bytes, evidence: Evidence, mailbox: str, attached: list[bytes]) -> bool:
    head, name = read_head(raw)[1], site.mailboxes.name
    if not evidence.sender or _is_automatic(head):
        return False
    author = name(evidence.sender)
    is_the_reporters = mailbox != SITE and mailbox in (author, name(evidence.envelope.login))
    if evidence.is_outgoing:  # not a colleague's, whose account may have been broken into
        return is_the_reporters or mailbox == SITE
    if _TRACE.first(head) or site.query(_HAS_ARRIVED, {"identity": evidence.identity}):
        return False
    # No server has handled it, so it is a saved file or comes from a Sent folder.
    was_theirs = (evidence.sender in _addressees(message) for message in attached)
    return is_the_reporters or site.mailboxes.is_local(author) or any(was_theirs)


def _is_automatic(head: str) -> bool:
    """A bounce or a list's digest may come from the site's own machines, and still hold a stranger's mail."""
    fields = _FRAME.first(head)
    is_report = fields.get("content-type", "").lower().startswith("multipart/report")
    return is_report or fields.get("return-path") == "<>" or bool(_AUTOMATIC.first(head))


def _addressees(raw: bytes) -> list[str]:
    fields = _ADDRESSEES.first(read_head(raw)[1])
    return re.split(r'[\s<>,;"]+', " ".join(fields.values()).lower())
