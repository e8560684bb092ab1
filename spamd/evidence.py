"""All that is known about a message: the only input of judging, learning, explaining and replay."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import zstandard
from pydantic_core import PydanticSerializationError, from_json, to_json

from spamd.mail.envelope import Envelope
from spamd.mail.excerpt import FIELD_CHARS, Excerpt
from spamd.mail.message import Message
from spamd.mail.text import printable
from spamd.model.tokens import Vector, vectorise

VERSION = 1  # of the packed form
STORED_CHARS = 100_000  # of a long text, so that a lure can be learned without its padding
ATTACHED_CHARS = 3000  # of all attachments together, in the vector of the whole


class Signal(NamedTuple):
    """A fact that a check found. It travels apart from the excerpt, so no sender's text can pose as one."""

    name: str  # such as "auth.pass"; a missing one means unknown
    detail: str = ""  # a sentence for people, which is never tokenized
    domain: str = ""  # the one that an SPF, DKIM or DMARC result is about
    mailbox: str = ""  # if it holds for one recipient only


# The signals that other code goes by.
GTUBE_FOUND = "gtube.found"
PROGRAM = "attachment.program"
AUTHENTICATED = "auth.pass"  # the domain in From answers for the message
UNAUTHENTICATED = "auth.fail"  # it came from outside, every lookup was answered, and that domain does not
INDIRECT = "auth.indirect"  # it came through a list or a forwarder that proved who it is
OUTGOING = "route.outgoing"
REPUTATION = "reputation"  # how the names start of those that the judge adds
Arrival = tuple[Envelope, list[Signal]]


class Evidence(NamedTuple):
    identity: str = ""
    envelope: Envelope = Envelope()
    sender: str = ""  # the address in From
    excerpt: Excerpt = Excerpt()
    signals: Sequence[Signal] = ()
    message_id: str = ""
    sender_name: str = ""  # the display name in From
    passed: frozenset[int] = frozenset()  # the tests of today's rules that it passes; never stored

    @classmethod
    def of(cls, message: Message, envelope: Envelope, signals: Sequence[Signal]) -> Self:
        message_id = printable(message.fields.get("message-id", ""))
        name = printable(message.sender_name)
        return cls(message.identity, envelope, message.sender, message.excerpt, signals, message_id, name)

    @property
    def subject(self) -> str:
        return printable(self.excerpt.subject)

    @property
    def signal_names(self) -> list[str]:
        return [signal.name for signal in self.signals]

    @property
    def is_outgoing(self) -> bool:
        return bool(self.envelope.login) or OUTGOING in self.signal_names

    def cover(self) -> Self:
        """The message without the text of its attachments."""
        return self._replace(excerpt=self.excerpt._replace(attached=(), uncut=""))

    def apart(self) -> list[Self]:
        """Its own text, and each attachment's, as if that were all. Then none of them drowns another."""
        if not (attached := self.excerpt.attached):
            return []
        alone = (self.excerpt._replace(text=text, attached=(), uncut="") for text in attached)
        return [self.cover(), *(self._replace(excerpt=excerpt) for excerpt in alone)]

    def vector(self) -> Vector:
        return vectorise(*self.texts())

    def texts(self) -> tuple[str, str, list[str], str]:
        """What its features are made of: the subject, the text, the fields and the markup."""
        excerpt, text = self.excerpt, self.excerpt.text
        for attached in excerpt.attached:
            text += f" {attached[: ATTACHED_CHARS // len(excerpt.attached)]}"
        fields = [f"{name.replace('-', '')} {value}" for name, value in excerpt.headers.items()]
        fields += [f"part {part}" for part in excerpt.parts]
        fields += [f"link {link}" for link in excerpt.links]
        fields += [f"hidden {excerpt.hidden}"] if excerpt.hidden else []
        if shown := " ".join([words for _, words in excerpt.link_texts]).strip():
            fields.append(f"anchor {shown[:FIELD_CHARS]}")
        return excerpt.subject, text, fields, excerpt.markup

    def arrival(self) -> dict[str, Any]:
        """What cannot be read from the message later. Not its recipients, who may not know of each other."""
        envelope = self.envelope
        origin = {"sender": envelope.sender, "client": envelope.client, "helo": envelope.helo}
        return {"envelope": origin, "signals": [signal[:3] for signal in self.signals]}

    def pack(self) -> bytes:
        uncut = self.excerpt.uncut and self.excerpt.whole_text(STORED_CHARS)
        excerpt = self.excerpt._asdict() | {"uncut": uncut}
        record = self._asdict() | self.arrival() | {"version": VERSION, "excerpt": excerpt}
        del record["passed"]
        return zstandard.compress(_as_json(record), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        record = from_json(zstandard.decompress(packed))
        if (version := record.pop("version")) != VERSION:
            raise ValueError(f"it has version {version}")
        record["envelope"], record["signals"] = read_arrival(record)
        return cls(**record | {"excerpt": Excerpt(**record["excerpt"])})


def _as_json(record: dict[str, Any]) -> bytes:
    try:
        return to_json(record)  # four times as fast
    except PydanticSerializationError:  # an envelope's bytes that are not UTF-8
        return json.dumps(record, ensure_ascii=False).encode(errors="replace")


def read_arrival(record: dict[str, Any]) -> Arrival:
    return Envelope(**record["envelope"]), [Signal(*signal) for signal in record["signals"]]
