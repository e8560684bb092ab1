"""Comments, quoted strings and parameters in a header's value, in linear time. Nothing here raises.

The standard library's parsers of these go quadratic or overflow the stack on a hostile header.
"""

import re
from collections import defaultdict
from urllib.parse import unquote_to_bytes

from spamd.mail.decoding import to_text

MAX_VALUE_CHARS = 2000  # of a parameter, such as a boundary or a file name

QUOTED = r'"[^"\\]*+(?:\\[\s\S][^"\\]*+)*"'
COMMENT = r"\((?>(?:[^()\\]++|\\.|\((?>(?:[^()\\]++|\\.)*)\))*)\)"  # with one level inside it
_SPECIAL = re.compile(r'\\[\s\S]|["()]')
_INNERMOST = re.compile(r"\([^()]*+\)")
_QUOTED_PAIR = re.compile(r"\\([\s\S])")
_PARAMETER = re.compile(
    r';\s*+([\w-]++)(?:\*(\d{1,9}))?(\*?)\s*+=\s*+(?:"([^"\\]*+(?:\\.[^"\\]*+)*)|([^;\s]*+))'
)


def without_comments(value: str) -> str:
    """Each comment (RFC 5322, 3.2.2) becomes a space. A bracket or quote that never closes is text."""
    if "(" in value and '"' not in value and "\\" not in value:
        value = _INNERMOST.sub(" ", value)  # which leaves the loop nothing to do, as a rule
    if "(" not in value:
        return value
    kept: list[str] = []
    opened: list[int] = []  # for each open bracket, how many pieces lie before it
    is_quoted, start, last_quote = False, 0, value.rfind('"')
    for special in _SPECIAL.finditer(value):
        if special[0] == '"' and not opened:
            is_quoted = not is_quoted and special.start() < last_quote
        elif special[0] == "(" and not is_quoted:
            kept.append(value[start : special.start()])
            opened.append(len(kept))
            start = special.start()
        elif special[0] == ")" and opened:
            kept[opened.pop() :] = " "
            start = special.end()
    return "".join(kept) + value[start:]


def unquoted(text: str) -> str:
    """What stands between the quotes of a quoted string, without the backslashes that escape."""
    return _QUOTED_PAIR.sub(r"\1", text) if "\\" in text else text


def parameters(value: str) -> dict[str, str]:
    """Those of a content field (RFC 2045, 5.1), by lower-case name. Of two with one name the first counts."""
    if ";" not in value:
        return {}
    found: dict[str, str] = {}
    sections: dict[str, dict[int, tuple[bool, str]]] = defaultdict(dict)
    for name, number, star, quoted, bare in _PARAMETER.findall(without_comments(value.replace("\n", ""))):
        name, text = name.lower(), unquoted(quoted) or bare
        if not (number or star):
            found.setdefault(name, text[:MAX_VALUE_CHARS])
        elif name not in found or name != "boundary":
            sections[name].setdefault(int(number or 0), (bool(star), text))
    for name, numbered in sections.items():  # a plain file name beside these is a stand-in for old readers
        found[name] = _joined([numbered[number] for number in sorted(numbered)])[:MAX_VALUE_CHARS]
    return found


def _joined(sections: list[tuple[bool, str]]) -> str:
    """RFC 2231: a value in sections, each percent-encoded or not. The first may name a character set."""
    charset, (is_encoded, first) = "", sections[0]
    if is_encoded and first.count("'") >= 2:
        charset, _language, first = first.split("'", 2)
    data = b""
    for is_encoded, text in [(sections[0][0], first), *sections[1:MAX_VALUE_CHARS]]:
        piece = text.encode(errors="surrogateescape")
        data = data[: 4 * MAX_VALUE_CHARS] + (unquote_to_bytes(piece) if is_encoded else piece)
    return to_text(data, charset)
