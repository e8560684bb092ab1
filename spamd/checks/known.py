"""Looks names and domains up in the tables of brands, well-known senders and throw-away places."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple

from spamd.checks import tables
from spamd.mail.domains import is_free_mail, label_of, organisation, within
from spamd.mail.likeness import skeleton

LEAST_LETTERS = 5  # shorter names look like each other by chance
_ENDINGS = "com ca com.mx com.br com.ar co.uk ie de at ch fr be nl it es pt pl se dk no fi co.jp in com.au"
_LABEL_PARTS = re.compile(r"[^.-]+")


class Brand(NamedTuple):
    name: str
    domains: tuple[str, ...]  # all the names of one owner have the same
    is_ambiguous: bool

    def is_at(self, domain: str) -> bool:
        """A brand has more countries than the table has, so its label under any country's ending counts."""
        label, _, ending = organisation(domain).partition(".")
        is_country = len(ending.rpartition(".")[2]) == 2 and not is_throw_away(domain)
        if is_country and any(label == label_of(own) for own in self.domains):
            return True
        return bool(within(domain, self.domains))


class Owner(NamedTuple):
    domain: str
    is_open: bool  # anybody can send through it
    is_brand: bool


class Mention(NamedTuple):
    brand: Brand
    start: int  # the first word, and the one after the last
    end: int


class _Index(NamedTuple):
    owners: dict[str, Owner]
    names: dict[str, Brand]  # by skeleton, without spaces
    beginnings: set[str]  # of those
    unspaced: dict[str, Brand]  # names in East Asian scripts


def owner_of(domain: str) -> Owner | None:
    owners = _index().owners
    return owners.get(within(domain, owners))


def is_hosted(domain: str) -> bool:
    """Its name was handed out by a hosting service, and not by a registry."""
    suffix = organisation(domain).partition(".")[2]
    is_private = "." in suffix and (len(ending := suffix.rpartition(".")[2]) > 2 or ending == "io")
    return is_private or bool(within(domain, tables.words("hosting")))


def is_throw_away(domain: str) -> bool:
    return "." in domain and domain.rpartition(".")[2] in tables.words("endings")


def mentions(words: Sequence[str]) -> list[Mention]:
    """Of brands, however they are spelled or split into words. Of those that start together, the longest."""
    _, names, beginnings, _ = _index()
    keys, found = skeleton(" ".join(words)).split(" "), []
    for start, key in enumerate(keys):
        end, longest = start + 1, None
        while key in beginnings:
            if key in names:
                longest = Mention(names[key], start, end)
            if end == len(keys):
                break
            key, end = key + keys[end], end + 1
        if longest and (is_spelled(longest, words) or len(longest.brand.name) >= LEAST_LETTERS):
            found.append(longest)
    return found


def is_spelled(mention: Mention, words: Sequence[str]) -> bool:
    """As the brand spells it, and not merely alike."""
    return "".join(words[mention.start : mention.end]) == letters(mention.brand.name)


def unspaced_brand(text: str) -> Brand | None:
    if text.isascii():
        return None
    text = unicodedata.normalize("NFKC", text)
    unspaced = _index().unspaced
    return unspaced.get(next(filter(text.__contains__, unspaced), ""))


@lru_cache(1024)
def borrowed_by(domain: str) -> tuple[Brand, bool] | None:
    """The brand whose name is a word of somebody else's domain, and whether it is misspelled there."""
    if owner_of(domain) or is_free_mail(domain):
        return None
    chosen = domain.removesuffix(organisation(domain).partition(".")[2])
    words = _LABEL_PARTS.findall(chosen)
    if "xn--" in chosen:
        words = [label_of(domain)]
    for mention in mentions(words):
        is_misspelled = not is_spelled(mention, words)
        if not (mention.brand.is_ambiguous or mention.brand.is_at(domain)):
            return mention.brand, is_misspelled
    return None


@lru_cache(1024)
def letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


@cache
def _index() -> _Index:
    index = _Index({}, {}, set(), {})
    for line in tables.lines("senders"):
        index.owners.update(_owners(line, is_brand=False))
    for line in tables.lines("brands"):
        names, _, domains = line.partition(": ")
        index.owners.update(owners := _owners(domains, is_brand=True))
        for name in names.split(", "):
            brand = Brand(name.lstrip("?"), tuple(owners), name.startswith("?"))
            if name.isascii():
                index.names[key := skeleton(letters(name))] = brand
                index.beginnings.update(accumulate(key))
            else:
                index.unspaced[name] = brand
    return index


def _owners(entries: str, *, is_brand: bool) -> dict[str, Owner]:
    owners = {}
    for entry in entries.split():
        stem = entry.strip("~*")
        for domain in [stem + ending for ending in _ENDINGS.split()] if entry.endswith("*") else [stem]:
            owners[domain] = Owner(domain, entry.startswith("~"), is_brand)
    return owners
