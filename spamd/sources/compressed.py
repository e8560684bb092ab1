"""Compressed mail: gzip, bzip2, xz, zstd, and lz4 both in its own format and in Dovecot's."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import lz4.block
import lz4.frame
import zstandard

from spamd import SpamdError

_PIECE_BYTES = 2**20
_DOVECOT_LZ4 = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zstandard.ZstdError)


def _opened_by(opener: Callable[[BinaryIO], Any]) -> Callable[[BinaryIO], Iterator[bytes]]:
    return lambda file: iter(partial(opener(file).read, _PIECE_BYTES), b"")


def _zstd(file: BinaryIO) -> Iterator[bytes]:
    """The library's own reader would take a file that is cut short for a whole one."""
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    while data := file.read(256):  # which can unpack to 8 MiB
        while data:
            frame = decompressor.decompressobj() if frame.eof else frame
            yield frame.decompress(data)
            data = frame.unused_data
    if not frame.eof:
        raise EOFError


def _dovecot_lz4(file: BinaryIO) -> Iterator[bytes]:
    """After the signature comes the largest block's size, and then each block after its own length."""
    file.read(len(_DOVECOT_LZ4) + 4)
    while length := int.from_bytes(file.read(4)):
        block = file.read(min(length, 2 * _PIECE_BYTES))
        if len(block) < length:
            raise EOFError
        yield lz4.block.decompress(block, uncompressed_size=_PIECE_BYTES)


_FORMATS = {
    b"\x1f\x8b": _opened_by(gzip.open),
    **{b"BZh%d1AY" % level: _opened_by(bz2.open) for level in range(1, 10)},
    b"\xfd7zXZ\0": _opened_by(lzma.open),
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x04\x22\x4d\x18": _opened_by(lz4.frame.open),
    _DOVECOT_LZ4: _dovecot_lz4,
}
SIGNATURES = tuple(_FORMATS)


def unpack(file: BinaryIO, name: str, limit: int) -> Iterator[bytes]:
    """The content, piece by piece, of a file that starts with one of SIGNATURES."""
    file.seek(0)
    start = file.read(len(_DOVECOT_LZ4))
    file.seek(0)
    pieces = next(pieces for signature, pieces in _FORMATS.items() if start.startswith(signature))
    size = 0
    try:
        for piece in filter(None, pieces(file)):
            if (size := size + len(piece)) > limit:
                raise SpamdError(f"{name} unpacks to more than {limit >> 20:,} MiB")
            yield piece
    except (*_DAMAGE, lz4.block.LZ4BlockError):
        raise SpamdError(f"{name} is compressed, and damaged or cut short") from None
