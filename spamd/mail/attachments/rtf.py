"""The text and links of a Rich Text file."""

import re

from striprtf.striprtf import rtf_to_text

from spamd.mail.attachments.contents import Contents

SOURCE_CHARS = 200_000
_PICTURE_DATA = re.compile(r"[0-9a-fA-F\r\n]{200,}")
_HYPERLINK = re.compile(r'HYPERLINK\s+"([^"]+)')


def read_rtf(data: bytes) -> Contents:
    source = _PICTURE_DATA.sub("", data[: 10 * SOURCE_CHARS].decode("latin-1"))
    text = rtf_to_text(source[:SOURCE_CHARS], errors="replace")  # type: ignore[no-untyped-call]
    return Contents(text, _HYPERLINK.findall(source))
