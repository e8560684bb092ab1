"""Which earlier message one answers, or gives notice of."""

import re
from typing import NamedTuple

from spamd.mail.message import Message

MOST_IDS = 10
_NOTICE_BYTES = 200_000
_ID = re.compile(r"<([^<>\s]{3,250})>")
_RETURNED_ID = re.compile(r"^[> ]{0,4}message-id:\s{0,20}<([^<>\s]{3,250})>", re.IGNORECASE | re.MULTILINE)
_FAILED = re.compile(
    r"^(?:(?:final|original)-recipient:[^;\n]{0,20};|x-failed-recipients:)\s{0,20}<?([^\s<>,]{3,250})",
    re.IGNORECASE | re.MULTILINE,
)
_RETURNED_DATE = re.compile(r"^(?:arrival-)?date:([^\n]{0,100})", re.IGNORECASE | re.MULTILINE)


class Bounce(NamedTuple):
    """What a delivery notice says of the mail that failed (RFC 3464)."""

    ids: list[str]
    recipients: list[str]
    dates: list[str]


def message_ids(value: str) -> list[str]:
    return _ID.findall(value)


def answered(message: Message) -> list[str]:
    """The ids of the last messages in its thread."""
    references = message_ids(message.fields.get("references", "")[-2000:])[-MOST_IDS:]
    return message_ids(message.fields.get("in-reply-to", "")[:2000])[:MOST_IDS] + references


def read_bounce(message: Message) -> Bounce | None:
    """None for other mail, absence notices and read receipts among it."""
    is_report = "delivery-status" in message.fields.get("content-type", "").lower()
    if not (is_report or message.sender.partition("@")[0] in ("mailer-daemon", "postmaster")):
        return None
    body = message.body[:_NOTICE_BYTES].decode(errors="replace")
    failed = _FAILED.findall(f"{message.head}\n{body}")[:MOST_IDS]
    ids = _RETURNED_ID.findall(body)[:MOST_IDS] + answered(message)
    return Bounce(ids, [address.lower() for address in failed], _RETURNED_DATE.findall(body)[:MOST_IDS])
