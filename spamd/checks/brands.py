"""Whether a message is from the well-known firm or office that it names."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from spamd.checks import Incoming, known, tables
from spamd.checks.author import Author, words_of
from spamd.checks.known import Brand, Mention
from spamd.evidence import AUTHENTICATED, INDIRECT, UNAUTHENTICATED, Signal
from spamd.mail.domains import label_of, within
from spamd.mail.message import REMEMBERED, Message
from spamd.site import Site

NAME = "brand"
BILL_CHARS = 2000  # of the text, and of an attachment

# The strongest first. They are degrees of one fact, so a message gets only one.
_DETAILS = {
    "disguised": "The sender's name is a disguised spelling of {brand}.",
    "look-alike": "The sender's domain, {domain}, is made to look like that of {brand}.",
    "name": "The sender's name is {brand}, but {domain} is not known to be theirs.",
    "call-back": "It asks for a phone call about a charge by {brand}, but is not from them.",
    "namesake": "The sender's name and domain both say {brand}, but {domain} is not known to be theirs.",
    "mention": "The sender's name mentions {brand}, but {domain} is not known to be theirs.",
    "in-domain": "The sender's domain, {domain}, has the name of {brand}, but is not known to be theirs.",
    "copyright": "The text is signed as {brand}'s, but {domain} is not known to be theirs.",
    "subject": "The subject names {brand}, but {domain} is not known to be theirs.",
}
_COPYRIGHT = re.compile(r"©[\s\d,\u2013-]*+(.{1,40})")
_AMOUNT = re.compile(r"[$£€]\s?\d|\d\s?USD|USD\s?\d")
_PHONE = re.compile(r"\d\d\d\W{1,3}\d{3}\W{1,3}\d{4}(?!\d)")
_UNDO = re.compile(r"cancel|refund|dispute|authori[sz]e")


def check(incoming: Incoming, site: Site) -> list[Signal]:
    if not (author := incoming.author) or within(author.domain, site.settings.users.all_domains):
        return []
    owner, found, domain = author.owner, incoming.found, author.domain
    if not author.is_free_mail and (owner or within(domain, tables.words("governments"))):
        if UNAUTHENTICATED in found and INDIRECT not in found:
            return [Signal(f"{NAME}.forged", f"It claims to be from {domain}, but has no proof of that.")]
        if not (owner and owner.is_open):
            detail = f"It is really from {domain}, which is well known."
            return [Signal(f"{NAME}.genuine", detail)] if AUTHENTICATED in found else []
    claims = _remembered_claims(author)
    if not author.is_service:
        claims += tuple([one for one in _named(incoming.message) if not _is_like_domain(one[1], domain)])
    if not claims:
        return []
    brands = dict(claims)
    kind = next(filter(brands.__contains__, _DETAILS))
    detail = _DETAILS[kind].format(brand=brands[kind].name, domain=domain or "its address")
    return [Signal(f"{NAME}.{kind}", detail)]


@lru_cache(REMEMBERED)
def _remembered_claims(author: Author) -> tuple[tuple[str, Brand], ...]:
    return tuple(_claims(author))


def _claims(author: Author) -> Iterator[tuple[str, Brand]]:
    is_service = author.is_service  # surveys and shops write in a brand's name
    for mention in known.mentions(author.words):
        if not mention.brand.is_at(author.domain) and (kind := _kind_of(mention, author)):
            yield "mention" if is_service and kind == "name" else kind, mention.brand
    if (brand := known.unspaced_brand(author.name)) and not brand.is_at(author.domain):
        yield "mention" if is_service or author.domain.endswith((".co.jp", ".or.jp")) else "name", brand
    if borrowed := known.borrowed_by(author.domain):
        yield "look-alike" if borrowed[1] else "in-domain", borrowed[0]


def _named(message: Message) -> Iterator[tuple[str, Brand]]:
    """Honest mail talks about brands too, so these are weak."""
    excerpt = message.excerpt
    for brand in _surely_named(excerpt.subject):
        yield "subject", brand
    if unspaced := known.unspaced_brand(excerpt.subject):
        yield "subject", unspaced
    if "©" in excerpt.text and (holder := _COPYRIGHT.search(excerpt.text)):
        yield from (("copyright", one.brand) for one in known.mentions(words_of(holder[1])) if not one.start)
    # A false bill has no link that a filter could follow. The victim is to phone, and have it cancelled.
    if not message.links:
        text = " ".join([part[:BILL_CHARS] for part in (excerpt.text, *excerpt.attached[:1])])
        has_currency = "$" in text or "£" in text or "€" in text or "USD" in text
        if has_currency and _UNDO.search(text.lower()) and _PHONE.search(text) and _AMOUNT.search(text):
            yield from (("call-back", brand) for brand in _surely_named(text))


def _surely_named(text: str) -> Iterator[Brand]:
    words = words_of(text)
    for brand, _, end in known.mentions(words):
        if not brand.is_ambiguous or not tables.words("roles").isdisjoint(words[end : end + 1]):
            yield brand


def _is_like_domain(brand: Brand, domain: str) -> bool:
    return brand.is_at(domain) or known.letters(brand.name) in domain


def _kind_of(mention: Mention, author: Author) -> str:
    """A name claims to be the brand if its other words could be those of one of the brand's departments."""
    brand, spelling = mention.brand, known.letters(mention.brand.name)
    is_spread = mention.end - mention.start == len(spelling) > 3
    if is_spread or spelling not in _without_accents(author.name):
        return "disguised" if not brand.is_ambiguous or not author.name.isascii() else "mention"
    others = {*author.words[: mention.start], *author.words[mention.end :]} - tables.words("fillers")
    roles = others & tables.words("roles")
    is_claim = not any(map(str.isalpha, others - roles))
    is_in_domain = not author.is_free_mail and spelling in label_of(author.domain).replace("-", "")
    if brand.is_ambiguous and not (roles and is_claim):
        is_person = author.is_free_mail and spelling in author.local
        is_named = is_claim or author.words[mention.start - 1 :] == ("from", spelling)
        return "mention" if is_named and not (is_person or is_in_domain) else ""
    if is_in_domain and not (known.is_throw_away(author.domain) or known.is_hosted(author.domain)):
        # So are a brand's own lesser domains, and its dealers'.
        return "namesake" if is_claim and not brand.is_ambiguous else "in-domain"
    return "name" if is_claim else "mention"


def _without_accents(name: str) -> str:
    """Wide letters are at home in Japanese."""
    parts = (unicodedata.normalize("NFKD" if "\uff00" <= char <= "\uff5e" else "NFD", char) for char in name)
    return "".join(filter(str.isalnum, "".join(parts).lower()))
