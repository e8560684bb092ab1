"""The hops that `Received` headers record (RFC 5321, 4.4). Nothing here raises, or says whom to believe.

A server's header quotes the sender: a HELO, an ident, a certificate's name, an address. So each fact is read
from its own place, and never searched for. Servers put `by` first on a line, which no quoted text can be.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from spamd.mail.networks import read_address
from spamd.mail.structured import without_comments
from spamd.mail.text import printable

IpAddress = IPv4Address | IPv6Address


class Kind(Enum):
    SMTP = auto()
    LMTP = auto()
    LOCAL = auto()  # from a program on the same machine
    OTHER = auto()  # fetched by POP or IMAP, written in a browser, or in a form that is not known


class Hop(NamedTuple):
    kind: Kind
    address: IpAddress | None = None  # the client's
    helo: str = ""
    by: str = ""  # the server's name, in lower case
    login: str | None = None  # empty if the header shows a login, but not whose
    sender: str | None = None  # the envelope's, if it is shown here or in a Return-Path just above
    was_delivered: bool = False  # to a mailbox, between this hop and the next newer one


_TRACE = re.compile(
    r"\n(?=[RrDd])(received|return-path|delivered-to)[ \t]*+:\s?([^\n]*+(?>(?:\n[ \t][^\n]*+)*))", re.A | re.I
)
_IP = r"(?:IPv6:)?(?P<address>[0-9a-f:.]{2,45}+)"
_LITERAL = rf"\[{_IP}\](?::\d++)?"
_WORD = r"[^\s()]++"
_EXIM_HELO = rf"helo=(?P<helo>{_WORD})"
_CLIENTS = [
    re.compile(rf"from\s++{form}", re.A | re.I)
    for form in (
        # qmail: NAME (HELO helo) (ident@address)
        rf"{_WORD}\s++\(HELO (?P<helo>[^\s()]*+)\)\s++\((?:[^\s()]*@)?\[?{_IP}\]?\)",
        # Postfix, Sendmail, OpenSMTPD, Gmail: helo (ident@NAME [address])
        rf"(?P<helo>\S++)\s++\((?:[^\s()=]++\s++|[^\s()=]*@)?{_LITERAL}(?:\)|\s++\(may be forged\))",
        # Exim: NAME ([address] helo=helo ident=ident)
        rf"(?P<name>{_WORD})\s++\({_LITERAL}\s++(?:{_EXIM_HELO}|ident=)",
        # Exim, for a client with no name: [address] (port=port helo=helo ident=ident)
        rf"(?P<name>{_LITERAL})(?=\s++by\s|\s++\((?:port|helo|ident)=)(?:\s++\((?:port=\d++\s++)?{_EXIM_HELO})?",
        # Microsoft, and qmail when the HELO is the name: helo (ident@address)
        rf"(?P<helo>{_WORD})\s++\((?:[^\s()]*@)?{_IP}\)(?=\s++by\s)",
    )
]
_LOCAL = re.compile(
    rf"by {_WORD} \([^\s(),]++, from userid \d++\)|by {_WORD} \(Postfix\)\s++id\s"
    rf"|from {_WORD} (?:\(helo={_WORD}\)\s++)?by {_WORD} with (?:local|{_WORD} \(Exim )"
    rf"|\(from {_WORD}\)\s++by\s"  # Sendmail
    rf"|from {_WORD} \({_WORD} \[local\]\)\s++by\s"  # OpenSMTPD
    r"|\(qmail \d++ invoked (?:by|for) ",
    re.A,
)
_QMAIL_QUEUE = re.compile(r"\(qmail \d++ invoked from network\)")  # the hop itself is in the next header
_BY_FIRST = re.compile(r"(?=by\s)")
_BY_LINE = re.compile(rf"\n[ \t]++{_BY_FIRST.pattern}")
_BY = re.compile(  # letters first, since the matcher can skip to them
    r"by(?<!\Sby)\s++([^\s;]++)(?:\s++with\s++(?:Microsoft\s++|\S++ encrypted )?([\w-]++))?", re.A
)
_WITH_LOGIN = re.compile(r"(?:utf8)?e?smtps?a")  # RFC 3848 and 6531
_LOGIN_LINE = re.compile(r"\n[ \t]++\((?:Authenticated sender: ([^\n]*)|authenticated bits=\d++)\)")
_SENDER_LINE = re.compile(r"\n[ \t]++\(envelope-from ([^\n]*)\)")


def read_hops(head: str) -> Iterator[Hop]:
    """Newest first. Only as many headers are read as hops are asked for."""
    return_path, was_delivered = None, False
    for field in _TRACE.finditer("\n" + head):
        name, value = field[1].lower(), field[2].strip()
        if name == "delivered-to":
            was_delivered = True
        elif name == "return-path":
            return_path = _path(value) if return_path is None else return_path
        elif not _QMAIL_QUEUE.match(value):
            yield _read_hop(value, return_path, was_delivered)
            return_path, was_delivered = None, False


def _read_hop(value: str, sender: str | None, was_delivered: bool) -> Hop:
    for form in _CLIENTS:
        if client := form.match(value):
            break
    named = client.groupdict() if client else {}
    by_line = _BY_FIRST.match(value) or _BY_LINE.search(value)
    split = by_line.end() if by_line else 0
    server = _BY.search(without_comments(value[split:]))
    by, protocol = (server[1].lower(), (server[2] or "").lower()) if server else ("", "")
    if sender is None and (shown := _SENDER_LINE.search(value, split)):
        sender = _path(shown[1])
    login = None
    if named_login := _LOGIN_LINE.search(value, 0, split):
        login = printable(named_login[1] or "")
    elif by_line and _WITH_LOGIN.fullmatch(protocol):
        login = ""
    kind = Kind.SMTP if "smtp" in protocol else Kind.LMTP if "lmtp" in protocol else Kind.OTHER
    if not client and _LOCAL.match(value):
        kind = Kind.LOCAL
    helo = printable(named.get("helo") or named.get("name", ""))  # Exim omits a HELO that says nothing new
    return Hop(kind, read_address(named.get("address", "")), helo, by, login, sender, was_delivered)


def _path(text: str) -> str:
    return text.removeprefix("<").removesuffix(">")
