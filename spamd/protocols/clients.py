"""What one worker's connections share: who is let in, memory for large messages, and when to hang up."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from enum import StrEnum
from functools import lru_cache, partial
from ipaddress import IPv4Network, IPv6Network, ip_address
from time import monotonic

from spamd.mail.networks import unmapped
from spamd.pipeline.pipeline import Pipeline
from spamd.protocols.room import Rooms
from spamd.protocols.spool import Spool

QUIET_SECONDS = 1.0  # a client that spoke since then is about to send its message

log = logging.getLogger("spamd")


class Refusal(StrEnum):
    UNTRUSTED = "this address is not in trusted_networks"
    FULL = "limits.connections is reached"


def network_test(networks: Iterable[IPv4Network | IPv6Network]) -> Callable[[str], bool]:
    """Whether a peer is in one of the networks. A Unix socket's peer ("") is: the file's mode chose it."""
    networks = tuple(networks)

    @lru_cache(maxsize=1024)
    def contains(peer: str) -> bool:
        if not peer:
            return True
        try:
            address = ip_address(peer)
        except ValueError:
            return False
        address = unmapped(address)
        return any(address in network for network in networks)

    return contains


def peer_of(transport: asyncio.BaseTransport) -> str:
    name = transport.get_extra_info("peername")
    if isinstance(name, tuple):
        return str(name[0])
    # A TCP peer that is already gone has no name either, and must not pass for a Unix socket's.
    return "" if isinstance(transport.get_extra_info("sockname"), str) else "unknown"


def close_now(transport: asyncio.WriteTransport) -> None:
    """`close` alone would wait for ever for a peer that does not read."""
    if transport.get_write_buffer_size():
        transport.abort()
    else:
        transport.close()


class Client:
    """One connection to a listener."""

    _transport: asyncio.Transport
    heard_at = 0.0
    waiting = False  # for us, so that its silence is not idleness

    @property
    def mid_message(self) -> bool:
        raise NotImplementedError

    @property
    def may_be_silent(self) -> bool:
        return self.waiting

    def leave(self) -> None:
        """Called again and again while the worker stops. It goes when that interrupts nothing."""
        if not self.mid_message and monotonic() - self.heard_at > QUIET_SECONDS:
            self.hang_up()

    def hang_up(self) -> None:
        close_now(self._transport)


class Clients:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.settings = settings = pipeline.settings
        self.limits = settings.limits
        self.stopping = self.out_of_time = False
        self.open: set[Client] = set()
        self.tasks: set[asyncio.Task[None]] = set()
        self.new_spool = partial(Spool, settings.limits.message_bytes, settings.state_dir)
        self.may_send = network_test(settings.trusted_networks)
        self.may_ask = network_test(settings.trusted_networks + settings.spamc.tell_networks)
        self.may_tell = network_test(settings.spamc.tell_networks)
        self.rooms = Rooms()
        self._loop = asyncio.get_running_loop()
        self._quiet_until = 0.0

    def admit(self, client: Client, peer: str, is_allowed: Callable[[str], bool]) -> Refusal | None:
        if not is_allowed(peer):
            refusal = Refusal.UNTRUSTED
        elif len(self.open) >= self.limits.connections:
            refusal = Refusal.FULL
        else:
            client.heard_at = monotonic()
            self.open.add(client)
            return None
        self.log_refusal(peer, refusal)
        return refusal

    def log_refusal(self, peer: str, problem: object) -> None:
        """Logs at most one line a second, so that a broken client cannot fill the disk."""
        if (now := monotonic()) >= self._quiet_until:
            self._quiet_until = now + 1
            log.warning("refused a client at %s: %s", peer or "a Unix socket", problem)

    def start(self, work: Coroutine[None, None, None]) -> None:
        """Runs work that must finish even if its client leaves."""

        async def run() -> None:
            try:
                await work
            finally:  # a callback would cost another turn of the loop
                self.tasks.discard(task)

        self.tasks.add(task := self._loop.create_task(run()))

    def has_time(self) -> bool:
        """Whether a delivery may still begin. One that has begun is waited for, or it would be repeated."""
        return not self.out_of_time

    def drop_silent(self) -> None:
        now = monotonic()
        for client in list(self.open):
            if client.may_be_silent:
                client.heard_at = now
            elif now - client.heard_at > self.limits.idle_seconds:
                client.hang_up()
