"""How open milter connections pass from the workers of one configuration to those of the next.

A mail server keeps one connection for a whole SMTP session, and never makes a second. So a reload must
not close it, and the old worker cannot wait for its end either.
"""

import os
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

STATE_BYTES = 128 * 1024  # under the size of a socket's buffer


class Closed(Exception):
    """The daemon is stopping, so no worker comes after this one."""


class Handover:
    """A queue that the supervisor makes, and that only its own processes inherit."""

    def __init__(self) -> None:
        self._entrance, self.exit = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._entrance.setblocking(False)
        self.exit.setblocking(False)

    def give(self, connection: int, state: bytes, folder: Path) -> bool:
        """False if there is no room for it now. A long state goes as a nameless file in `folder`."""
        try:
            if len(state) <= STATE_BYTES:
                return bool(socket.send_fds(self._entrance, [state], [connection]))
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(state)
                file.flush()
                return bool(socket.send_fds(self._entrance, [b"file"], [connection, file.fileno()]))
        except ConnectionError:
            raise Closed from None
        except OSError:
            return False

    def take(self) -> tuple[socket.socket, bytes] | None:
        """None if another worker was quicker."""
        with suppress(BlockingIOError):
            state, descriptors, *_ = socket.recv_fds(self.exit, STATE_BYTES, 2)
            for descriptor in descriptors[1:]:
                with os.fdopen(descriptor, "rb") as file:
                    file.seek(0)
                    state = file.read()
            for connection in descriptors[:1]:
                return socket.socket(fileno=connection), state
        return None

    def close(self) -> None:
        """For every process at once."""
        self._entrance.shutdown(socket.SHUT_WR)
