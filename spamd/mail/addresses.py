"""The address and the display name that a reader is shown for a header such as From. Nothing here raises.

The standard library reads addresses, but on the damaged headers that readers put up with it gives the
display name, or nothing, and not the same in every version of Python. So the name is set aside first.
"""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from spamd.mail.decoding import ENCODED_WORD, decode_words
from spamd.mail.structured import QUOTED, unquoted, without_comments
from spamd.mail.text import printable, visible

MAX_HEADER_CHARS = 102_400  # Postfix cuts a header here
MAX_CHARS = 250  # of an address or a name

_ATOMS = r"[\w.!#$%&'*+/=^`{|}~-]"
_PLAIN = rf"{_ATOMS}{{1,100}}+@[\w.-]{{1,140}}+(?<!\.)"
_ORDINARY = re.compile(rf'("[^"\\]*+"|[^"(<]*+)\s*+<((?a:{_PLAIN}))>|((?a:{_PLAIN}))')
_NEEDS_NO_QUOTES = re.compile(rf'"({_ATOMS}++)"')
_NEEDS_NO_READING = re.compile(r"(?:[\w+-]{1,40}\.){0,4}[\w+-]{1,40}")
_QUOTED = re.compile(QUOTED)
_QUOTED_OR_STRAY = re.compile(rf'{QUOTED}|(?P<stray>"[\s\S]*+)')
_BRACKETED = re.compile(r"<([^<>]*+)(?:>|\Z)")
_BARE = re.compile(r"(?<![^\s,;:>])(?:[^\s,;:<>@]++\s*+@\s*+)+[^\s,;<>]++")
_ROUTE = re.compile(r'\A[^:"]*+:(?=.*@)')  # RFC 5322, 4.4; or "mailto:"
_LISTED = re.compile(r'(?:"[^"]{0,250}"|\([^()]{0,250}\)|[^,;])+')
_SPACED_DOT = re.compile(r" \. ?|\. ")
_MASK = "\0"


class Mailbox(NamedTuple):
    address: str  # in lower case, with its domain in ASCII; empty if the header shows none
    phrase: str  # the display name as it is written

    @property
    def name(self) -> str:
        text = _QUOTED.sub(lambda quoted: unquoted(quoted[0][1:-1]), self.phrase[: 4 * MAX_CHARS])
        return printable(visible(decode_words(text), MAX_CHARS))


def read_mailbox(value: str) -> Mailbox:
    """The first mailbox of a header's value, whose encoded words are not yet decoded."""
    if plain := _ORDINARY.fullmatch(value):
        return Mailbox((plain[2] or plain[3]).lower(), plain[1] or "")
    return _read_unusual(value[:MAX_HEADER_CHARS])


def read_mailboxes(value: str) -> list[Mailbox]:
    """All those of a header such as To."""
    return [
        mailbox
        for one in _LISTED.findall(value[:MAX_HEADER_CHARS])
        if (mailbox := read_mailbox(one.strip())).address
    ]


def ascii_address(address: str) -> str:
    """With its domain in ASCII, and on one line."""
    local, at, domain = printable(address).rpartition("@")
    return f"{local}@{ascii_domain(domain)}" if at else domain


def spellings(address: str) -> list[str]:
    """The ways in which a person may have listed this address: with its domain in ASCII, and in Unicode."""
    local, _, domain = address.lower().rpartition("@")
    domains = [domain := ascii_domain(domain)]
    if "xn--" in domain:
        domains.append(unicode_domain(domain))
    return [f"{local}@{domain}" for domain in domains] if "@" in address else []


def ascii_domain(domain: str) -> str:
    """As the DNS has it. The standard library would turn ß into ss, which is another owner's domain."""
    domain = domain.lower()
    if not domain.isascii():
        import idna

        domain = domain[-MAX_CHARS:]
        with suppress(UnicodeError):
            domain = idna.encode(domain, uts46=True).decode()
        with suppress(UnicodeError):  # what only the older rules allow, such as emoji
            domain = domain.encode("idna").decode()
    return domain.rstrip(".")


def unicode_domain(domain: str) -> str:
    import idna

    with suppress(UnicodeError):
        return idna.decode(domain)
    with suppress(UnicodeError):
        return domain.encode().decode("idna")
    return domain


@lru_cache(16)
def _read_unusual(value: str) -> Mailbox:
    value = without_comments(value.replace("\n", "").replace(_MASK, ""))
    unworded = ENCODED_WORD.sub(_mask, value)
    masked = _QUOTED_OR_STRAY.sub(lambda text: text["stray"] or _mask(text), unworded)
    found = _bracketed(masked)
    if not found and value.count('"') % 2:  # a stray quote may have paired with one after the bracket
        found = _bracketed(unworded)
    if found and "@" in (address := value[found.start(1) : found.end(1)]):
        return Mailbox(_address(address), value[: found.start()])
    # Even empty brackets make a display name of what stands beside them.
    masked = ",".join(" " * len(one) if "<" in one else one for one in masked.split(","))
    if bare := _BARE.search(masked):
        return Mailbox(_address(value[bare.start() : bare.end()]), value[: bare.start()].rstrip(",;: "))
    return Mailbox("", value[: found.start()] if found else value)


def _mask(text: re.Match[str]) -> str:
    return _MASK * len(text[0])


def _bracketed(masked: str) -> re.Match[str] | None:
    """The last brackets of the first mailbox, with an address if any have one. Earlier ones are its name."""
    best = None
    end = 0
    for found in _BRACKETED.finditer(masked):
        if best and "@" in best[1] and "," in masked[end : found.start()]:
            break
        if not best or "@" in found[1] or "@" not in best[1]:
            best = found
        end = found.end()
    return best


def _address(text: str) -> str:
    text = visible(text, MAX_HEADER_CHARS)
    if text.startswith('"') and text.endswith('"') and text.count('"') == 2:
        text = text[1:-1]  # readers drop quotes around a whole address
    local, _, domain = _ROUTE.sub("", text).rpartition("@")
    local = _local_part(local)
    # What is too long is cut from the left, since a block goes by how the domain ends.
    domain = ascii_domain(_SPACED_DOT.sub(".", domain.strip()).partition(" ")[0].strip("\"'(),;:"))
    domain = domain[2 - MAX_CHARS :]
    return printable(f"{local.lower()[: MAX_CHARS - 1 - len(domain)]}@{domain}") if domain else ""


def _local_part(text: str) -> str:
    """Without needless quotes and spaces. The library gives up on odd domains, so it gets a plain one."""
    if _NEEDS_NO_READING.fullmatch(text):
        return text
    import email.utils  # slow to load, and ordinary mail does not come here

    lenient: dict[str, Any] = {"strict": False} if hasattr(email.utils, "supports_strict_parsing") else {}
    read = email.utils.getaddresses([f"<{text[-MAX_CHARS:]}@domain>"], **lenient)  # short, for it recurses
    if len(read) == 1 and read[0][1].endswith("@domain"):
        text = read[0][1].removesuffix("@domain")
    return plain[1] if (plain := _NEEDS_NO_QUOTES.fullmatch(text)) else text
