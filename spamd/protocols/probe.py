"""Shows that a listener answers in its own protocol. It sends no mail and teaches nothing."""

import socket
import struct
from collections.abc import Callable
from dataclasses import replace
from time import monotonic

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
        with connect(reachable(address), timeout) as connection:
            _SCRIPTS[protocol](_Dialogue(connection, monotonic() + timeout))
    except TimeoutError:
        raise SpamdError(f"{name} at {address} gave no answer in {timeout:g} s") from None
    except (OSError, UnicodeError) as error:
        problem = getattr(error, "strerror", None) or error
        raise SpamdError(f"{name} at {address} does not answer: {problem}") from None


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


class _Dialogue:
    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection = connection
        self._deadline = deadline
        self.send = connection.sendall

    def read(self, is_whole: Callable[[bytes], bool]) -> bytes:
        data = b""
        while not is_whole(data):
            if (left := self._deadline - monotonic()) <= 0:
                raise TimeoutError
            self._connection.settimeout(left)
            if not (byte := self._connection.recv(1)):
                raise OSError("it closed the connection")
            data += byte
        return data

    def expect(self, start: bytes) -> None:
        """Reads one reply, of one line or of SMTP's several."""
        line = b"000-"
        while line[3:4] == b"-":
            line = self.read(lambda data: data.endswith(b"\n") or len(data) > 1000)
            if not line.startswith(start):
                raise OSError(f"it said {printable(line.decode(errors='replace').strip())}")


def _greet(dialogue: _Dialogue, hello: bytes) -> None:
    dialogue.expect(b"220")
    dialogue.send(hello + b" localhost\r\n")
    dialogue.expect(b"250")
    dialogue.send(b"QUIT\r\n")


def _negotiate(dialogue: _Dialogue) -> None:
    dialogue.send(_MILTER_OPTIONS)
    if dialogue.read(lambda data: len(data) == len(_MILTER_OPTIONS))[:5] != _MILTER_OPTIONS[:5]:
        raise OSError("what listens there is not a milter")
    dialogue.send(b"\0\0\0\1Q")


def _ping(dialogue: _Dialogue) -> None:
    dialogue.send(b"PING SPAMC/1.5\r\n\r\n")
    dialogue.expect(b"SPAMD/1.5 0 PONG")


_SCRIPTS: dict[str, Callable[[_Dialogue], None]] = {
    "smtp": lambda dialogue: _greet(dialogue, b"EHLO"),
    "lmtp": lambda dialogue: _greet(dialogue, b"LHLO"),
    "milter": _negotiate,
    "spamc": _ping,
}
