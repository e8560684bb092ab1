"""Which `Authentication-Results` headers of stored mail the receiving server wrote, and not the sender.

Those above the hop that took the message from outside are the server's (RFC 8601, 4.1). Below that hop the
sender can write anything, so a header counts there only at providers that always put their own first.
"""

import re
from itertools import takewhile

from spamd.mail.decoding import decode_words
from spamd.mail.mime import FieldReader
from spamd.mail.networks import read_address
from spamd.mail.received import Hop, Kind, read_hops
from spamd.mail.structured import without_comments

MAX_FIELDS = 30
MAX_CHARS = 8000  # of one header

Header = tuple[str, str]  # the server's id and its results, in lower case

_FIELDS = FieldReader("received", "authentication-results")
_ID = re.compile(r'"?([^\s;="/]++)"?(?:/[^\s;]*+)?(?: \d++)? ?;')
# The receiving host, and the ids of the headers that it writes below its hop: one of each.
_WRITE_BELOW = (
    (re.compile(r"mx\.google\.com|.*\.yandex\.net"), ()),  # its own name
    (re.compile(r"inbound-smtp\.[\w-]+\.amazonaws\.com"), ("amazonses.com",)),
    (re.compile(r"p\d+-icloudmta-.*"), ("dmarc.icloud.com", "dkim-verifier.icloud.com", "spf.icloud.com")),
)


def server_headers(head: str, client: str, server_id: str) -> tuple[list[Header], str]:
    """The server's headers, top first; and the message's headers as they reached the site."""
    fields = [(name.lower() == "received", value) for name, value in _FIELDS.all(head)[:MAX_FIELDS]]
    hops = [at for at, (is_hop, _) in enumerate(fields) if is_hop]
    if len(hops) == len(fields) or not (hops or server_id):
        return [], ""
    if not hops:  # handed to spamd by a program, so there can only be spamd's own
        return _with_id([_split(fields[0][1])], server_id), head
    for border in hops:
        text = fields[border][1]
        hop = next(read_hops(f"Received:{text}"), Hop(Kind.OTHER))
        if hop.address == read_address(client) if client else _may_be_from_outside(hop, text):
            break
    above = [_split(value) for is_hop, value in fields[:border] if not is_hop]
    below = [_split(value) for _, value in takewhile(lambda field: not field[0], fields[border + 1 :])]
    ids = next((ids or (hop.by,) for host, ids in _WRITE_BELOW if host.fullmatch(hop.by)), ())
    ids = (server_id,) if server_id else ids  # such as OpenDKIM's, on the administrator's word
    first = dict(reversed(below))
    headers = above + [(name, first[name]) for name in ids if name in first]
    return _with_id(headers, server_id), head[head.find(text) + len(text) :]


def _may_be_from_outside(hop: Hop, text: str) -> bool:
    if hop.kind is Kind.SMTP:
        return not hop.address.is_loopback if hop.address else not text.lstrip().startswith("by ")
    return hop.kind is Kind.LOCAL or (hop.kind is Kind.OTHER and bool(hop.address and hop.address.is_global))


def _with_id(headers: list[Header], server_id: str) -> list[Header]:
    return [header for header in headers if server_id in ("", header[0])]


def _split(value: str) -> Header:
    """Microsoft gives no id, and encodes the whole header if any of it is not ASCII."""
    value = value[:MAX_CHARS].strip()
    text = " ".join((decode_words(value) if value.startswith("=?") else value).lower().split())
    if named := _ID.match(without_comments(text[:300]).strip()):
        return named[1], text.partition(";")[2]
    return "", text if text.startswith("spf=") else ""
