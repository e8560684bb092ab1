"""The patterns of `[[rules]]`. Each becomes a Test, and raises ValueError if it could not work.

Text is matched by RE2, whose time grows with the text alone, whatever the pattern.
"""

import re
import unicodedata
from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any, NamedTuple

from spamd.mail.addresses import ascii_domain
from spamd.mail.text import visible

TEXT_CHARS = 2000  # of a subject or a header
MATCHER_BYTES = 32 * 2**20  # RE2's room for all the patterns of one field

_DOMAIN = re.compile(r"[\w*-]+(?:\.[\w*-]+)*")
_FIXED_DOMAIN = re.compile(r"(?:^|[<@.])[\w-]+\.[\w-]+>?$")
_WILDCARD = re.compile(r"(?<!\*)\*(?!\*)")  # a row of stars is text, as in X-Spam-Level
_HEADER = re.compile(r"([\w.-]+)\s*(?::\s*(.*)|([<>]=?)\s*([-+]?\d+(?:\.\d+)?))?", re.ASCII)


class Comparison(NamedTuple):
    operator: str
    number: float


class Test(NamedTuple):
    field: str  # a condition's key, or "header NAME"
    wanted: str | Comparison | IPv4Network | IPv6Network  # a string is a regular expression
    names_domain: bool = False  # a sender's pattern that a stranger cannot meet under a domain of their own


def regex_options() -> Any:
    import re2  # most commands never get here

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, MATCHER_BYTES
    options.never_nl = options.never_capture = True  # a field's values are matched as one text, a line each
    return options


def as_read(text: str) -> str:
    """Without what a reader does not see, so that styled and invisible letters hide nothing."""
    return visible(unicodedata.normalize("NFKC", text[:TEXT_CHARS]), TEXT_CHARS)


def read_test(key: str, pattern: str) -> Test:
    if not (pattern := pattern.strip()):
        raise ValueError("expected a pattern")
    if key == "client":
        return Test(key, _network(pattern))
    if key == "header":
        return _header(pattern)
    if key == "subject" and not as_read(_WILDCARD.sub("", pattern)):
        raise ValueError("expected a pattern that does not match everything")
    return Test(key, _regex(pattern, _PLAIN[key]), key == "sender" and bool(_FIXED_DOMAIN.search(pattern)))


def _regex(pattern: str, plain: Callable[[str], str]) -> str:
    if not pattern.startswith("/"):
        return f"(?m){plain(pattern)}"
    import re2

    if not (found := re.fullmatch("/(.+)/i?", pattern)):
        raise ValueError("expected a regular expression to end with /")
    try:
        matches_nothing = re2.search(found[1], "", regex_options())
    except re2.error as error:
        raise ValueError(f"expected RE2's syntax ({error.args[0].decode(errors='replace')})") from None
    if matches_nothing and re2.search(found[1], "\1", regex_options()):
        raise ValueError("expected a pattern that does not match everything")
    return f"(?m){found[1]}"


def _glob(pattern: str) -> str:
    return ".*".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", piece) for piece in _WILDCARD.split(pattern))


def _text(pattern: str) -> str:
    """From the start of a word, or `Yes` would be found in `BAYES_00`."""
    text = as_read(pattern)
    boundary = r"\b" if text[:1].isascii() and text[:1].isalnum() else ""
    return boundary + _glob(text).removeprefix(".*").removesuffix(".*")


def _host(pattern: str) -> str:
    if not _DOMAIN.fullmatch(domain := ascii_domain(pattern)):
        raise ValueError("expected a domain, such as example.org")
    return _glob(domain)


def _domain(pattern: str) -> str:
    return rf"(?:^|[.@]){_host(pattern.strip('<>').lstrip('.'))}$"


def _address(pattern: str) -> str:
    local, at, domain = pattern.strip("<>").rpartition("@")
    if re.search(r"[\s<>,;]", local + domain) or not (local or "." in domain or "*" in domain):
        raise ValueError("expected one address or domain, such as ann@example.org, ann@ or example.org")
    if not (at and local):
        return _domain(domain)
    return rf"^{_glob(local)}(?:\+[^@]*)?{f'@{_host(domain)}' if domain else '(?:@.*)?'}$"


def _list(pattern: str) -> str:
    return _domain(pattern.replace("@", "."))  # a List-Id is mostly the list's address, with a dot for the @


def _file(pattern: str) -> str:
    if re.search(r"[?{|,]", pattern):
        raise ValueError('expected one name with no wildcard but *; write several as ["*.iso", "*.img"]')
    if "." not in pattern and "*" not in pattern:
        raise ValueError(f"expected a file's name, such as *.{pattern}")
    return f"^{_glob(as_read('*' * pattern.startswith('.') + pattern))}$"


def _signal(pattern: str) -> str:
    from spamd.model.signals import NAMES

    expression = f"^{_glob(pattern.lower())}$"
    if pattern.count("*") > 3 or not any(re.match(expression, name) for name in NAMES):
        import difflib

        nearest = difflib.get_close_matches(pattern.lower(), NAMES, cutoff=0)
        raise ValueError(f"expected a signal, such as {', '.join(nearest)}")
    return expression


def _network(pattern: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(pattern, strict=False)
    except ValueError:
        raise ValueError("expected an IP address or a network, such as 192.0.2.0/24") from None


def _header(pattern: str) -> Test:
    if not (found := _HEADER.fullmatch(pattern)):
        raise ValueError("expected `Name`, `Name: text`, `Name: /expression/` or `Name >= number`")
    name, text, operator, number = found.groups()
    wanted = Comparison(operator, float(number)) if operator else _regex(text or "", _text)
    return Test(f"header {name.lower()}", wanted)


_PLAIN = {
    "sender": _address,
    "recipient": _address,
    "list": _list,
    "subject": _text,
    "link": _domain,
    "attachment": _file,
    "signal": _signal,
}
