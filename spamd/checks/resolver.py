"""DNS for the checks."""

from typing import NamedTuple

from spamd.config import Dns


class DnsError(Exception):
    """No answer: a time-out, a failure or a refusal. It is never evidence of anything."""


class Answer(NamedTuple):
    records: tuple[str, ...]
    exists: bool = True  # False for NXDOMAIN


class Resolver:
    def __init__(self, settings: Dns) -> None:
        self.is_on = settings.servers != ()

    async def ask(self, name: str, kind: str) -> Answer:
        """`kind` is TXT, A, AAAA, MX or PTR."""
        raise DnsError(name)
