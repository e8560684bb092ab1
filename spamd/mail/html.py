"""Text and markup from HTML, in linear time.

No tree is built, since a few kilobytes of a stranger's HTML can make one of gigabytes. One pattern
splits the source into text and runs of markup. It consumes all that it reads, so it never rescans.
"""

import html
import re
from functools import lru_cache
from typing import NamedTuple

_COMMENT = r"!--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*(?:--!?>)?)"
_NOT_SHOWN = "|".join(  # and no tag counts inside them
    rf"[{name[0]}{name[0].upper()}](?i:{name[1:]})(?=[\s>])[^<]*+(?:<(?!/(?i:{name}))[^<]*+)*"
    for name in ("style", "script", "title", "iframe", "noembed", "noframes")
)
_TAG = r"""[a-zA-Z][^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)[^>=]*+)*>?|[/!?][^>]*+>?"""
_ONE = rf"<(?:{_COMMENT}|{_NOT_SHOWN}|{_TAG})"
_MARKUP = re.compile(rf"({_ONE}(?:\s*+{_ONE})*)", re.ASCII)
_COMMENTS = re.compile(f"<{_COMMENT}")
# The rest are for markup in lower case.
_BREAKS_WORDS = re.compile(
    r"<(?:(?<=\s<)|/?(?:p|br|div|t[dhr]|table|li|h[1-6r]|title|center|blockquote|option)\b)"
)
_NO_DISPLAY = re.compile(r"""display(?<=[\s;"']display): ?none""")
_UNSEEN = re.compile(  # starts at the colon, since a plain first character is found fastest
    r""":(?= ?[0h])(?:(?<=[\s;"']visibility:) ?hidden|(?:(?<=font-size:)|(?<=opacity:)) ?0(?:px|pt)?[;"' ])"""
)
_STYLED = re.compile(r"<(?!(?:img|br|hr|input|meta|link)\b)(\w++)[^<>]*\sstyle\s*+=[^=<>]*+")
_TAG_NAMES = re.compile(r"<(/?\w++)")
_ENTITY = re.compile(r"(&#?\w{1,31};?)")


class Page(NamedTuple):
    text: str
    hidden: str  # text that a style attribute hides; a guess, for no style sheet is read
    markup: str


def read_html(source: str) -> Page:
    first, *pieces = _MARKUP.split(source)
    runs, shown = pieces[::2], [first]
    hidden: list[str] = []
    hider, depth = "", 0  # the element that hides all inside it, and how many of its kind are open
    for run, text in zip(runs, pieces[1::2], strict=True):
        if "!" in run:
            run = _COMMENTS.sub("", run)
        if ">\n" in run or _BREAKS_WORDS.search(run.lower()):
            shown.append(" ")
        depth = _still_open(hider, depth, run) if depth else 0
        if not depth and "none" in run and (styles := [*_NO_DISPLAY.finditer(run.lower())]):
            hider = _element_with(styles[-1])
            depth = _still_open(hider, 1, run[styles[-1].end() :]) if hider else 0
        # A child can undo the other ways of hiding, and layouts depend on that, so they end at the next tag.
        last_tag = run[run.rfind("<") :]
        is_hidden = depth or (
            ":" in last_tag and (style := _UNSEEN.search(last_tag.lower())) and _element_with(style)
        )
        (hidden if is_hidden else shown).append(text)
    return Page(_unescape("".join(shown)), _unescape(" ".join(hidden)), "".join(runs))


def _element_with(style: re.Match[str]) -> str:
    """The name of the element in whose style attribute this was found, if it is one that can hold text."""
    run, at = style.string, style.start()
    tag = _STYLED.fullmatch(run, max(run.rfind("<", 0, at), at - 1000, 0), at)
    return tag[1] if tag else ""


def _still_open(name: str, depth: int, run: str) -> int:
    for found in _TAG_NAMES.findall(run.lower()):
        depth += (found == name) - (found == f"/{name}")
        if not depth:
            break
    return depth


def _unescape(text: str) -> str:
    pieces = _ENTITY.split(text.replace("&nbsp;", " "))
    pieces[1::2] = map(_character, pieces[1::2])
    return "".join(pieces)


_character = lru_cache(1024)(html.unescape)
