"""Whether From and Reply-To are those of somebody who means to be recognised and answered."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from spamd.checks import Incoming, known, tables
from spamd.checks.author import ADDRESS, Author
from spamd.checks.lettering import disguise_in, is_random, is_styled
from spamd.evidence import INDIRECT, Signal
from spamd.mail.addresses import MAX_CHARS, read_mailbox
from spamd.mail.decoding import decode_words
from spamd.mail.domains import DOMAIN, domain_of, is_free_mail, label_of, organisation, party, within
from spamd.mail.message import REMEMBERED, Message
from spamd.site import Site

NAME = "sender"
DEEP = 3  # labels in front of the organisation's
LONG_NAME = 7  # words

_DETAILS = {
    "no-domain": "The sender's address has no domain that could exist.",
    "malformed": "The From header is written as no mail program writes it.",
    "hosted": "The sender's domain, {domain}, is one that a hosting service hands out to anybody.",
    "odd-ending": "The sender's domain, {domain}, has an ending that is mostly used for spam.",
    "random-domain": "The sender's domain, {domain}, looks made up by a program.",
    "random-address": "The sender's address looks made up by a program.",
    "disguised": "The sender's name has letters that are not what they seem.",
    "slogan": "The sender's name is an advertisement, and not a name.",
    "other-address": "The sender's name shows another address than the real one, at {domain}.",
    "office": "The sender's name is that of an office, but the address is a free one at {domain}.",
    "unrelated": "Neither the sender's name nor the text has anything to do with {domain}.",
    "pseudonym": "The sender's name is not in the address.",
    "odd-host": "The sender's domain, {domain}, starts with a word that is unusual for mail.",
    "reply-free-mail": "Replies go to a free mailbox that is not the sender's.",
    "reply-elsewhere": "Replies go to another domain than {domain}.",
}
# A name beside an address that is really a mailbox of its own, or a space inside the brackets.
_MALFORMED = re.compile(r'\A[^"<@(]*,[\s_,]*+<|\A"[^"]*+"\s*+,|\s>\Z|<"[^"<>]*@|>[^<>]*+<')
_SLOGAN = re.compile(" , |\\|\\||[!?$%€£*#\u2600-\u27bf\u2b50\U0001f300-\U0001faff]|__|\\A[_.-]")
_PIECES = re.compile(r"[A-Za-z0-9]+")
_SERIAL = re.compile(r"\A[^+]*[0-9]{5}")
_LOCAL_PART = re.compile(r"(?<![\w.+-])([\w.+-]++)@[^@]*+\Z")


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if not (author := incoming.author):
        return []
    is_known = author.is_service or bool(within(author.domain, site.settings.users.all_domains))
    facts = [*_of_from(author, is_known)]
    if not (is_known or INDIRECT in incoming.found):  # a list puts its own address in From or in Reply-To
        facts += _of_name(author, incoming.message)
        facts += _of_replies(author, incoming.message.fields)
    return [Signal(f"{NAME}.{fact}", _DETAILS[fact].format(domain=author.domain)) for fact in facts]


@lru_cache(REMEMBERED)
def _of_from(author: Author, is_known: bool) -> tuple[str, ...]:
    return *_of_writing(author), *(() if is_known else _of_address(author))


def _of_writing(author: Author) -> Iterator[str]:
    written = author.written
    if not DOMAIN.fullmatch(author.domain):
        yield "no-domain"
    elif _MALFORMED.search(written):
        yield "malformed"
    if disguise_in(shown := decode_words(written)) or is_styled(shown):
        yield "disguised"
    elif _SLOGAN.search(author.name) or (len(author.words) >= LONG_NAME and not author.says_via):
        yield "slogan"


def _of_address(author: Author) -> Iterator[str]:
    domain = author.domain
    if not author.is_free_mail:
        if is_hosted := known.is_hosted(domain):
            yield "hosted"
        elif known.is_throw_away(domain):
            yield "odd-ending"
        is_deep = domain.count(".") - author.organisation.count(".") > DEEP
        if is_deep or ("xn--" not in domain and any(map(is_random, _PIECES.findall(domain)))):
            yield "random-domain"
        elif not is_hosted and _is_odd_host(author):
            yield "odd-host"
    if (local := _LOCAL_PART.search(author.written[-MAX_CHARS:])) and not author.says_via:
        pieces = _PIECES.findall(local[1].partition("+")[0])
        is_numbered = not author.is_free_mail and _SERIAL.search(local[1])
        if is_numbered or any(is_random(one) and not _is_named(one.lower(), author.words) for one in pieces):
            yield "random-address"


def _is_odd_host(author: Author) -> bool:
    """Spammers spread their mail over many names, so that none gets a reputation. Schools have faculties."""
    host = author.domain.removesuffix(author.organisation).partition(".")[0]
    if len(host) < 3 or not author.organisation.endswith((".com", ".net", ".co", ".info", ".biz")):
        return False
    return not ("mail" in host or host in author.words or host.startswith(tuple(tables.words("hosts"))))


def _of_name(author: Author, message: Message) -> Iterator[str]:
    if author.says_via or not (author.words and author.address):
        return
    if "@" in author.name and (shown := ADDRESS.search(author.name.lower())):
        if organisation(shown[1]) != author.organisation:
            yield "other-address"
    elif author.is_free_mail and not tables.words("roles").isdisjoint(author.words):
        yield "office"
    elif not _is_related(author):
        # A person's name seldom matches their employer's domain, but a firm names itself in its mail.
        excerpt = message.excerpt
        if author.is_free_mail:
            yield "pseudonym"
        elif excerpt.markup and message.links:
            label = label_of(author.domain).replace("-", "")
            if label not in excerpt.text.lower().replace(" ", ""):
                yield "unrelated"


@lru_cache(REMEMBERED)
def _is_related(author: Author) -> bool:
    """A name in another script cannot be compared."""
    words = author.words
    if _is_named(author.address, words) or not "".join(words).isascii():
        return True
    initials = "".join([word[0] for word in words[:3]])
    return len(words) > 1 and (author.local.startswith(initials[:2]) or initials in author.organisation)


def _is_named(text: str, words: Sequence[str]) -> bool:
    """An address often has only the start of a name."""
    return any(word[:4] in text for word in words if len(word) > 2 or len(words) == 1)


def _of_replies(author: Author, fields: dict[str, str]) -> Iterator[str]:
    if not (written := fields.get("reply-to")) or author.says_via:
        return
    address = read_mailbox(written).address
    if not (domain := domain_of(address)) or party(address) == party(author.address):
        return
    label = label_of(author.domain)
    if is_free_mail(domain) and (author.is_free_mail or label not in address):  # a small club has both
        yield "reply-free-mail"
    elif label not in domain.split(".") and address not in f"{fields.get('to')} {fields.get('cc')}".lower():
        yield "reply-elsewhere"
