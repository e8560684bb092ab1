"""Binds the listening sockets once, in the supervisor, and serves them in each worker."""

import asyncio
import errno
import grp
import os
import resource
import socket
import stat
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from spamd import SpamdError
from spamd.config import Address, Settings
from spamd.pipeline.pipeline import Pipeline
from spamd.protocols.clients import Clients
from spamd.protocols.milter.handover import Handover
from spamd.protocols.milter.server import Milter
from spamd.protocols.relay.delivery import Relay
from spamd.protocols.smtp.server import LmtpProxy, SmtpProxy
from spamd.protocols.spamc.server import Spamc

BACKLOG = 2048
GRACE_SECONDS = 10.0  # for messages in progress, when stopping
WAIT_SECONDS = 60.0  # all that a message can wait for before its last step: the checks, the database, copies
TELL_SOCKET = "spamc.tell_socket"
WEB = "web"


class Listener(NamedTuple):
    name: str  # "smtp", "lmtp", "milter", "spamc", TELL_SOCKET or WEB
    address: Address
    socket: socket.socket
    group: str = ""  # the socket_group that it was given


def configured(settings: Settings, *, web: bool = False) -> dict[str, Address]:
    """The listeners that these settings turn on, by name."""
    tell_socket = settings.spamc.tell_socket
    # In front of an LMTP server it takes one recipient at a time, which nobody would want unasked.
    has_smtp = settings.relay and (settings.relay.scheme != "lmtp" or settings.smtp.model_fields_set)
    addresses = {
        "smtp": settings.smtp.listen if has_smtp else None,
        "lmtp": settings.lmtp.listen if settings.relay else None,
        "milter": settings.milter.listen,
        "spamc": settings.spamc.listen,
        TELL_SOCKET: Address(path=str(tell_socket)) if tell_socket else None,
        WEB: settings.web.listen if web else None,
    }
    return {name: address for name, address in addresses.items() if address}


def bind_listeners(settings: Settings, reuse: Sequence[Listener] = ()) -> list[Listener]:
    """The mail listeners and the web server's. A socket of `reuse` serves again if its address is wanted."""
    wanted, group, listeners = configured(settings, web=True), settings.socket_group, []
    already = {listener.address: listener.socket for listener in reuse}
    leaving = [listener for listener in reuse if listener.address not in wanted.values()]
    with ExitStack() as on_failure:
        for name, address in wanted.items():
            if relay := next((key for key, hop in settings.relays.items() if hop.address == address), ""):
                raise SpamdError(f"{relay} and {_key(name)} are both {address}, so mail would go in a circle")
            replaced = [old.socket for old in leaving if old.address.port == address.port]
            bound = already.pop(address, None) or on_failure.enter_context(
                bind(name, address, group, replaced)
            )
            listeners.append(Listener(name, address, bound, group))
        for old in reuse:
            if old.address.path and old.group != group and old not in leaving:
                _set_group(Path(old.address.path), group)
        on_failure.pop_all()
    return listeners


def bind(
    name: str, address: Address, group: str = "", replaced: Sequence[socket.socket] = ()
) -> socket.socket:
    """A listening socket. `name` is the listener's, such as "milter" or "web", for the error message.

    `replaced` are sockets of our own that have its port, and are about to be closed.
    """
    try:
        listening = _bind_path(Path(address.path), group) if address.path else _bind_port(address, replaced)
    except (OSError, UnicodeError) as error:
        problem = getattr(error, "strerror", None) or str(error)
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            problem = "it is in use by another program, or spamd is already running"
        raise SpamdError(f"cannot listen on {address} ({_key(name)}): {problem}") from None
    listening.setblocking(False)
    return listening


def _key(name: str) -> str:
    return name if "." in name else f"{name}.listen"


def _bind_port(address: Address, replaced: Sequence[socket.socket]) -> socket.socket:
    family, *_, target = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)[0]
    with ExitStack() as on_failure, ExitStack() as afterwards:
        listening = on_failure.enter_context(socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP))
        listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        for sharer in (*replaced, listening) if replaced else ():  # as when 127.0.0.1 becomes 0.0.0.0
            sharer.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            afterwards.callback(sharer.setsockopt, socket.SOL_SOCKET, socket.SO_REUSEPORT, 0)
        listening.bind(target)
        listening.listen(BACKLOG)
        on_failure.pop_all()
    return listening


