"""A message while it arrives: its start in memory, the rest in a nameless file.

So a slow or stalled sender of a large message costs disk, not memory, and holds up nobody else.
Adding never raises. What could not be kept is dropped, and `too_large` or `failed` says so.
"""

import logging
import tempfile
from pathlib import Path
from typing import IO

IN_MEMORY = 128 * 1024

log = logging.getLogger("spamd")


class Spool:
    size = 0  # of everything that was offered
    failed = False
    _file: IO[bytes] | None = None

    def __init__(self, limit: int, folder: Path) -> None:
        self.limit = limit
        self._folder = folder
        self._start: list[bytes] = []

    @property
    def large(self) -> bool:
        return self.size > IN_MEMORY

    @property
    def too_large(self) -> bool:
        return self.size > self.limit

    def add(self, block: bytes) -> None:
        before = self.size
        self.size += len(block)
        if self.size > self.limit:
            block = block[: max(self.limit - before, 0)]
        if not block or self.failed:
            return
        if before < IN_MEMORY:
            self._start.append(block)
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            while block:
                block = block[self._file.write(block) :]
        except OSError as error:
            self._fail(error)

    def take(self) -> bytes:
        """Everything that was kept. The spool is empty afterwards."""
        content = b"".join(self._blocks())
        self.discard()
        return content

    def __getstate__(self) -> dict[str, object]:
        """A file cannot be pickled, so its content is."""
        blocks = self._blocks()
        return vars(self) | {"_start": blocks, "_file": None}

    def _blocks(self) -> list[bytes]:
        if self._file is not None:
            try:
                self._file.seek(0)
                return [*self._start, self._file.read()]
            except OSError as error:
                self._fail(error)
        return self._start

    def discard(self) -> None:
        self._start.clear()
        if self._file is not None:
            self._file.close()
            self._file = None

    def _fail(self, error: OSError) -> None:
        self.failed = True
        log.error("cannot keep a large message in %s: %s", self._folder, error.strerror)
