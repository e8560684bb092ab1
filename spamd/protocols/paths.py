"""The address that Postfix makes of a path in MAIL or RCPT. It hands filters the client's own spelling.

Besides RFC 5321 it takes most of what a header may hold: comments, spaces, a name, a group, a source route.
"""

import re
from collections.abc import Container

from spamd.mail.structured import QUOTED, unquoted, without_comments

_PLAIN = r'[^\0- "\\()<>,;:%!@]++'  # a range is quicker to test than \s
_LITERAL = r"(?<=@)\[[\w:.]*+\]"
_TOKEN = re.compile(rf'"((?>(?:[^"\\]|\\.)*))"?|({_LITERAL}|(?>(?:[^\s"\\()<>,;:%!@.]|\\.)+))|(\S)', re.ASCII)
_NEEDS_QUOTES = re.compile(r'[\s"\\()<>,;:@]', re.ASCII)
_ROUTE = re.compile(r"\A@[^:]*+:")
_NAME = r'[^\s"\\()<>,;:@\[\]]++'
_PROPER = re.compile(rf" *+(?:{_NAME}|{QUOTED})(?:@(?:{_NAME}|{_LITERAL}))? *+", re.ASCII)

is_ordinary = re.compile(rf"{_PLAIN}@{_PLAIN}(?<!\.)", re.ASCII).fullmatch


def address_in(path: str, domains: Container[str] = ()) -> str:
    """`path` is without its outer brackets. `domains` are the site's: a route through one is followed."""
    if is_ordinary(path):
        return path
    local, at, domain = _routed(_bare(without_route(path))).rpartition("@")
    while at and _is_here(domain.lower().removesuffix("."), domains):
        inner, _, target = _routed(local).rpartition("@")
        if not (inner and _is_here(target.lower().removesuffix("."), domains)):
            break
        local, domain = inner, target
    if not at:
        return _quoted(domain)
    return f"{_quoted(local)}@{domain.removesuffix('.')}"


def without_route(path: str) -> str:
    """Postfix cuts off a source route before it reads anything else."""
    return _ROUTE.sub("", path)


def is_proper(path: str) -> bool:
    """Near enough to RFC 5321 that there is only one way to read it."""
    return bool(_PROPER.fullmatch(without_route(path)))


def _bare(path: str) -> str:
    """Without quotes, and without all that stands around the address."""
    kept: list[str] = []
    is_after_word = is_bracketed = False
    for token in _TOKEN.finditer(without_comments(path)):
        quoted, atom, sign = token.groups()
        if sign == "(" or (sign == ">" and is_bracketed and kept):  # a comment may be left open
            break
        if not sign:
            kept.append(" " * is_after_word + unquoted(quoted or atom or ""))
        elif sign in "<:":  # what came before was a name, a group or a route
            kept, is_bracketed = [], is_bracketed or sign == "<"
        elif sign not in ">,;":
            kept.append(sign)
        is_after_word = not sign
    return "".join(kept)


def _routed(address: str) -> str:
    """`domain!name` and `name%domain`, as with swap_bangpath and allow_percent_hack."""
    if "@" in address:
        return address
    domain, bang, name = address.partition("!")
    if not bang:
        name, _, domain = address.rpartition("%")
    return f"{name}@{domain}" if name and domain else address


def _is_here(domain: str, domains: Container[str]) -> bool:
    return domain in domains or domain.startswith("[") or domain.partition(".")[0] == "localhost"


def _quoted(local: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", local) + '"' if _NEEDS_QUOTES.search(local) else local
