"""Where a message's headers end, and the only edits spamd makes: headers and line ends."""

import re
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

_FROM = rb"From (?![ \t]*:)"  # an mbox's line, and not the header
# What saving a message as a file may put in front of its headers.
PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+(?:%s[^\r\n]*+(?:\r?\n|\r))?" % _FROM)
_MBOX_LINE = re.compile(_FROM + rb"[^\n]*+\n")
_CONTINUATION = re.compile(rb"(?:[ \t][^\n]*+\n)+")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD = re.compile(r"\n([!-9;-~]++)[ \t]*+:([^\n]*+(?>(?:\n[ \t][^\n]*+)*))")
RESULTS = "Authentication-Results"
RESULTS_FIELD = re.compile(rb"(?i)\nauthentication-results[ \t]*+:([^\n]*+(?>(?:\n[ \t][^\n]*+)*))")


def to_lf(raw: bytes) -> bytes:
    if b"\r" not in raw:
        return raw
    returns, feeds = _line_ends(raw)
    has_bare_return = raw.endswith(b"\r") or np.count_nonzero(returns > feeds)
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_bare_return else raw.replace(b"\r", b"")


def to_crlf(raw: bytes) -> bytes:
    """Bare CRs and LFs become CRLF, so that no later server can read the lines differently."""
    returns, feeds = _line_ends(raw)
    is_paired = returns.tobytes() == feeds.tobytes() and not (raw.startswith(b"\n") or raw.endswith(b"\r"))
    return raw if is_paired else to_lf(raw).replace(b"\n", b"\r\n")


def _line_ends(raw: bytes) -> tuple[np.ndarray, np.ndarray]:
    """For each byte but the last, whether it is a CR and whether an LF follows. A search is far slower."""
    codes = np.frombuffer(raw, np.uint8)
    return codes[:-1] == 13, codes[1:] == 10


def header_end(raw: bytes) -> int:
    """The offset of the blank line after the headers, or the length if there is none."""
    if raw.startswith((b"\n", b"\r\n")):
        return 0
    blank = _BLANK_LINE.search(raw)
    return blank.start() + 1 if blank else len(raw)


def all_fields(head: str) -> list[tuple[str, str]]:
    """The name and value of each."""
    return _FIELD.findall(f"\n{head}")


def edit_headers(
    raw: bytes,
    remove: tuple[str, ...],
    add: Iterable[tuple[str, str]],
    is_forged: Callable[[bytes], bool] | None = None,
) -> bytes:
    """Drops the headers whose names start with one of `remove`, in any case, and puts `add` on top.

    It also drops each `Authentication-Results` whose value `is_forged`.
    The new lines end as the message's first line does. An mbox `From ` line stays first.
    """
    end = header_end(raw)
    head = raw[:end]
    first_break = raw.find(b"\n")
    newline = "\n" if first_break >= 0 and raw[first_break - 1 : first_break] != b"\r" else "\r\n"
    mbox_line = _MBOX_LINE.match(head)
    start = mbox_line.end() if mbox_line else 0
    kept = _fields_starting(remove).sub(b"", b"\n" + head[start:])[1:] if remove else head[start:]
    if is_forged:
        kept = RESULTS_FIELD.sub(lambda field: b"" if is_forged(field[1]) else field[0], b"\n" + kept)[1:]
    # A first line that starts with white space would become part of our last header if it came after it.
    stray = _CONTINUATION.match(kept)
    split = stray.end() if stray else 0
    added = "".join(f"{name}: {value}\n" for name, value in add).replace("\n", newline).encode()
    return b"".join((head[:start], kept[:split], added, kept[split:], memoryview(raw)[end:]))


@cache
def _fields_starting(prefixes: tuple[str, ...]) -> re.Pattern[bytes]:
    names = "|".join(map(re.escape, prefixes)).encode()
    return re.compile(rb"(?i)\n(?:%s)[!-9;-~]*+[ \t]*+:[^\n]*+(?:\n[ \t][^\n]*+)*" % names)
