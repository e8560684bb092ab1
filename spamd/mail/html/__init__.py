"""HTML as it is shown: in a desktop window, with scripts off and nothing fetched.

Reading never fails, and takes linear time and fixed memory; `workspace` has the limits. Text counts as
hidden only where that is sure. The steps are `tokens`, `tree`, `css.sheets`, and then `showing`, which asks
`css.cascade`, `styles` and `geometry` about each element. They are compiled; `spamd.kernels` says how.
"""

import os
import re
import threading
from functools import cache
from typing import NamedTuple

# Always imported here, first: names get their numbers in this order, and the compiled code has them too.
from spamd.mail.html.reading import KERNELS, Reader

__all__ = ["KERNELS", "Page", "compile_reader", "read_html", "read_utf8"]

_SPACE_AND_COMMENTS = re.compile(
    rb"(?:[ \t\n\r\f]+|\xef\xbb\xbf|<!--(?:-?>|.*?--!?>)|<(?:\?|!(?!--|doctype)|/(?![a-z]))[^>]*>){1,1000}",
    re.IGNORECASE | re.DOTALL,
)
# Without one of these doctypes, a browser keeps the quirks of old ones (HTML 13.2.6.4.1).
_STANDARD_DOCTYPE = re.compile(
    rb"""<!doctype\s*html\s*(?:>|system|public\s*["']
    (?:-//w3c//dtd\ html\ 4\.01\ (?:transitional|frameset)//[^"']*["']\s*["']
    |(?!-//(?:w3c//dtd\ (?:html\ (?:3|4\.01?\ [tf])|w3)|ietf|w3o|netscape|microsoft|softquad|webtechs))))""",
    re.IGNORECASE | re.VERBOSE,
)
_reader = cache(Reader)
_LOCK = threading.Lock()  # there is one workspace
os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


class Page(NamedTuple):
    text: str  # with a line end between blocks, and single spaces
    hidden: str
    links: list[tuple[str, str]]  # each target, with the text that is shown for it
    addresses: list[str]  # the first few anywhere in the markup, from after the `://`
    markup: str  # how it starts
    is_cut_short: bool  # a limit was met, so some hidden text may count as shown


def read_html(source: str) -> Page:
    return read_utf8(source.encode(errors="replace"))


def read_utf8(source: bytes) -> Page:
    with _LOCK:
        reader = _reader()
        reader.read(source, _is_quirky(source))
        links = reader.text("targets").split("\0")
        return Page(
            reader.text("shown"),
            reader.text("hidden"),
            list(zip(links[::2], links[1::2], strict=False)),
            reader.text("addresses").split("\0")[:-1],
            reader.text("markup"),
            reader.workspace.is_cut_short,
        )


def _is_quirky(source: bytes) -> bool:
    at = 0
    while passed := _SPACE_AND_COMMENTS.match(source, at):
        at = passed.end()
    return not _STANDARD_DOCTYPE.match(source, at)


def compile_reader() -> None:
    """Call this before forking, so that no message waits for it and the processes share the code."""
    with _LOCK:
        _reader().compile()
