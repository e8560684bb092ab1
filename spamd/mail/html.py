"""Text and markup from HTML, in linear time.

No tree is built, since a few kilobytes of a stranger's HTML can make one of gigabytes. Every pattern
either fails within the tag it started in or consumes all that it read, so none rescans the input.
"""

import html
import re
from functools import lru_cache
from typing import NamedTuple

_NOT_SHOWN = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(?i:(style|script)[\s>].*?(?:</\1[^>]*+>?|\Z)))", re.DOTALL
)
_TAG = re.compile(r"(<[a-zA-Z/!?][^>]*+>?)")
_BREAKS_WORDS = re.compile(r"</?(?:p|br|div|t[dhr]|table|li|h[1-6r]|title|center|blockquote|option)\b", re.I)
_HIDES = re.compile(r"display: ?none|visibility: ?hidden|(?:font-size|opacity): ?0(?:px|pt)?[;\"' ]")
_ENTITY = re.compile(r"&#?\w{1,31};?")


class Page(NamedTuple):
    text: str
    hidden: str  # text that its own tag's style hides
    markup: str


def read_html(source: str, limit: int) -> Page:
    pieces = _TAG.split(_NOT_SHOWN.sub("", source))
    tags = pieces[1::2]
    hidden = []
    for place, tag in enumerate(tags):
        if _HIDES.search(tag):
            hidden.append(pieces[2 * place + 2])
            pieces[2 * place + 2] = ""
    pieces[1::2] = [" " if _BREAKS_WORDS.match(tag) else "" for tag in tags]
    return Page(_unescape("".join(pieces)), _unescape(" ".join(hidden)), "".join(tags))


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: _character(entity.group()), text.replace("&nbsp;", " "))


_character = lru_cache(1024)(html.unescape)
