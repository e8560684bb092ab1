"""All that spamd uses of aiosmtpd's and asyncio's private parts. Check it when either is upgraded."""

import asyncio
import logging
from collections import defaultdict
from typing import Any, cast

from aiosmtpd.smtp import SMTP

LONGEST_COMMAND = 16 * 1024
BLOCK = 256 * 1024

logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd would log a stranger's every line


class Connection(SMTP):
    verbs: tuple[str, ...] = ()
    line_length_limit = BLOCK  # only sizes the read buffer, as DATA is not read by line
    command_size_limit = LONGEST_COMMAND
    command_size_limits = defaultdict(lambda: LONGEST_COMMAND)  # noqa: RUF012
    transport: asyncio.Transport | None

    def __dir__(self) -> list[str]:
        """aiosmtpd takes its verbs from `dir`. This hides AUTH and STARTTLS, and makes connecting cheap."""
        return [f"smtp_{verb}" for verb in self.verbs]

    def data_received(self, data: bytes) -> None:
        self._reader.feed_data(data)

    def eof_received(self) -> bool:
        """Unlike aiosmtpd, this and `connection_lost` cancel nothing: a step that has begun is finished."""
        self._reader.feed_eof()
        return True

    def connection_lost(self, error: Exception | None) -> None:
        asyncio.StreamReaderProtocol.connection_lost(self, None)
        self.transport = None

    def _reset_timeout(self, duration: float | None = None) -> None:
        """aiosmtpd calls this before each command. One sweep over all clients replaces its timers."""

    async def _handle_client(self) -> None:
        try:
            await super()._handle_client()
        finally:
            self.ended()

    def ended(self) -> None:
        """Called after the last command."""

    async def read_block(self) -> bytes:
        return await self._reader.read(BLOCK)

    @property
    def unread(self) -> bytearray:
        return cast(bytearray, cast(Any, self._reader)._buffer)
