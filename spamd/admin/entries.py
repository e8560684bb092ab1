"""From what a person typed or pasted to the entries of an allow or block list.

An entry is an address, or a domain with those below it, in lower case and with its domain in ASCII. A display
name is the sender's own text, and may look like a domain or an address, so it never becomes an entry.
"""

import ipaddress
import re
from collections.abc import Iterator
from urllib.parse import unquote

from spamd import SpamdError
from spamd.mail.addresses import MAX_CHARS, ascii_domain, read_mailbox, unicode_domain
from spamd.mail.domains import suffixes
from spamd.mail.structured import COMMENT, QUOTED
from spamd.mail.text import printable, visible

MAX_SENDER_CHARS = 2000  # of one, with its name

_SENDER_HEADER = re.compile(r"(?i)\A>?(?:from|sender|reply-to|return-path)\s*:")
_OTHER_HEADER = re.compile(r"(?i)(?:to|cc|bcc|subject|date|sent|message-id|received)\s*:")
_PIECE = re.compile(r'((?:"[^"]{0,250}"|\([^()]{0,250}\)|[^,;])+)([,;]?)')
_NAMED_LINK = re.compile(r"(?i)(?<=[\w>])<mailto:[^<>]*>(?=>)")  # Outlook's <a@b<mailto:a@b>>
_MAILTO = re.compile(r"(?i)[<\[]?mailto:([^\s<>\[\]?]*)(?:\?[^\s<>\[\]]*)?[>\]]?")
_WRAPPED = re.compile(r"""[<"']([^\s<>"]+)[>"']""")
_BRACKETED_ADDRESS = re.compile(r"<[^<>@]*@")
_ASIDE = re.compile(f"{QUOTED}(?!@)|{COMMENT}")
_ADDRESS_ASIDE = re.compile(r"\(([^\s()@]+@[^\s()@]+)\)$")  # Name (address)
_EVERYBODY_AT = re.compile(r"\A(?:\*?@)?(?:\*?\.)?")
_DOMAIN = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")
_LOCAL_PART = re.compile(r"[^\s@<>*]+")
_NUMBERS = re.compile(r"\d+(?:\.(?:\d+|\*))+\.?")


def read_entries(text: str) -> list[str]:
    """Of senders that commas, semicolons or lines separate. One that could not work refuses them all."""
    words = [word for line in _lines(text) for sender in _senders(line) for word in _words(sender)]
    return [*dict.fromkeys(map(_entry, words))]


def checked(entry: str) -> str:
    """For an entry that comes back as it was stored, by this version or an older one."""
    if not (0 < len(entry) <= MAX_CHARS and entry.isprintable()):
        raise _not_a_sender(entry)
    return entry


def in_ascii(entry: str) -> str:
    """Older versions stored a domain as it was typed."""
    local, at, domain = entry.rpartition("@")
    return local + at + ascii_domain(domain)


def in_unicode(entry: str) -> str:
    local, at, domain = entry.rpartition("@")
    return local + at + (unicode_domain(domain) if "xn--" in domain else domain)


def is_suffix(entry: str) -> bool:
    """A domain such as `shop` or `co.uk`, below which strangers register theirs."""
    return "@" not in entry and suffixes().is_public(entry)


def written(entry: str) -> str:
    """As `read_entries` takes it."""
    return f"*.{entry}" if is_suffix(entry) else entry


def shown(entry: str) -> str:
    """With both spellings of an international domain, since one of them may imitate another's."""
    readable = in_unicode(entry)
    return written(entry) if readable == entry else f"{written(readable)} ({entry.rpartition('@')[2]})"


def _lines(text: str) -> list[str]:
    """An address in brackets belongs to a name on the line before it."""
    lines: list[str] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        goes_on = line.startswith("<") or (lines and _SENDER_HEADER.match(lines[-1]) and "@" not in lines[-1])
        if lines and goes_on and _is_name(lines[-1]):
            lines[-1] += f" {line}"
        else:
            lines.append(line)
    return lines


def _is_name(line: str) -> bool:
    if _SENDER_HEADER.match(line):
        return "<" not in line
    return not (re.search("[@<]", line) or _looks_listed(line.split()[-1]))


