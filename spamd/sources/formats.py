"""From the bytes of one stored message to the message. Anything else is refused, with the way that works."""

import re
from io import BytesIO

from spamd import SpamdError
from spamd.mail.headers import PREAMBLE, header_end
from spamd.sources import compressed, emlx

MESSAGE_BYTES = 128 * 2**20  # twice what is accepted for delivery by default
TOO_LARGE = f"is larger than {MESSAGE_BYTES >> 20} MiB"
BY_IMAP = "read it through the server, with `spamd train imaps://USER@HOST`"
_BY_DOVECOT = f"{BY_IMAP}, or every account as a master user, with --accounts"
DBOX = f"in Dovecot's sdbox or mdbox format; {_BY_DOVECOT}"

_NOT_MAIL = {
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save it as UTF-8",
    rb"PK\x03\x04": "a zip archive or an Office document; unpack an archive first",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[ \0][ 0]": "an archive; unpack it first",
    rb"\xd0\xcf\x11\xe0": "an Outlook .msg file or an Office document; save the message as .eml",
    rb"!BDN": f"an Outlook .pst or .ost file; convert it with `readpst`, or {BY_IMAP}",
    rb"\d M[0-9a-f]+ C[0-9a-f]+\n": DBOX,
    rb"CRYPTED\x03\x07": f"encrypted by Dovecot; {_BY_DOVECOT}",
    rb"\x01\x01\x01\x01\r?\n|\*mbx\*\r\n|BABYL OPTIONS:": "an MMDF, MBX or Babyl mailbox; save it as an mbox",
    rb"// <!-- <mdb:mork": "Thunderbird's index of a folder; name the file without .msf",
    rb"%PDF-": "a PDF, not a mail message",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|[^\n:]{0,1000}\0|[^\0]{0,15}\0": "not a mail message",
}
_SIGNATURES = [(re.compile(signature), kind) for signature, kind in _NOT_MAIL.items()]
_MAIL_FIELD = (
    rb"(?i:received|return-path|delivered-to|from|subject|message-id|mime-version|content-type)[ \t]*:"
)
_USUAL_START = re.compile(PREAMBLE.pattern + _MAIL_FIELD)
_ANY_FIELD = re.compile(PREAMBLE.pattern + rb"(?=[!-9;-~]+[ \t]*:|[ \t])")
_LATER_MAIL_FIELD = re.compile(rb"[\r\n]" + _MAIL_FIELD)


def message_in(raw: bytes, name: str, any_text: bool = False) -> bytes:
    """With `any_text`, what has no headers passes too: judging it does no harm."""
    if _USUAL_START.match(raw):
        return raw
    if raw.startswith(compressed.SIGNATURES):
        raw = b"".join(compressed.unpack(BytesIO(raw), name, MESSAGE_BYTES))
    if emlx.START.match(raw):
        raw, _ = emlx.read(raw, name)
    if _has_mail_headers(raw):
        return raw
    refuse_other_formats(raw, name)
    if not raw or raw.isspace():
        raise SpamdError(f"{name} is empty")
    if not any_text:
        raise SpamdError(f"{name} is not a mail message: it does not start with headers like From or Subject")
    return raw


def refuse_other_formats(start: bytes, name: str) -> None:
    for signature, kind in _SIGNATURES:
        if signature.match(start) and not _has_mail_headers(start):
            raise SpamdError(f"{name} is {kind}")


def _has_mail_headers(raw: bytes) -> bool:
    if not (first := _ANY_FIELD.match(raw)):
        return False
    rest = raw[first.end() :]
    return bool(_LATER_MAIL_FIELD.search(b"\n" + rest[: header_end(rest)]))
