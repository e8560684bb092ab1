"""Takes ciphertext, signatures and keys in ASCII armour (RFC 9580, 6.2; RFC 7468) out of a text.

Anyone can write the armour's lines around a lure, and a reader is then shown it. So nothing goes for
lying between them: only what is itself random, or is one of the armour's fixed phrases.
"""

import re

_PHRASE = re.compile(
    r"-----(?:BEGIN|END) (?:PGP (?:(?:SIGNED )?MESSAGE|SIGNATURE|(?:PUBLIC|PRIVATE) KEY BLOCK)"
    r"|PKCS7|CMS|CERTIFICATE|AGE ENCRYPTED FILE)-----"
    r"(?:[\s>]++(?:Hash: (?:SHA|MD|RIPEMD)[\d-]++|Charset: [\w-]+\d|Version: \w++ v?\d[\d.]*+)){0,3}"
)
_BASE64 = "[A-Za-z0-9+/]"
# A full line, with the short one and the checksum that may follow. In HTML, spaces part the lines.
_LINE = re.compile(
    rf"(?<![^\s>])({_BASE64}{{60,}}+=*+)(?!\S)"
    rf"((?:[\s>]++{_BASE64}{{2,59}}+=*+)?(?:[\s>]++={_BASE64}{{4}})?(?=[\s>]++-----END ))?"
)
_SIGNS_OF_CHANCE = [re.compile(sign) for sign in ("[A-Z]{2}", "[a-z]{2}", r"\d")]
_WORDS = re.compile(r"(?<![A-Za-z0-9])(?:[A-Za-z]{2,12}[+/]++){2,}[A-Za-z]{2,12}(?![A-Za-z0-9])")
_WORD = re.compile(r"[\s>]++(?:[A-Z]?[a-z]++|[A-Z]++)(?!\S)")


def without_armour(text: str) -> str:
    if "-----BEGIN" not in text:
        return text
    start = text.index("-----BEGIN")
    return text[:start] + _PHRASE.sub(" ", _LINE.sub(_readable, text[start:]))


def _readable(found: re.Match[str]) -> str:
    line, ending = found.groups("")
    if not all(sign.search(line) for sign in _SIGNS_OF_CHANCE):
        return found[0]
    return " ".join(_WORDS.findall(line)) + (ending if _WORD.match(ending) else "")
