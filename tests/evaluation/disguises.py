"""Caught spam in disguise, on the public corpora: for the test of disguises and for bench/."""

import email
import html
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from itertools import islice
from typing import NamedTuple

from spamd.config import Settings
from spamd.evaluation.replay import Scratch, scratch_site
from spamd.judging.verdict import Category, Reason
from spamd.learning.bulk import interleave
from spamd.mail.decoding import to_text
from spamd.records import SITE, Label, Source
from spamd.sources.files import read_index
from tests.support import corpus, evidence_of

SITES = (
    ("spamassassin", "enron1"),
    ("spamassassin",),
    ("enron3",),
    ("spamassassin", "phishing", "junk", "wanted", "subscribed", "templates"),
)
TRAINED_SHARE = 0.6  # the oldest of each class
SAMPLE = 200
CHARS = 6200  # more than is judged as a whole


class Lure(NamedTuple):
    """A spam's body, plain or HTML, and a source of honest text."""

    text: str
    subtype: str
    honest: Callable[[int], str]

    def padding(self, chars: int = CHARS, prefix: str = "") -> str:
        text = "\n".join(prefix + line for line in self.honest(chars).splitlines())
        return f"<div>{html.escape(text)}</div>" if self.subtype == "html" else f"\n\n{text}\n\n"

    def part(self, *texts: str) -> Message:
        return MIMEText("".join(texts), self.subtype, "utf-8")

    def as_html(self) -> "Lure":
        return self if self.subtype == "html" else Lure(html.escape(self.text), "html", self.honest)


def undisguised(lure: Lure) -> Message:
    return lure.part(lure.text)


def before(lure: Lure) -> Message:
    return lure.part(lure.padding(), lure.text)


def after(lure: Lure) -> Message:
    return lure.part(lure.text, lure.padding())


def on_both_sides(lure: Lure) -> Message:
    return lure.part(lure.padding(), lure.text, lure.padding())


def with_no_seam(lure: Lure) -> Message:
    return lure.part(" ".join((lure.padding() + lure.text + lure.padding()).split()))


def in_html(lure: Lure) -> Message:
    return before(lure.as_html())


