"""The bytes that a DKIM signature covers (RFC 6376, 3.4 and 3.7), in linear time. Input has LF line ends."""

import asyncio
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter

import numpy as np

PIECE_BYTES = 2**18  # other mail gets its turn after each
MAX_SIGNED_BYTES = 2**17  # of header fields

Fields = dict[bytes, list[bytes]]  # whole header fields, top first, by lower-case name

_FIELD_END = re.compile(rb"\n(?![ \t])")
_SPACES = re.compile(rb"  ++")
_SIGNATURE_DATA = re.compile(rb"(;\s*+b\s*+=)[^;]*+")


def split_fields(head: bytes) -> Fields:
    fields = defaultdict(list)
    for field in _FIELD_END.split(head.rstrip(b"\n")):
        fields[field.partition(b":")[0].rstrip().lower()].append(field)
    return fields


def signed_headers(fields: Fields, names: Iterable[bytes], signature: bytes, is_relaxed: bool) -> bytes:
    """A name that is given again takes the next field from the bottom, or nothing (5.4.2)."""
    used: dict[bytes, int] = {}
    chosen = []
    for name in names:
        count = used[name] = used.get(name, 0) + 1
        if count <= len(fields.get(name, ())):
            chosen.append(fields[name][-count])
    name, colon, tags = signature.partition(b":")
    chosen.append(name + colon + _SIGNATURE_DATA.sub(itemgetter(1), b";" + tags)[1:])
    if sum(map(len, chosen)) > MAX_SIGNED_BYTES:
        raise ValueError("too much is signed")
    if is_relaxed:
        return _SPACES.sub(b" ", b"\r\n".join(map(_unfolded, chosen)))
    return b"\n".join(chosen).replace(b"\n", b"\r\n")


def _unfolded(field: bytes) -> bytes:
    name, _, value = field.replace(b"\n", b"").replace(b"\t", b" ").partition(b":")
    return name.rstrip().lower() + b":" + value.strip(b" ")


async def hash_body(body: bytes, is_relaxed: bool) -> tuple[bytes, int]:
    """The SHA-256 of the canonical body, and its length."""
    body = body.rstrip(b" \t\n" if is_relaxed else b"\n")
    digest, length = hashlib.sha256(), 0
    if body or not is_relaxed:
        body += b"\n"
    for start in range(0, len(body), PIECE_BYTES):
        if start:
            await asyncio.sleep(0)
        end = start + PIECE_BYTES
        piece = _squeezed(body[start : end + 1], end < len(body)) if is_relaxed else body[start:end]
        digest.update(piece := piece.replace(b"\n", b"\r\n"))
        length += len(piece)
    return digest.digest(), length


def _squeezed(piece: bytes, goes_on: bool) -> bytes:
    """Drops each blank that is followed by another, or by the end of its line.

    Its last byte is the first of the next piece if the body `goes_on`, and else the LF that ends the body.
    """
    codes = np.frombuffer(piece.replace(b"\t", b" "), np.uint8)
    is_kept = codes != ord(" ")
    is_kept[:-1] |= is_kept[1:] & (codes[1:] != ord("\n"))
    is_kept[-1] = not goes_on
    return codes[is_kept].tobytes()