def _senders(line: str) -> Iterator[str]:
    if _OTHER_HEADER.match(line):
        raise SpamdError(f"{_quoted(line)} does not name the sender; paste the From line alone")
    before: list[str] = []  # what may yet turn out to be a name with commas, as in: Shop.com, Inc. <a@b>
    for piece, separator in _PIECE.findall(_SENDER_HEADER.sub("", line)):
        if len(piece := piece.strip()) > MAX_SENDER_CHARS:
            raise SpamdError(f"{_quoted(piece)} is too long for one sender; put commas between several")
        if "@" in piece and not piece.startswith(('"', "<")) and _has_name(piece):
            _refuse_if_unclear(before, piece)
            before.clear()
        before += [piece] if piece else []
        if "@" in piece or (separator == ";" and _looks_listed(piece)):
            yield from before
            before.clear()
    yield from before


def _has_name(sender: str) -> bool:
    return "<" in sender or "@" not in sender.split()[0]


def _words(sender: str) -> list[str]:
    """Its address; or, of bare addresses and domains with spaces between them, each."""
    text = _MAILTO.sub(lambda link: f"<{unquote(link[1])}>", _NAMED_LINK.sub("", sender))
    if wrapped := _WRAPPED.fullmatch(text):
        return [wrapped[1]]
    unnamed = _ASIDE.sub(" ", text)
    if "@" not in unnamed and (aside := _ADDRESS_ASIDE.search(text)):
        unnamed = aside[1]
    if len(_BRACKETED_ADDRESS.findall(unnamed)) > 1:
        raise SpamdError(f"{_quoted(sender)} has more than one address; give one, or put commas between them")
    if "<" in unnamed:
        words = [read_mailbox(text).address]
    elif (words := unnamed.split()) and "@" in words[-1] and unnamed.count("@") == 1:
        _refuse_if_unclear(words[:-1], words[-1])
        words = words[-1:]
    if not any(words) or (len(words) > 1 and not all(re.search("[@.:]", word) for word in words)):
        raise _not_a_sender(sender)
    if "<" in unnamed and words[0].startswith(("@", "*")):  # a sender's own text must not name a domain
        raise _not_a_sender(sender)
    return words


def _refuse_if_unclear(name: list[str], sender: str) -> None:
    for word in filter(_looks_listed, name):
        raise SpamdError(
            f"{_quoted(word)} may be a domain, or only the name that {_quoted(sender)} goes by; "
            "leave it out, or put it on a line of its own"
        )


def _looks_listed(text: str) -> bool:
    """A name has capitals, as a rule, and a domain that somebody means to list has none."""
    return text.islower() and bool(re.fullmatch(r"[\w*-]*(?:\.[\w-]+)+", text))


def _entry(word: str) -> str:
    text = (word if word.isprintable() else visible(word, MAX_SENDER_CHARS)).lower()
    if "\0" in word:
        raise _not_a_sender(word)
    if _is_ip_address(text):
        raise SpamdError(
            f"{_quoted(word)} is an IP address, and the lists go by mail addresses and domains; "
            "for a client, the administrator can write one of the [[rules]] with `client` (docs/rules.md)"
        )
    rest = _EVERYBODY_AT.sub("", text)
    local, at, domain = (read_mailbox(f"<{rest}>").address if '"' in rest else rest).rpartition("@")
    entry = local + at + (domain := ascii_domain(domain))
    is_address = _LOCAL_PART.fullmatch(local) and rest == text and not re.search(r"[(),;:\[\]]", local)
    if not (_DOMAIN.fullmatch(domain) and (is_address or not at)):
        raise _not_a_sender(word)
    if is_suffix(entry) and not text.endswith(f"*.{rest}"):
        raise SpamdError(
            f"{_quoted(word)} would cover every domain that ends in .{in_unicode(entry)}; "
            f"give the sender's whole address or domain, or write *.{in_unicode(entry)} if you mean them all"
        )
    return checked(entry)


def _is_ip_address(text: str) -> bool:
    """Or a network, or the first numbers of one."""
    text = text.strip("[]").removeprefix("ipv6:").partition("/")[0].rstrip("]")
    try:
        return bool(_NUMBERS.fullmatch(text) or ipaddress.ip_address(text))
    except ValueError:
        return False


def _not_a_sender(text: str) -> SpamdError:
    return SpamdError(
        f"expected an address or a domain, such as ann@example.org or example.org, not {_quoted(text)}"
    )


def _quoted(text: str) -> str:
    return f"“{printable(text, 100)}”"
