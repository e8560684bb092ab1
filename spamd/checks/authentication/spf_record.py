"""The syntax of an SPF record (RFC 7208, 12). One error anywhere makes all of it void."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamd.mail.networks import packed

CACHED_CHARS = 1000  # a longer record is parsed each time, which keeps the cache small

MACRO = re.compile(
    r"%(?:\{([slodiphv])(0*+[1-9]\d{0,2})?(r?)([-.+,/_=]*+)\}|([-%_]))", re.IGNORECASE | re.ASCII
)
_MACRO_STRING = re.compile(rf"(?>(?:{MACRO.pattern}|[!-$&-~])*)", re.IGNORECASE | re.ASCII)
_TOP_LABEL = re.compile(r"(?!\d++\Z)[a-z0-9][a-z0-9-]*+(?<!-)", re.IGNORECASE | re.ASCII)
_ENDS_IN_MACRO = re.compile(r"%(?:\{[^{}%]++\}|[-%_])\Z")
_MODIFIER = re.compile(r"([a-z][\w.-]*+)=(.*+)", re.IGNORECASE | re.ASCII)
_DIRECTIVE = re.compile(r"([-+~?]?)(all|include|a|mx|ptr|ip4|ip6|exists)([:/].*+)?", re.IGNORECASE | re.ASCII)
_BITS = r"(0|[1-9][0-9]{0,2})"
_HOST = re.compile(rf"(?::(.+?))?(?:/{_BITS})?(?://{_BITS})?")
_NETWORK = re.compile(rf":([0-9a-fA-F.:]++)(?:/{_BITS})?")
_QUALIFIERS = {"": "pass", "+": "pass", "-": "fail", "~": "softfail", "?": "neutral"}


class PermanentError(Exception):
    """The domain's records cannot be evaluated, and asking again will not help."""


class Directive(NamedTuple):
    result: str  # if it matches
    mechanism: str
    target: str = ""  # a domain, perhaps with macros
    network: bytes = b""
    bits4: int = 32
    bits6: int = 128


class Record(NamedTuple):
    directives: list[Directive]
    redirect: str


def parse(text: str) -> Record:
    return _cached(text) if len(text) <= CACHED_CHARS else _parse(text)


def _parse(text: str) -> Record:
    directives, modifiers = [], {}
    for term in filter(None, text.split(" ")[1:]):
        if not (modifier := _MODIFIER.fullmatch(term)):
            directives.append(_directive(term))
        elif (name := modifier[1].lower()) in ("redirect", "exp"):
            _require(name not in modifiers)
            modifiers[name] = _domain(modifier[2])
        else:
            _require(_MACRO_STRING.fullmatch(modifier[2]))
    return Record(directives, modifiers.get("redirect", ""))


_cached = lru_cache(512)(_parse)


def _directive(term: str) -> Directive:
    if not (found := _DIRECTIVE.fullmatch(term)):
        raise PermanentError
    result, mechanism, rest = _QUALIFIERS[found[1]], found[2].lower(), found[3] or ""
    if mechanism in ("ip4", "ip6") and (network := _NETWORK.fullmatch(rest)):
        try:
            address = packed(network[1])
        except OSError:
            raise PermanentError from None
        width = 8 * len(address)
        bits = int(network[2] or width)
        _require(bits <= width == (32 if mechanism == "ip4" else 128))
        return Directive(result, "ip", "", address, bits, bits)
    if mechanism in ("a", "mx") and (host := _HOST.fullmatch(rest)):
        bits4, bits6 = int(host[2] or 32), int(host[3] or 128)
        _require(bits4 <= 32 and bits6 <= 128)
        return Directive(result, mechanism, _domain(host[1]) if host[1] else "", b"", bits4, bits6)
    if mechanism in ("all", "ptr") and not rest:
        return Directive(result, mechanism)
    _require(mechanism in ("include", "exists", "ptr") and rest.startswith(":"))
    return Directive(result, mechanism, _domain(rest[1:]))


def _domain(spec: str) -> str:
    _, dot, last = spec.removesuffix(".").rpartition(".")
    _require(_MACRO_STRING.fullmatch(spec))
    _require((dot and _TOP_LABEL.fullmatch(last)) or _ENDS_IN_MACRO.search(spec))
    return spec


def _require(condition: object) -> None:
    if not condition:
        raise PermanentError
