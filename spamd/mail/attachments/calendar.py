"""What an invitation shows (RFC 5545), without the fields that all invitations share.

Calendars import files that strict parsers refuse, so only the lines are looked at.
"""

import re

from spamd.mail.attachments.contents import Contents
from spamd.mail.attachments.markup import read_page

_FOLD = re.compile(r"\r?\n[ \t]")
_PROPERTY = re.compile(
    r'^(SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL|ATTACH)(?:;[^:"\n]*+(?:"[^"\n]*+"[^:"\n]*+)*)?:([^\r\n]*)',
    re.IGNORECASE | re.MULTILINE,
)
_HTML = re.compile(r"(?i)<(?:br|/[abp]|/div)\b")  # which some calendars show in a description
_ESCAPE = re.compile(r"\\(.)")


def read_calendar(source: str) -> Contents:
    texts, links = [], []
    for name, value in dict.fromkeys(_PROPERTY.findall(_FOLD.sub("", source))):  # a series repeats itself
        if name.upper() not in ("URL", "ATTACH"):
            texts.append(_ESCAPE.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], value))
        elif "://" in value:
            links.append(value)
    text = "\n".join(texts)
    found = read_page(text) if _HTML.search(text) else Contents(text)
    return Contents(found.text, links + found.links)
