"""Text and markup from HTML, in linear time.

No tree is built, since a few kilobytes of a stranger's HTML can make one of gigabytes. One pattern
splits the source into text and runs of markup. It consumes all that it reads, so it never rescans.
"""

import html
import re
from functools import lru_cache
from typing import NamedTuple

_COMMENT = r"!--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*(?:--!?>)?)"
_UNTIL_CLOSED = r"{0}(?=[\s>])[^<]*+(?:<(?!/{0})[^<]*+)*"
_STYLE, _SCRIPT = (_UNTIL_CLOSED.format(name) for name in ("[sS](?i:tyle)", "[sS](?i:cript)"))
_ONE = rf"<(?:{_COMMENT}|{_STYLE}|{_SCRIPT}|[a-zA-Z/!?][^>]*+>?)"
_MARKUP = re.compile(rf"({_ONE}(?:\s*+{_ONE})*)", re.ASCII)
_BREAKS_WORDS = re.compile(
    r"<(?:(?<=\s<)|/?(?i:p|br|div|t[dhr]|table|li|h[1-6r]|title|center|blockquote|option)\b)"
)
_HIDES = re.compile(  # starts at the colon, since a plain first character is found fastest
    r":(?= ?[0nhNH])(?i:(?<=display:) ?none|(?<=visibility:) ?hidden"
    r"""|(?:(?<=font-size:)|(?<=opacity:)) ?0(?:px|pt)?[;"' ])"""
)
_ENTITY = re.compile(r"(&#?\w{1,31};?)")


class Page(NamedTuple):
    text: str
    hidden: str  # text that its own tag's style hides
    markup: str


def read_html(source: str) -> Page:
    first, *pieces = _MARKUP.split(source)
    runs, shown = pieces[::2], [first]
    hidden: list[str] = []
    for run, text in zip(runs, pieces[1::2], strict=True):
        if ">\n" in run or _BREAKS_WORDS.search(run):
            shown.append(" ")
        (hidden if _HIDES.search(run, run.rfind("<")) else shown).append(text)
    return Page(_unescape("".join(shown)), _unescape(" ".join(hidden)), "".join(runs))


def _unescape(text: str) -> str:
    pieces = _ENTITY.split(text.replace("&nbsp;", " "))
    pieces[1::2] = map(_character, pieces[1::2])
    return "".join(pieces)


_character = lru_cache(1024)(html.unescape)
