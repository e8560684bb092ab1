"""Where other people's records name a person, and what those records are without the name."""

import json
import re
from contextlib import suppress
from typing import Any

from spamd.evidence import Evidence
from spamd.judging.senders import mailings_of
from spamd.mail.addresses import spellings
from spamd.mail.excerpt import Excerpt
from spamd.mailboxes import Mailboxes
from spamd.model.neighbours import overlap
from spamd.records import SITE, Label, Source

ERASED = "[erased]"  # stands for what comes before the @. The domain stays, since its reputation counts.
SAME_WORDING = 0.85  # a report that stays this like itself still decides its near-copies

# Not the end of a longer address, but maybe that of a link's `%3D`, or of the date in a Message-ID.
_START = r"(?:(?<![\w.+-])(?<!\w')|(?<=%[0-9a-f]{2})|(?<=\d{4}\.)|(?<=[+-])(?=[^\s@=]{1,64}=))"
_END = r"(?![\w-]|\.\w)"
_NAME_BEFORE = re.compile(rf'(?:"[^"]*"\s*|[^,<>"]*)(?=<{re.escape(ERASED)})')


class Person:
    """Known by their address and its aliases, with any tag, and as links and bounce addresses write them."""

    def __init__(self, user: str, mailboxes: Mailboxes) -> None:
        self._mailboxes = mailboxes
        self.mailbox, *self.aliases = mailboxes.addresses_of(user)
        own = self.mailbox, *self.aliases
        self._addresses = {*own, *(other for one in own for other in spellings(one))}
        parts = [one.rpartition("@")[::2] for one in self._addresses if "@" in one]
        # One of these is in any text that names them, however it is escaped.
        self.words = sorted({max(re.findall("[a-z0-9]*", local), key=len) for local, _ in parts})
        names, domains = ("|".join(re.escape(part[side]) for part in parts) for side in (0, 1))
        tag = rf"(?:[{re.escape(mailboxes.delimiter)}][\w.+=-]{{0,64}})?" if mailboxes.delimiter else ""
        self._pattern = re.compile(rf"{_START}((?:{names}){tag})(@|%40|=)({domains}){_END}", re.IGNORECASE)

    def has(self, address: str) -> bool:
        return address in self._addresses or self._mailboxes.plain(address) in self._addresses

    def without(self, value: Any) -> Any:
        """A text, or all the texts in what JSON can hold."""
        if isinstance(value, dict):
            return {key: self.without(one) for key, one in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.without, value))
        if isinstance(value, str) and self._may_be_in(value):
            return self._pattern.sub(self._erased, value)
        return value

    def is_named_in(self, text: str) -> bool:
        return self.without(text) != text

    def _may_be_in(self, text: str) -> bool:
        """Much quicker than the pattern."""
        text = text.lower()
        return any(word in text for word in self.words) and any(
            address.rpartition("@")[2] in text for address in self._addresses
        )

    def _erased(self, found: re.Match[str]) -> str:
        local, at, domain = found.groups()
        return f"{ERASED}{at}{domain}" if self.has(f"{local}@{domain}") else found[0]


def row_without(person: Person, texts: dict[str, str]) -> dict[str, str]:
    """The new values of those columns that change. Of mail that they wrote, the subject goes too."""
    new = {name: _column_without(person, text) for name, text in texts.items()}
    if person.has(texts.get("sender", "")):
        new |= dict.fromkeys(new.keys() & {"subject", "sender_name", "message_id"}, "")
    return {name: text for name, text in new.items() if text != texts[name]}


def _column_without(person: Person, text: str) -> str:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), list | dict):
            return text if (new := person.without(value)) == value else json.dumps(new)
    return person.without(text)


def label_without(person: Person, label: Label, old: Evidence, *, was_theirs: bool) -> tuple[Evidence, bool]:
    """With as much erased as leaves a report its effect, and whether that is all.

    `was_theirs` says that the person has received or labelled this message too.
    """
    excerpt = Excerpt(**person.without(old.excerpt._asdict()))
    headers = {
        name: _NAME_BEFORE.sub("", one) if ERASED in one else one for name, one in excerpt.headers.items()
    }
    new = old._replace(
        envelope=old.envelope._replace(sender=person.without(old.envelope.sender)),
        excerpt=excerpt._replace(headers=headers),
        signals=[signal._replace(detail=person.without(signal.detail)) for signal in old.signals],
        **{name: person.without(getattr(old, name)) for name in ("sender", "sender_name", "message_id")},
    )
    is_author = person.has(old.sender)
    if is_author:
        new = new._replace(sender_name="")
    if is_author or (label.mailbox == SITE and (was_theirs or new != old)):  # nobody else's subject
        new = new._replace(excerpt=new.excerpt._replace(subject=""))
    # Training is not about one message. Trust in an address ends with it, as an allow entry does.
    if new == old or label.source == Source.TRAIN or (is_author and not label.spam):
        return new, True
    candidates = new, new._replace(excerpt=old.excerpt._replace(headers=headers))
    best = next((one for one in candidates if _does_the_same(one, old, spam=label.spam)), old)
    return best, best == new


def _does_the_same(new: Evidence, old: Evidence, *, spam: bool) -> bool:
    """It decides the same near-copies, and stops the same mailings."""
    ours, theirs = (one.cover().vector().wording for one in (new, old))
    is_alike = overlap(ours, theirs) >= SAME_WORDING or not len(theirs)
    return is_alike and (not spam or mailings_of(new) == mailings_of(old))
