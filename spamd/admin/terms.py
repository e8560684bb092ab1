"""What a search asks for, what a decision can be found by, and the index's keys for both.

Addresses, ids and people's names match whole, so that `anna` does not find `joanna`. In a subject or a
domain, a longer word may also be part of one.
"""

import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import NamedTuple

import numpy as np

from spamd.mail.addresses import spellings
from spamd.mail.text import printable
from spamd.mailboxes import Mailboxes
from spamd.records import Decision
from spamd.store.decision_words import Choices, Keys

QUERY_CHARS = 1000
SHORTEST_PART = 4  # bytes; a shorter term must be a whole word, or "ups" would find every "groups"

_PARTS_ASKED = 32  # of one term: more would hardly narrow the search
_WITHOUT_SPACES = "\u0e00"  # from here on lie the scripts that do not part their words
_JSON = json.JSONDecoder()
_WORD = re.compile(r"[^\W_]+")
_GAPS = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))
# What lies around a gap, and around a word: common words make many phrases that no decision has.
_JOINTS = re.compile(rb" (?<=(... ))(?=(...))"), re.compile(rb" (?<=(. ))(?=([^ ]++ .))")
_ACCENTS = re.compile("[\u0300-\u036f]+")
_TOKEN = re.compile(r'[^\s<>()\[\],;"“”„«»]+')
_DECISION_ID = re.compile(r"\bid=([0-9a-f]{16})\b")
# The names that a header or a log line gives its values.
_LABEL = re.compile(r"(?<![^\s<\[])(?:from|to|cc|subject|message-id|return-path|client|helo|mailto|ipv6)[:=]")
_NAME_BEFORE_ADDRESS = re.compile(r'(?<!\S)(?>(?:"[^"]*+"\s*+|[^\s@<>"\[]++\s*+)+)(?=(?:<|\[mailto:)[^<>]*@)')
_SURE_NAME = re.compile(r'(?:\b(?:from|to|cc):.*|"[^"]*"\s*)$')  # any other word may be a term of its own


