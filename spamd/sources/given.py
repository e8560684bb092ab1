"""One message that a person has uploaded or pasted."""

from spamd import SpamdError
from spamd.sources import mbox
from spamd.sources.formats import message_in


def one_message(raw: bytes, name: str, any_text: bool = False) -> bytes:
    """Refuses what is not mail, or is several messages. With `any_text`, a bare text passes too."""
    raw = message_in(raw, name, any_text)
    if mbox.is_mbox(raw[:4096]) and (number := len(mbox.split(raw))) > 1:
        raise SpamdError(f"{name} holds {number:,} messages; save one of them alone")
    return with_headers(raw)


def with_headers(raw: bytes) -> bytes:
    """Or a bare text's first line, such as "Note: call me", would be taken for a header."""
    try:
        return message_in(raw, "the text")
    except SpamdError:
        return b"Subject:\n\n" + raw
