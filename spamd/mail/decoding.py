"""Undoing transfer encodings, character sets and encoded words, however damaged. Nothing here raises.

Character sets are named as in the WHATWG Encoding Standard, which mail readers follow. Where none is
named, Firefox's detector finds it. Bytes that cannot be read become U+FFFD.
"""

import binascii
import codecs
import encodings.aliases
import re
from contextlib import suppress
from functools import lru_cache
from itertools import groupby

import webencodings
from chardetng_py import EncodingDetector

SAMPLE_BYTES = 300  # shown to the detector, from the first byte that is not ASCII
META_BYTES = 2000  # searched for a character set that a document names itself

_LONGEST_LINE = 998
_BROKEN_LINE = re.compile(rb"\n (?<=[^\n]{%d}\n )" % _LONGEST_LINE)
_NOT_BASE64 = bytes(byte for byte in range(256) if not re.match(rb"[A-Za-z0-9+/=]", bytes([byte])))
_UUENCODED = re.compile(rb"(?m)^[!-M][ -`]++$")
_NAMED_CHARSET = re.compile(rb"""(?i)charset\s*+=["'\s]*+([\w.:-]++)""")
_NOT_UTF8 = re.compile("[\x1b\udc80-\udcff]")
_LIKE_ASCII = ("utf-8", "cp1252")  # the usual two of many
_SEVEN_BIT = ("iso2022", "utf-7", "hz")

ENCODED_WORD = re.compile(r"=\?([\w.:-]++)[^?\s]*+\?([bBqQ])\?([^?]*+)\?=")
_ADJACENT_WORDS = re.compile(rf"{ENCODED_WORD.pattern}(?:\s*+{ENCODED_WORD.pattern})*")