class Term(NamedTuple):
    """It matches by any one of these."""

    wholes: Sequence[str]  # the ways to write it, if it is an address, an id or one word of a name
    words: Sequence[str] = ()  # all of them in a name
    phrase: str = ""  # in the subject or a domain

    def choices(self) -> Choices:
        parts = _parts(self.phrase).tolist() or _keys(filter(None, [self.phrase]))
        step = -(-len(parts) // _PARTS_ASKED) or 1
        others = _keys(self.words), parts[:-1:step] + parts[-1:] + _joints(self.phrase)[:_PARTS_ASKED]
        return [*([key] for key in _keys(self.wholes)), *filter(None, others)]


def read_query(query: str, mailboxes: Mailboxes | None = None) -> list[Term]:
    """With `mailboxes` it is wider: an address also stands for its mailbox, and no word before one counts."""
    query = _fold(printable(query, QUERY_CHARS))
    if ids := _DECISION_ID.findall(query):  # a pasted X-Spamd-Verdict header stands for its id
        return [Term([one]) for one in ids]
    # The address says who it is. The name may be from an address book, or change from mail to mail.
    query = _NAME_BEFORE_ADDRESS.sub(lambda words: "" if mailboxes else _SURE_NAME.sub("", words[0]), query)
    query = _LABEL.sub(" ", query)
    tokens = dict.fromkeys(token.strip("'‘’.") for token in _TOKEN.findall(query))
    return [term for token in tokens for term in _terms(token, mailboxes)]


def _terms(token: str, mailboxes: Mailboxes | None) -> list[Term]:
    with suppress(ValueError):
        return [Term([token, str(ip_address(token))])]
    local, _, domain = token.rpartition("@")
    if local and domain:
        if mailboxes and "." not in domain:  # it was cut short
            return [*_terms(local, None), *_terms(domain, None)]
        return [Term(sorted({token, mailboxes.name(token) if mailboxes else token}))]
    if not (words := _words(token)):
        return []
    phrase = " ".join(words)
    return [Term([token], words, phrase if len(phrase.encode()) >= SHORTEST_PART else f" {phrase} ")]


class Findable:
    """One decision. Most that are read do not match, so the work is put off until it is needed."""

    def __init__(self, made: Decision) -> None:
        sender, client, helo = _envelope(made.arrival)
        addresses = [*filter(None, (made.mailbox, made.recipient, made.sender, sender))]
        addresses += [other for one in addresses if "xn--" in one for other in spellings(one)]
        ids = made.message_id.strip("<> "), made.queue_id, made.scan_id, client
        self._texts, self._ids, self._addresses = (made.subject, made.sender_name, helo), ids, addresses
        self._all = _fold(" ".join([*self._texts, *ids, *addresses]))

    def matches(self, terms: Sequence[Term]) -> bool:
        """Three tests, each closer and dearer than the last."""
        if not all(map(self._has_pieces, terms)):
            return False
        spaced = _spaced(self._all)
        if not all(term.phrase in spaced or self._may_be_name(term.words) for term in terms):
            return False
        return all(map(self._has, terms))

    def _has_pieces(self, term: Term) -> bool:
        if term.words:
            return all(map(self._all.__contains__, term.words))
        return any(whole.partition("@")[0] in self._all for whole in term.wholes)

    def _may_be_name(self, words: Sequence[str]) -> bool:
        """Only the words of a name may stand apart, or in another order."""
        if len(words) == 1:
            return False
        people = [_fold(one).rsplit("@", 1)[0] for one in (*self._ids, *self._addresses)]
        return all(map(" ".join([_fold(self._texts[1]), *people]).__contains__, words))

    def _has(self, term: Term) -> bool:
        wholes, text = self.contents
        if not wholes.isdisjoint(term.wholes):
            return True
        return bool(term.words) and (term.phrase in text or wholes.issuperset(term.words))

    @cached_property
    def contents(self) -> tuple[set[str], str]:
        """What must be matched whole, and the text of which a part will do."""
        subject, name, helo = map(_fold, self._texts)
        addresses = dict.fromkeys(map(_fold, self._addresses))
        wholes, texts, people = {*map(_fold, self._ids), *addresses}, [subject, helo], [name]
        for address in addresses:
            local, at, domain = address.rpartition("@")
            wholes.add(f"{local.partition('+')[0]}{at}{domain}")
            people.append(local if at else domain)
            texts += [domain] if at else []
        wholes.update(_words(" ".join(people)))
        if "@" in (shown := f"{name} {subject}"):
            wholes.update(token.strip("'.") for token in _TOKEN.findall(shown) if "@" in token)
        if max(name, default="") >= _WITHOUT_SPACES:
            texts.append(name)
        return wholes, "|".join(map(_spaced, dict.fromkeys(texts)))


def keys_of(made: Decision) -> Keys:
    wholes, text = Findable(made).contents
    letters = [f" {word} " for word in text.split() if len(word) == 1]  # too short to have a part
    keys = _keys([*wholes, *letters, _mailbox(made.mailbox)])
    return np.concatenate((np.array(keys + _joints(text), np.uint32), _parts(text)))


def only_mailbox(mailbox: str) -> Choices:
    return [_keys([_mailbox(mailbox)])]


def _envelope(arrival: str) -> Iterable[str]:
    """The sender, client and HELO. The signals, which are most of the record, are left unread."""
    envelope = (
        _JSON.raw_decode(arrival, arrival.index("{", arrival.index('"envelope"')))[0] if arrival else {}
    )
    return [printable(envelope.get(name, "")) for name in ("sender", "client", "helo")]


def _mailbox(mailbox: str) -> str:
    return f"to {mailbox}"


def _fold(text: str) -> str:
    """Without letter case and accents."""
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def _words(text: str) -> list[str]:
    if text.isascii():  # several times faster
        return text.encode().translate(_GAPS).decode().split()
    return _WORD.findall(text)


def _spaced(text: str) -> str:
    return f" {' '.join(_words(text))} "


def _keys(wholes: Iterable[str]) -> list[int]:
    return [zlib.crc32(whole.encode()) for whole in wholes]


def _joints(text: str) -> list[int]:
    data = text.encode()
    return [zlib.crc32(before + after) for joint in _JOINTS for before, after in joint.findall(data)]


def _parts(text: str) -> Keys:
    """Every run of four bytes, as a number."""
    data = text.encode()
    return np.ndarray(max(len(data) - SHORTEST_PART + 1, 0), "<u4", data, strides=(1,))