def _bind_path(path: Path, group: str) -> socket.socket:
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
        path.parent.chmod(0o755)  # whatever the umask: the socket's own mode says who may use it
    _remove_if_stale(path)
    with ExitStack() as on_failure:
        listening = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        listening.bind(str(path))
        # Nobody can connect before `listen`, so there is no moment with the wrong mode.
        path.chmod(0o660)
        if group:
            _set_group(path, group)
        listening.listen(BACKLOG)
        on_failure.pop_all()
    return listening


def _set_group(path: Path, group: str) -> None:
    """With no group, it gets the one that a new socket would have."""
    folder = path.parent.stat()
    usual = folder.st_gid if folder.st_mode & stat.S_ISGID else os.getegid()
    try:
        group_id = (int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid) if group else usual
        os.chown(path, -1, group_id, follow_symlinks=False)
    except (KeyError, OverflowError):
        raise SpamdError(f"socket_group: there is no group {group!r}") from None
    except PermissionError:
        raise SpamdError(f"socket_group: spamd's user must be a member of {group or usual}") from None


def _remove_if_stale(path: Path) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(path.lstat().st_mode):
        raise OSError("something that is not a socket has that name")
    with socket.socket(socket.AF_UNIX) as visitor:
        visitor.setblocking(False)
        if visitor.connect_ex(str(path)) == errno.ECONNREFUSED:
            path.unlink()


def stop_seconds(settings: Settings) -> float:
    """The longest that a process needs to stop: it waits for the next hop's answer to what it has sent."""
    return GRACE_SECONDS + WAIT_SECONDS + settings.limits.relay_seconds


async def serve(
    listeners: Sequence[Listener], handover: Handover, pipeline: Pipeline, stop: asyncio.Event
) -> None:
    """Serves until `stop` is set, then gives messages in progress GRACE_SECONDS to arrive."""
    clients, loop = Clients(pipeline), asyncio.get_running_loop()
    relays = {key: Relay(pipeline.settings, key) for key in pipeline.settings.relays}
    _allow_open_files(3 * clients.limits.connections)  # the client, the next hop and a spool
    milter = partial(Milter, clients, relays.get("milter.relay", relays.get("relay")), handover)

    def protocol(name: str) -> Callable[[], asyncio.Protocol]:
        if name in ("smtp", "lmtp"):
            relay = relays.get(f"{name}.relay", relays["relay"])
            return partial(SmtpProxy if name == "smtp" else LmtpProxy, clients, relay)
        return milter if name == "milter" else partial(Spamc, clients)

    async def resume(connection: socket.socket, state: bytes) -> None:
        with suppress(OSError):  # the mail server has left
            await loop.connect_accepted_socket(partial(milter, state), connection)

    def take_over() -> None:
        if given := handover.take():
            clients.start(resume(*given))

    own = [(protocol(one.name), one.socket.dup()) for one in listeners]  # before a stop can close any
    servers = [await loop.create_server(factory, sock=bound, backlog=BACKLOG) for factory, bound in own]
    loop.add_reader(handover.exit.fileno(), take_over)
    try:
        while not stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), min(1, clients.limits.idle_seconds / 2))
            clients.drop_silent()
            for relay in relays.values():
                relay.close_idle()
    finally:
        loop.remove_reader(handover.exit.fileno())
        for server in servers:
            server.close()
    await _finish(clients)
    for relay in relays.values():
        relay.close_idle(0)


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count + 2048 if hard == resource.RLIM_INFINITY else min(count + 2048, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _finish(clients: Clients) -> None:
    clients.stopping = True
    deadline = monotonic() + GRACE_SECONDS
    await asyncio.sleep(0.01)  # connections that were just accepted have yet to be admitted
    while clients.open or clients.tasks:
        clients.out_of_time = monotonic() > deadline
        for client in list(clients.open):
            if not client.waiting:
                client.leave()
                if clients.out_of_time:
                    client.hang_up()
        await asyncio.sleep(0.02)
