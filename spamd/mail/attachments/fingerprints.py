"""Fingerprints of files, pictures and texts. All are 256 bits, and those of like things differ in few."""

import hashlib
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spamd.mail.attachments.contents import THUMBNAIL_SIDE

BYTES = 32
NEAR_BITS = 20  # unrelated pictures differ in about 128, and unrelated texts in 64
LEAST_WORDS = 8
MAX_COMPARED = 200
_LEAST_CONTRAST = 0.5  # grey levels: in a plainer picture, the signs would be those of rounding errors

_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces
_WAVES = np.cos(np.outer(np.arange(1, 17), np.arange(THUMBNAIL_SIDE) + 0.5) * np.pi / THUMBNAIL_SIDE)


def of_bytes(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def of_picture(thumbnail: bytes, codes: Sequence[str] = ()) -> bytes:
    """The signs of its lowest spatial frequencies, which outlast scaling, compression and specks."""
    said = "\n".join(sorted(codes)).encode()  # from afar, all QR codes look alike
    pixels = np.frombuffer(thumbnail, np.uint8).reshape(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    spectrum = np.einsum("ui,iv->uv", _WAVES, np.einsum("ij,vj->iv", pixels, _WAVES))  # `@` would wake BLAS
    strengths = np.sort(abs(spectrum), None)
    middle = len(strengths) // 2  # `np.median` is slow, and loads all of `numpy.ma`
    if (strengths[middle - 1] + strengths[middle]) / 2 < _LEAST_CONTRAST * THUMBNAIL_SIDE / 2:
        return of_bytes(thumbnail + said)
    return (np.packbits(spectrum > 0) ^ np.frombuffer(of_bytes(said), np.uint8)).tobytes()


def of_text(text: str) -> bytes | None:
    """Charikar's simhash of its words and pairs. With half of the bits, a cosine of about 0.9 is near."""
    words = _WORD.findall(" ".join([word for word in text.casefold().split() if "@" not in word]))
    if len({*words}) < LEAST_WORDS:
        return None
    features = {*words, *map(" ".join, pairwise(words))}
    hashes = np.frombuffer(b"".join([hashlib.sha256(one.encode()).digest() for one in features]), np.uint8)
    votes = np.unpackbits(hashes.reshape(-1, BYTES)[:, : BYTES // 2], axis=1).sum(axis=0)
    return np.packbits(2 * votes > len(features)).tobytes().ljust(BYTES, b"\0")


def near(ours: Sequence[bytes], theirs: Sequence[bytes]) -> list[int]:
    """The places in `theirs` of those that are near any of `ours`. Past MAX_COMPARED, only of equal ones."""
    rows, wanted = np.frombuffer(b"".join(theirs), np.uint64).reshape(-1, BYTES // 8), {*ours}
    is_near = np.array([one in wanted for one in theirs], bool)
    for one in ours[:MAX_COMPARED]:
        is_near |= np.bitwise_count(rows ^ np.frombuffer(one, np.uint64)).sum(axis=1) <= NEAR_BITS
    return is_near.nonzero()[0].tolist()
