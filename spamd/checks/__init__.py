"""Checks find the facts about a message that its words do not show, and give them as signals.

`gather.py` lists them and runs them. Each has a NAME, and a function `check(incoming, settings)`.
"""

from typing import NamedTuple

from spamd.mail.envelope import Envelope
from spamd.mail.message import Message


class Incoming(NamedTuple):
    raw: bytes
    message: Message
    envelope: Envelope