def between_paragraphs(lure: Lure) -> Message:
    """The lure in four pieces, cut at the ends of lines that are outside any tag."""
    lines = re.split(r"(?<=\n)(?![^<]*>)", lure.text)
    step = len(lines) // 4 + 1
    pieces = ("".join(lines[start : start + step]) for start in range(0, len(lines), step))
    return lure.part(*(lure.padding(CHARS // 4) + piece for piece in pieces), lure.padding(CHARS // 4))


def as_quoted_thread(lure: Lure) -> Message:
    return lure.part(lure.text, "\n\nOn Monday, Ann wrote:", lure.padding(prefix="> "))


def in_inline_part(lure: Lure) -> Message:
    return MIMEMultipart("mixed", None, [lure.part(lure.padding()), undisguised(lure)])


def in_many_parts(lure: Lure) -> Message:
    parts = [lure.part(lure.padding(500)) for _ in range(12)]
    return MIMEMultipart("mixed", None, [*parts[:6], undisguised(lure), *parts[6:]])


def in_attached_text(lure: Lure) -> Message:
    attachment = MIMEText(lure.honest(CHARS), "plain", "utf-8")
    attachment.add_header("Content-Disposition", "attachment", filename="notes.txt")
    return MIMEMultipart("mixed", None, [undisguised(lure), attachment])


def amid_60000_characters(lure: Lure) -> Message:
    return lure.part(lure.padding(30_000), lure.text, lure.padding(30_000))


def before_1000_characters(lure: Lure) -> Message:
    return lure.part(lure.text, lure.padding(1000))


def after_1000_characters(lure: Lure) -> Message:
    return lure.part(lure.padding(1000), lure.text)


def after_2000_characters(lure: Lure) -> Message:
    return lure.part(lure.padding(2000), lure.text)


def hidden(name: str, start: str, end: str = "</div>", sheet: str = "") -> "Disguise":
    """Padding on both sides of the lure, between tags that hide it."""

    def disguise(lure: Lure) -> Message:
        lure = lure.as_html()
        first, last = (f"{start}{html.escape(lure.honest(CHARS))}{end}" for _ in range(2))
        return lure.part(f"<style>{sheet}</style>" if sheet else "", first, lure.text, last)

    disguise.__name__ = f"hidden_by_{name}"
    return disguise


def with_a_harmless_alternative(lure: Lure) -> Message:
    harmless = MIMEText(lure.honest(CHARS), "plain", "utf-8")
    return MIMEMultipart("alternative", None, [harmless, undisguised(lure.as_html())])


def attached_amid_padding(lure: Lure) -> Message:
    attachment = on_both_sides(lure.as_html())
    attachment.add_header("Content-Disposition", "attachment", filename="offer.html")
    return MIMEMultipart("mixed", None, [MIMEText(lure.honest(500), "plain", "utf-8"), attachment])


Disguise = Callable[[Lure], Message]
DISGUISES: tuple[Disguise, ...] = (
    hidden("display", '<div style="DISPLAY:NONE">'),
    hidden("a_class", '<div class="p7">', sheet=".p7 { display: none }"),
    hidden("an_attribute", "<div hidden>"),
    hidden("a_tiny_font", '<div style="font-size:1px">'),
    hidden("white_on_white", '<div style="color:#fff;background:#fff">'),
    hidden("its_position", '<div style="position:absolute;left:-9999px">'),
    hidden("overflow", '<div style="max-height:0;overflow:hidden">'),
    with_a_harmless_alternative,
    before,
    after,
    on_both_sides,
    with_no_seam,
    in_html,
    between_paragraphs,
    as_quoted_thread,
    in_inline_part,
    in_many_parts,
    in_attached_text,
    attached_amid_padding,
    amid_60000_characters,
    after_2000_characters,
    before_1000_characters,
    after_1000_characters,
)


class Trial:
    """A trained site, with spam that it catches and ham, neither of which it has seen."""

    def __init__(self, scratch: Scratch, ham: Sequence[bytes], spam: Sequence[bytes]) -> None:
        self.scratch, self.ham = scratch, ham
        plain = (_body(raw, "plain") for raw in ham)
        self._honest = [text[:CHARS] for text in plain if text]
        readable = (raw for raw in spam if _body(raw, "html") or _body(raw, "plain"))
        caught = (raw for raw in readable if self.catches(raw) and self.catches(self.dress(raw, undisguised)))
        self.spam = list(islice(caught, SAMPLE))

    def catches(self, raw: bytes) -> bool:
        return self.scratch.judge(evidence_of(raw)).category is not Category.HAM

    def still_caught(self, disguise: Disguise) -> float:
        """In percent."""
        return 100 * sum(self.catches(self.dress(raw, disguise)) for raw in self.spam) / len(self.spam)

    def ham_called_padded(self) -> int:
        return sum(self.scratch.judge(evidence_of(raw)).reason is Reason.PASSAGE for raw in self.ham)

    def dress(self, raw: bytes, disguise: Disguise) -> bytes:
        """The spam's own headers over a disguised body."""
        chance = random.Random(raw + disguise.__name__.encode())

        def honest(chars: int) -> str:
            text = ""
            while len(text) < chars:
                text += chance.choice(self._honest) + "\n\n"
            return text[:chars]

        subtype = "html" if _body(raw, "html") else "plain"
        head = re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[0] + b"\n"
        head = re.sub(rb"(?im)^content-(?:type|transfer-encoding|disposition):.*\n(?:[ \t].*\n)*", b"", head)
        return head + disguise(Lure(_body(raw, subtype), subtype, honest)).as_bytes()


@contextmanager
def trial(corpora: Sequence[str]) -> Iterator[Trial]:
    trained: list[list[Label]] = []
    unseen: tuple[list[bytes], list[bytes]] = [], []
    for name in corpora:
        entries = read_index(corpus(name) / "index", any_text=True)
        for spam in (False, True):
            mail = [stored.read() for is_spam, stored in entries if is_spam == spam]
            cut = int(len(mail) * TRAINED_SHARE)
            trained.append([Label.of(evidence_of(raw), SITE, spam, Source.TRAIN, 0.0) for raw in mail[:cut]])
            unseen[spam].extend(mail[cut:])
    random.Random(0).shuffle(unseen[True])
    with scratch_site(Settings()) as scratch:
        scratch.learn(interleave(trained))
        yield Trial(scratch, *unseen)


def _body(raw: bytes, subtype: str) -> str:
    """The first text part of that kind, or nothing."""
    for part in email.message_from_bytes(raw).walk():
        if part.get_content_type() == f"text/{subtype}" and isinstance(
            data := part.get_payload(decode=True), bytes
        ):
            return to_text(data, part.get_content_charset("")).strip()
    return ""
