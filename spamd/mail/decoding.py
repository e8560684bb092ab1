"""Undoing transfer encodings, character sets and encoded words, however damaged. Nothing here raises."""

import binascii
import encodings.aliases
import re

_LONGEST_LINE = 998
_BROKEN_LINE = re.compile(rb"\n (?<=[^\n]{%d}\n )" % _LONGEST_LINE)
_ENCODED_WORD = re.compile(r"=\?([\w.:-]++)[^?\s]*+\?([bq])\?([^?]*+)\?=(?:\s++(?==\?))?", re.IGNORECASE)
_NOT_BASE64 = bytes(byte for byte in range(256) if not re.match(rb"[A-Za-z0-9+/=]", bytes([byte])))

# Only known names reach Python's codec registry, which remembers every name it is ever asked for.
# Left out are what is no character set, and those that mail readers do not know and show as ASCII.
_NOT_FOR_MAIL = re.compile(r"_codec|rot_13|mbcs|utf_32|cp(037|273|424|500|1026|1140)")
_CODECS = {codec: codec for codec in (*encodings.aliases.aliases.values(), "koi8_u")}
_CODECS |= encodings.aliases.aliases | {"windows_874": "cp874"}
_CODECS = {name: codec for name, codec in _CODECS.items() if not _NOT_FOR_MAIL.search(codec)}
# Senders name the smaller character set and use the larger. Python's iso2022_jp_2 can raise.
_INSTEAD = {"ascii": "utf_8", "latin_1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
_INSTEAD |= {"iso2022_jp_2": "iso2022_jp_1"}


def undo_transfer(data: bytes, encoding: str) -> bytes:
    if "base64" in encoding:
        return _from_base64(data)
    data = _mend_long_lines(data)
    return binascii.a2b_qp(data) if "quoted-printable" in encoding else data


def to_text(data: bytes, charset: str) -> str:
    codec = _CODECS.get(charset.strip("' ").lower().replace("-", "_"), "utf_8")
    text = data.decode(_INSTEAD.get(codec, codec), "replace")
    return (
        text.encode(errors="replace").decode() if codec == "utf_7" else text
    )  # it can spell lone surrogates


def decode_words(value: str) -> str:
    """Undoes RFC 2047's encoded words in a header's value."""
    return _ENCODED_WORD.sub(_decode_word, value) if "=?" in value else value


def _decode_word(word: re.Match[str]) -> str:
    charset, encoding, text = word.groups()
    data = text.encode()
    return to_text(_from_base64(data) if encoding in "bB" else binascii.a2b_qp(data, header=True), charset)


def _mend_long_lines(data: bytes) -> bytes:
    """Postfix breaks a line after 998 bytes on delivery, and goes on after a space."""
    line_end = 0
    while len(data) - line_end > _LONGEST_LINE:
        if (line_end := data.rfind(b"\n", line_end, line_end + _LONGEST_LINE) + 1) == 0:
            return _BROKEN_LINE.sub(b"", data)
    return data


def _from_base64(data: bytes) -> bytes:
    """Reads on past stray characters and early padding, as mail readers do."""
    runs = data.translate(None, _NOT_BASE64).split(b"=", 10_000)[:10_000]
    return b"".join(binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs)
