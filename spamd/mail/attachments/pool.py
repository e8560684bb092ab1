"""This process's helpers: started when first needed, used again, and replaced when they die or are late.

A file is limited in processor time, which depends on the file alone. The clock's deadline only guards against
a busy or broken machine, so missing it is never held against the file.
"""

import atexit
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.attachments.kinds import Kind
from spamd.mail.attachments.wire import ANSWER, ANSWER_BYTES, REQUEST

HELPERS = 2  # a message uses one at a time, so a slow one leaves the other free
FILE_SECONDS = 0.4
MOST_FILES = 500  # that one helper reads: its memory grows with them
START_SECONDS = 0.15  # what replacing a helper is reckoned to cost
REST_SECONDS = 60.0  # after a helper could not start, before another is tried
REMEMBERED = 100  # files: a logo, or a campaign's file, comes again and again
REMEMBERED_BYTES = 12_000  # of what one holds, packed. A picture takes about 8,300

PROGRAM = "from spamd.mail.attachments.helper import main; main()"
_MALLOC = (
    "arena_max=1",  # a second arena takes 64 MB of address space
    # A drawn page's memory is used again for the next, and a larger picture's is given back at once.
    f"mmap_threshold={4 * 2**20}",
    f"trim_threshold={8 * 2**20}",
    "hugetlb=1",  # far fewer page faults
)
_ENVIRONMENT = {"LC_ALL": "C.UTF-8", "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{one}" for one in _MALLOC)}
_FAILURES = frozenset([Trait.UNREADABLE, Trait.TIMEOUT, Trait.POSTPONED])

log = logging.getLogger("spamd")


class CannotStart(Exception):
    pass


class Helper:
    """A fresh interpreter that has one socket, and none of this process's descriptors or environment."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._is_ready, self._files = False, 0
        environment = _ENVIRONMENT | {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
        program = f"import sys; sys.path[:] = sys.argv[1:]; {PROGRAM}"
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-c", program, *map(os.path.abspath, sys.path)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,  # out of reach of Ctrl-C, and of the terminal
            )

    def wait_until_ready(self, deadline: float) -> None:
        if not self._is_ready:
            try:
                problem = self._receive(deadline)[1].decode(errors="replace")
            except (EOFError, ConnectionError):
                self.end()
                if self.process.returncode == -signal.SIGKILL:  # from outside, so the next may well start
                    raise TimeoutError from None
                problem = "it ended at once"
            except ValueError as error:
                problem = str(error)
            if problem:
                raise CannotStart(problem)
            self._is_ready = True

    def read(self, kind: Kind, data: bytes, deadline: float) -> tuple[Contents, float]:
        """Raises TimeoutError when late. After that, or if the file broke it, the helper has ended."""
        try:
            for piece in (REQUEST.pack(kind.encode(), FILE_SECONDS, len(data)), data):
                self._socket.settimeout(_left(deadline))
                self._socket.sendall(piece)
            seconds, packed = self._receive(deadline)
            self._files += 1
            if self._files == MOST_FILES:
                self.end()
            return Contents.unpack(packed), seconds if 0 <= seconds < FILE_SECONDS else FILE_SECONDS
        except (EOFError, ConnectionError, ValueError):
            self.end()
            is_slow = self.process.returncode == -signal.SIGPROF
            return Contents(
                traits=[Trait.TIMEOUT if is_slow else Trait.UNREADABLE]
            ), FILE_SECONDS + START_SECONDS
        except TimeoutError:
            self.end()
            raise

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self.disown()

    def disown(self) -> None:
        self._socket.close()
        self.process.poll()  # in a fork this finds no such child, and so leaves the process alone from now on

    def _receive(self, deadline: float) -> tuple[float, bytes]:
        seconds, size = ANSWER.unpack(self._exactly(ANSWER.size, deadline))
        if size > ANSWER_BYTES:
            raise ValueError("too long an answer")
        return seconds, self._exactly(size, deadline)

    def _exactly(self, size: int, deadline: float) -> bytes:
        received = bytearray()
        while len(received) < size:
            self._socket.settimeout(_left(deadline))
            if not (piece := self._socket.recv(size - len(received))):
                raise EOFError
            received += piece
        return bytes(received)


class Pool:
    """Lends a helper for one file at a time, in order of asking, so that messages take turns."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._idle: list[Helper] = []
        self.helpers: set[Helper] = set()
        self._queue: deque[object] = deque()  # the first HELPERS of these have their turn
        self._changed = threading.Condition()
        self._rest_until = 0.0
        self._found: OrderedDict[tuple[Kind, bytes], tuple[bytes, float]] = OrderedDict()

    def recall_or_read(
        self, kind: Kind, data: bytes, digest: bytes, deadline: float
    ) -> tuple[Contents, float]:
        """The time is charged again, so that how much of a message is read does not hang on earlier mail."""
        with self._changed:
            if known := self._found.get(key := (kind, digest)):
                self._found.move_to_end(key)
                return Contents.unpack(known[0]), known[1]
        contents, seconds = self.read(kind, data, deadline)
        if _FAILURES.isdisjoint(contents.traits) and len(packed := contents.pack()) <= REMEMBERED_BYTES:
            with self._changed:
                self._found[key] = packed, seconds
                if len(self._found) > REMEMBERED:
                    self._found.popitem(last=False)
        return contents, seconds

    def read(self, kind: Kind, data: bytes, deadline: float) -> tuple[Contents, float]:
        """What the file holds, and the processor time to charge for it. Any thread may call this."""
        try:
            if time.monotonic() >= self._rest_until:
                with self._turn(deadline), self._helper() as helper:
                    helper.wait_until_ready(deadline)
                    return helper.read(kind, data, deadline)
        except TimeoutError:
            pass
        except (CannotStart, OSError) as error:
            self._rest_until = time.monotonic() + REST_SECONDS
            log.error("PDFs, pictures, documents and archives are not read: no helper starts: %s", error)
        return Contents(traits=[Trait.POSTPONED]), 0.0

    def close(self) -> None:
        for helper in list(self.helpers):
            helper.end()
        self._reset()

    def leave_to_parent(self) -> None:
        for helper in self.helpers:
            helper.disown()
        self._reset()

    @contextmanager
    def _turn(self, deadline: float) -> Iterator[None]:
        ticket = object()
        try:
            with self._changed:
                self._queue.append(ticket)
                if not self._changed.wait_for(lambda: self._queue.index(ticket) < HELPERS, _left(deadline)):
                    raise TimeoutError
            yield
        finally:
            with self._changed:
                self._queue.remove(ticket)
                self._changed.notify_all()

    @contextmanager
    def _helper(self) -> Iterator[Helper]:
        with self._changed:
            for ended in [helper for helper in self._idle if helper.process.poll() is not None]:
                ended.disown()
                self._idle.remove(ended)
                self.helpers.remove(ended)
            helper = self._idle.pop() if self._idle else Helper()
            self.helpers.add(helper)
        try:
            yield helper
        except TimeoutError:  # one that is still starting will do for the next file
            raise
        except BaseException:
            helper.end()
            raise
        finally:
            with self._changed:
                self._idle.append(helper)


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


POOL = Pool()
atexit.register(POOL.close)
os.register_at_fork(after_in_child=POOL.leave_to_parent)
