"""The messages in one file or pipe, known by its content."""

import sys
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import chain, islice
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, cast

from spamd import SpamdError
from spamd.mail.headers import to_lf
from spamd.sources import compressed, emlx, formats, mbox
from spamd.sources.roles import Role
from spamd.sources.stored import STDIN, Stored, cannot_read, spoken

UNPACKED_MBOX_BYTES = 2**30

_START_BYTES = 4096  # enough to tell a format
_PIECE_BYTES = 2**20  # what is longer is kept in a temporary file


def in_file(path: str) -> list[Stored]:
    try:
        if path == STDIN:
            return _in_pipe(path, sys.stdin.buffer)
        with (named := Path(path)).open("rb") as file:
            if not named.is_file():
                return _in_pipe(path, file)
            if not file.read(1):
                return [Stored(path)]
            with mmap(file.fileno(), 0, access=ACCESS_READ) as data:
                return _in_data(Stored(path), data)
    except OSError as error:
        return [Stored(path, problem=cannot_read(path, error))]
    except SpamdError as error:
        return [Stored(path, problem=str(error))]


def _in_pipe(path: str, pipe: BinaryIO) -> list[Stored]:
    pieces = iter(partial(pipe.read, _PIECE_BYTES), b"")
    start = next(pieces, b"")
    most = None if mbox.is_mbox(start) else formats.MESSAGE_BYTES // _PIECE_BYTES  # with `start`, too many
    data = _hold(chain([start], islice(pieces, most)))
    return _in_data(Stored(path, data=data), data)


def _in_data(whole: Stored, data: mbox.Data) -> list[Stored]:
    name, start = spoken(whole.path), data[:_START_BYTES]
    if start.startswith(compressed.SIGNATURES):
        file = BytesIO(data) if isinstance(data, bytes) else cast(BinaryIO, data)
        pieces = compressed.unpack(file, name, UNPACKED_MBOX_BYTES)
        if not mbox.is_mbox(start := next(pieces, b"")):
            return [whole]
        data = _hold(chain([start], pieces))
        whole = whole._replace(data=data)
    if emlx.START.match(start):
        _, role = emlx.read(data[: formats.MESSAGE_BYTES], name)
        is_partial = whole.path.endswith(emlx.PARTIAL) and role is not Role.DELETED
        return [whole._replace(role=Role.PARTIAL if is_partial else role)]
    if not mbox.is_mbox(start):
        formats.refuse_other_formats(start, name)  # now, as it may be huge
        return [whole]
    if b"\n" not in start and b"\r" in start:  # its lines end in CR alone
        data = to_lf(data[:])
        whole = whole._replace(data=data)
    messages = mbox.split(data)
    return [
        whole._replace(role=role, number=number if len(messages) > 1 else 0, start=start, end=end)
        for number, (start, end, role) in enumerate(messages, start=1)
    ]


def _hold(pieces: Iterator[bytes]) -> mbox.Data:
    """Keeps what can be read only once."""
    held = bytearray()
    while len(held) < _PIECE_BYTES:
        if (piece := next(pieces, None)) is None:
            return bytes(held)
        held += piece
    with TemporaryFile() as file:
        file.write(held)
        file.writelines(pieces)
        file.flush()
        return mmap(file.fileno(), 0, access=ACCESS_READ)
