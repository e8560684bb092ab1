"""Shows that a listener answers in its own protocol. It sends no mail and teaches nothing."""

import smtplib
import socket
import struct
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from spamd import SpamdError
from spamd.config import Address
from spamd.mail.text import printable

_MILTER_OPTIONS = struct.pack("!IcIII", 13, b"O", 6, 0x1FF, 0x1FFFFF)


def reachable(address: Address) -> Address:
    """Where a client on this machine finds a listener, which may be bound to every interface."""
    return replace(address, host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host))


def probe(name: str, address: Address, timeout: float = 3) -> None:
    """`name` is "smtp", "lmtp", "milter" or "spamc", or a listener's name. Raises SpamdError on failure."""
    protocol = name.partition(".")[0]
    try:
        # A daemon that has yet to be reloaded may listen on 127.0.0.1 or ::1 alone. Linux has all of 127/8.
        if _takes_all_ipv4(address):
            connect(replace(address, host="127.0.0.2"), timeout).close()
        with connect(reachable(address), timeout) as connection:
            _SCRIPTS[protocol](connection)
    except (OSError, UnicodeError) as error:
        if isinstance(error.__context__ or error, TimeoutError):  # smtplib wraps it
            raise SpamdError(f"{name} at {address} gave no answer in {timeout:g} s") from None
        problem = getattr(error, "strerror", None) or error
        raise SpamdError(f"{name} at {address} does not answer: {problem}") from None


def _takes_all_ipv4(address: Address) -> bool:
    if address.host != "::":
        return address.host == "0.0.0.0"
    with socket.socket(socket.AF_INET6) as like_the_listeners:
        return not like_the_listeners.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY)


def connect(address: Address, timeout: float) -> socket.socket:
    if not address.path:
        return socket.create_connection((address.host, address.port), timeout)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(address.path)
    except OSError:
        connection.close()
        raise
    return connection


def _greet(hello: str, connection: socket.socket) -> None:
    with closing(smtplib.SMTP(local_hostname="localhost")) as client:
        client.sock = connection
        code, text = client.getreply()
        if code == 220:
            code, text = client.docmd(hello, "localhost")
        if code != 250:
            raise OSError(f"it said {code} {printable(text.decode(errors='replace'))}")
        client.putcmd("QUIT")


def _exchange(request: bytes, answer: bytes, connection: socket.socket) -> None:
    connection.sendall(request)
    with connection.makefile("rb") as file:
        if not (said := file.read(len(answer))):
            raise OSError("it closed the connection")
    if said != answer:
        raise OSError(f"it said {printable(said.decode(errors='replace'))}")


_SCRIPTS: dict[str, Callable[[socket.socket], None]] = {
    "smtp": partial(_greet, "EHLO"),
    "lmtp": partial(_greet, "LHLO"),
    "milter": partial(_exchange, _MILTER_OPTIONS + b"\0\0\0\1Q", _MILTER_OPTIONS[:5]),
    "spamc": partial(_exchange, b"PING SPAMC/1.5\r\n\r\n", b"SPAMD/1.5 0 PONG"),
}
