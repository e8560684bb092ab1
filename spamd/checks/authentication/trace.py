"""Which `Authentication-Results` headers of stored mail the receiving server wrote, and not the sender.

Those above the hop that took the message from outside are the server's (RFC 8601, 4.1). Below that hop the
sender can write anything, so a header counts there only at providers that always put their own first.
"""

import re
from functools import lru_cache
from ipaddress import ip_address, ip_network

from spamd.mail.decoding import decode_words
from spamd.mail.structured import without_comments

MAX_FIELDS = 30
MAX_CHARS = 8000  # of one header

_FIELD = re.compile(
    r"\n(?:([Rr](?i:eceived))|[Aa](?i:uthentication-results))[ \t]*+:([^\n]*+(?:\n[ \t][^\n]*+)*)"
)
_BY = re.compile(r"from \S++.*? by (\S++)(?:.*? with ((?:microsoft )?\w++))?")
_ADDRESS = re.compile(
    r"(?<![\w.-])(?:\d{1,3}(?:\.\d{1,3}){3}(?![\w.-])|[0-9a-f]{0,4}:[0-9a-f:]{2,40}+(?!\.))"
)
_LOCAL = [
    *map(
        ip_network,
        ("10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7", "fe80::/10"),
    )
]
_WITHIN_MICROSOFT = re.compile(r".*(?<!\.mail\.protection)\.(?:outlook|office365|exchangelabs)\.com")
_ID = re.compile(r'"?([^\s;="/]++)"?(?:/[^\s;]*+)?(?: \d++)? ?;')
# The receiving host, and the ids of the headers that it writes below its hop.
_WRITE_BELOW = (
    (re.compile(r"mx\.google\.com"), re.compile(r"mx\.google\.com")),
    (re.compile(r"inbound-smtp\.[\w-]+\.amazonaws\.com"), re.compile(r"amazonses\.com")),
    (re.compile(r".*\.yandex\.net"), re.compile(r".*\.yandex\.net")),
    (re.compile(r"p\d+-icloudmta-.*|.*\.me\.com"), re.compile(r"(?:dmarc|dkim-verifier|spf)\.icloud\.com")),
)


def server_headers(head: str, server_id: str) -> tuple[list[tuple[str, str]], str]:
    """The id and the results of each, top first and in lower case; and the headers as they came in."""
    head = "\n" + head
    fields = [found for found, _ in zip(_FIELD.finditer(head), range(MAX_FIELDS), strict=False)]
    hops = [at for at, field in enumerate(fields) if field[1]]
    if len(hops) == len(fields) or not (hops or server_id):
        return [], ""
    if not hops:
        headers, arrived = [_split(fields[0][2])], head
    else:
        border = next((at for at in hops if _is_from_outside(_plain(fields[at][2]))), hops[-1])
        headers = [_split(field[2]) for field in fields[:border] if not field[1]]
        headers += _below(fields[border:])
        arrived = head[fields[border].end() :]
    return [header for header in headers if server_id in ("", header[0])], arrived


def _below(fields: list[re.Match[str]]) -> list[tuple[str, str]]:
    hop = _BY.match(without_comments(_plain(fields[0][2])))
    ids = next((ids for host, ids in _WRITE_BELOW if hop and host.fullmatch(hop[1])), None)
    first: dict[str, str] = {}
    for field in fields[1:]:
        if field[1] or not ids:
            break
        name, results = _split(field[2])
        if ids.fullmatch(name):
            first.setdefault(name, results)
            if "icloud" not in name:  # the others write one header only
                break
    return [*first.items()]


def _is_from_outside(received: str) -> bool:
    """Any public address will do, so that a private one given as the HELO name hides nothing."""
    if not (hop := _BY.match(without_comments(received))):
        return False
    host, protocol = hop[1], hop[2] or "smtp"
    if "smtp" not in protocol or _WITHIN_MICROSOFT.fullmatch(host):  # such as LMTP, or fetchmail's IMAP
        return False
    addresses = _ADDRESS.findall(received.rpartition(f" by {host}")[0].replace("ipv6:", " "))
    return not addresses or not all(map(_is_local, addresses))


@lru_cache(1024)
def _is_local(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    return any(address in network for network in _LOCAL)


def _split(value: str) -> tuple[str, str]:
    """Microsoft gives no id, and encodes the whole header if any of it is not ASCII."""
    text = _plain(decode_words(value[:MAX_CHARS]) if value.lstrip().startswith("=?") else value)
    if named := _ID.match(without_comments(text[:300]).strip()):
        return named[1], text.partition(";")[2]
    return "", text if text.startswith("spf=") else ""


def _plain(value: str) -> str:
    return " ".join(value[:MAX_CHARS].lower().split())