def undo_transfer(data: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        return _from_base64(data)
    if encoding in ("x-uuencode", "x-uue", "uuencode", "uue"):
        return _from_uuencode(data) or data
    data = _mend_long_lines(data)
    return binascii.a2b_qp(data) if encoding == "quoted-printable" else data


def to_text(data: bytes, charset: str) -> str:
    """A byte order mark outranks `charset`, which may be empty or unknown."""
    encoding = _encoding(charset)
    if (encoding is None or encoding.name in _LIKE_ASCII) and data.isascii() and 0x1B not in data:
        return data.decode()
    if encoding is None or (encoding.name.startswith(_SEVEN_BIT) and not data.isascii()):
        encoding = _undeclared_encoding(data)
    text: str = webencodings.decode(data, encoding)[0]
    # UTF-7 can spell lone surrogates.
    return text.encode(errors="replace").decode() if encoding.name == "utf-7" else text


def to_utf8(data: bytes, charset: str) -> bytes:
    """`to_text`, encoded. Most HTML is in that form already."""
    if (encoding := _encoding(charset)) and encoding.name == "utf-8" and not data.startswith(codecs.BOM_UTF8):
        with suppress(UnicodeDecodeError):
            data.decode()
            return data
    return to_text(data, charset).encode(errors="replace")


def named_charset(data: bytes) -> str:
    """The first character set that is named near the start, as by HTML's `meta` or a part's header.

    Empty for a UTF, since this is asked only about bytes that are in none.
    """
    named = _NAMED_CHARSET.search(data, 0, META_BYTES)
    return named[1].decode() if named and not named[1].lower().startswith(b"utf") else ""


def decode_raw(value: str, charset: str) -> str:
    """Of a header that was read with `surrogateescape`: UTF-8 if it is that, else in the text's `charset`."""
    if not _NOT_UTF8.search(value):
        return value
    is_of_use = "\x1b" not in value and "utf" not in charset.lower()
    return to_text(value.encode(errors="surrogateescape"), charset if is_of_use else "")


def decode_words(value: str) -> str:
    """Undoes RFC 2047's encoded words in a header's value."""
    return _ADJACENT_WORDS.sub(lambda run: _decode_adjacent(run[0]), value) if "=?" in value else value


@lru_cache(8)  # From and Subject are asked for more than once
def _decode_adjacent(run: str) -> str:
    """Senders split a character over two words, so the bytes are joined first."""
    by_charset = groupby(ENCODED_WORD.findall(run), key=lambda word: word[0].lower())
    return "".join([to_text(b"".join(map(_word_bytes, words)), charset) for charset, words in by_charset])


def _word_bytes(word: tuple[str, str, str]) -> bytes:
    _, encoding, text = word
    data = text.encode(errors="replace")
    return _from_base64(data) if encoding in "bB" else binascii.a2b_qp(data, header=True)


@lru_cache(256)
def _encoding(label: str) -> webencodings.Encoding | None:
    """None if the label says nothing of use. So does `us-ascii`, which senders put on anything."""
    label = label.encode("ascii", "replace").decode().strip("' ").lower()
    spelling = label.replace("-", "_")
    name = encodings.aliases.aliases.get(spelling, spelling)
    if name == "ascii":
        return None
    # Mail readers still show UTF-7, ISO-2022-KR and others that the web has dropped.
    if (standard := webencodings.lookup(label)) and standard.name != "replacement":
        name = standard.codec_info.name
    elif not _is_python_charset(name):
        return None
    # The standard's decoders for these two know more characters than Python's of the same name.
    name = "gb18030" if name == "gbk" else "iso2022_jp_ext" if name.startswith("iso2022_jp") else name
    codec = standard.codec_info if name == "x-user-defined" else codecs.lookup(name)
    return webencodings.Encoding(codec.name, codec)


def _is_python_charset(name: str) -> bool:
    """Not EBCDIC, zlib or the like: readers show those as ASCII, so the label would hide the text."""
    # Only known names may reach the codec registry, which remembers every name it is ever asked for.
    with suppress(LookupError, UnicodeError):
        return name in encodings.aliases.aliases.values() and b"Text".decode(name) == "Text"
    return False


def _undeclared_encoding(data: bytes) -> webencodings.Encoding:
    try:
        start = data.decode("ascii").find("\x1b")  # which begins ISO-2022-JP
    except UnicodeDecodeError as error:
        start = error.start
    detector, end = EncodingDetector(), start + SAMPLE_BYTES
    detector.feed(data[max(start - 20, 0) : end], last=end >= len(data))
    detected = detector.guess(tld=None, allow_utf8=True)
    # What is valid UTF-8 is hardly ever anything else, whatever a template's `meta` says.
    named = None if detected == "UTF-8" else _encoding(named_charset(data))
    return named or _encoding(detected) or webencodings.Encoding(detected, codecs.lookup(detected))


def _mend_long_lines(data: bytes) -> bytes:
    """Postfix breaks a line after 998 bytes on delivery, and goes on after a space."""
    line_end, last = 0, len(data) - _LONGEST_LINE
    while line_end < last:
        if (line_end := data.rfind(b"\n", line_end, line_end + _LONGEST_LINE) + 1) == 0:
            return _BROKEN_LINE.sub(b"", data)
    return data


def _from_base64(data: bytes) -> bytes:
    """Reads on past stray characters and early padding, as mail readers do."""
    return b"".join(map(_from_base64_run, filter(None, data.split(b"=", 10_000)[:10_000])))


def _from_base64_run(run: bytes) -> bytes:
    try:
        return binascii.a2b_base64(run + b"==")
    except binascii.Error:  # its last character is not enough for a byte
        return binascii.a2b_base64(run.translate(None, _NOT_BASE64)[:-1] + b"==")


def _from_uuencode(data: bytes) -> bytes:
    lines = []
    for line in _UUENCODED.findall(data.partition(b"begin ")[2]):
        with suppress(binascii.Error):
            lines.append(binascii.a2b_uu(line))
    return b"".join(lines)
