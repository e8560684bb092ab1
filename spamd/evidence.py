"""All that is known about a message: the only input of judging, learning, explaining and replay."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, Self

import zstandard

from spamd.mail.envelope import Envelope
from spamd.mail.excerpt import Excerpt
from spamd.mail.message import Message
from spamd.mail.text import printable
from spamd.model.tokens import Vector, vectorise

VERSION = 1  # of the packed form
ORIGIN = ("sender", "client", "helo", "login")  # what is stored of an envelope; never its other recipients
_ORIGIN_OF = attrgetter(*ORIGIN)


class Signal(NamedTuple):
    """A fact that a check found. It travels apart from the excerpt, so no sender's text can pose as one."""

    name: str  # such as "auth.pass"; a missing one means unknown
    detail: str = ""  # for people, and never tokenized


GTUBE_FOUND, AUTHENTICATED = "gtube.found", "auth.pass"  # the signals that rules go by


class Evidence(NamedTuple):
    identity: str = ""
    envelope: Envelope = Envelope()
    sender: str = ""  # the address in From
    excerpt: Excerpt = Excerpt()
    signals: Sequence[Signal] = ()
    message_id: str = ""

    @classmethod
    def of(cls, message: Message, envelope: Envelope, signals: Sequence[Signal]) -> Self:
        message_id = printable(message.fields.get("message-id", ""))
        return cls(message.identity, envelope, message.sender, message.excerpt, signals, message_id)

    @property
    def subject(self) -> str:
        return printable(self.excerpt.subject)

    @property
    def signal_names(self) -> list[str]:
        return [signal.name for signal in self.signals]

    @property
    def origin(self) -> list[str]:
        return [part and printable(part) for part in _ORIGIN_OF(self.envelope)]

    def vector(self) -> Vector:
        excerpt = self.excerpt
        fields = [f"{name.replace('-', '')} {value}" for name, value in excerpt.headers.items()]
        fields += [f"part {part}" for part in excerpt.parts]
        fields += [f"link {link}" for link in excerpt.links]
        fields += [f"hidden {excerpt.hidden}"] if excerpt.hidden else []
        return vectorise(excerpt.subject, excerpt.text, fields, excerpt.markup)

    def pack(self) -> bytes:
        origin = dict(zip(ORIGIN, self.origin, strict=True))
        record = self._asdict() | {"version": VERSION, "envelope": origin, "excerpt": self.excerpt._asdict()}
        return zstandard.compress(json.dumps(record, ensure_ascii=False).encode(errors="replace"), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """Raises ValueError if it is damaged, or in a form that this release does not know."""
        try:
            record = json.loads(zstandard.decompress(packed))
            if (version := record.pop("version")) != VERSION:
                raise ValueError(f"it has version {version}")
            envelope, excerpt = Envelope(**record["envelope"]), Excerpt(**record["excerpt"])
            signals = [*map(Signal._make, record["signals"])]
            return cls(**record | {"envelope": envelope, "excerpt": excerpt, "signals": signals})
        except (zstandard.ZstdError, KeyError, TypeError) as error:
            raise ValueError(error) from None
