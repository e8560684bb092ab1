"""Memory for large messages, which are read a few at a time and in order. Small ones never wait."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from spamd.protocols.spool import Spool

# Worked on at one time; each byte is copied a few times on its way.
LARGE_MAIL_BYTES, MEDIUM_MAIL_BYTES = 32 * 2**20, 8 * 2**20
LARGEST_MEDIUM = 2**20


class Rooms:
    """A message keeps its room while it waits for a peer. So it shares one only with its own kind."""

    def __init__(self) -> None:
        self._large: dict[str, _Room] = defaultdict(lambda: _Room(LARGE_MAIL_BYTES))
        self._medium: dict[str, _Room] = defaultdict(lambda: _Room(MEDIUM_MAIL_BYTES))

    def enter(self, kind: str, spool: Spool) -> AbstractAsyncContextManager[None]:
        if not spool.large:
            return nullcontext()
        size = min(spool.size, spool.limit)
        return (self._large if size > LARGEST_MEDIUM else self._medium)[kind].enter(size)


class _Room:
    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._queue, self._made = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def enter(self, size: int) -> AsyncIterator[None]:
        size = min(size, self._size)
        async with self._queue:
            while size > self._free:
                self._made.clear()
                await self._made.wait()
            self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._made.set()
