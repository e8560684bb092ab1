"""Which parts of a multipart/alternative a reader is shown (RFC 2046, 5.1.4), in linear time.

Some readers show the last alternative that they can, and others the last in HTML. Both count. An
alternative that is empty, attached or of a type that readers cannot show never takes another's place.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

_ALTERNATIVE = "multipart/alternative"
_SHOWN_BY_ALL = ("text/plain", "text/html")
_MAY_BE_SHOWN = (*_SHOWN_BY_ALL, "text/enriched", "text/richtext", "image/", "multipart/")
_USUAL_PARTS = 8  # most mail has one of a few small shapes


class Place(NamedTuple):
    """Where a part lies. Parts are numbered in the order of the message, so a parent comes first."""

    parent: int  # -1 for none
    media_type: str
    stands_apart: bool  # an attachment, an attached message, or what could not be taken apart


def choose(places: list[Place], is_blank: Callable[[int], bool]) -> tuple[list[int], list[int]]:
    """The numbers of the parts that lose to another alternative, and of those that only some readers show."""
    texts: list[int] = []
    if _ALTERNATIVE in [place.media_type for place in places]:
        texts = [
            number
            for number, (_, media_type, stands_apart) in enumerate(places)
            if media_type in _SHOWN_BY_ALL and not (stands_apart or is_blank(number))
        ]
    is_usual = len(places) <= _USUAL_PARTS and max([len(place.media_type) for place in places]) < 100
    return (_usual_choice if is_usual else _choice)(tuple(places), frozenset(texts))


def _choice(places: Sequence[Place], texts: frozenset[int]) -> tuple[list[int], list[int]]:
    return [*_passed_over(places, texts)], [*_shown_by_some(places)]


_usual_choice = lru_cache(64)(_choice)


def _passed_over(places: Sequence[Place], texts: frozenset[int]) -> Iterator[int]:
    last_text, last_html = _last_children(places, texts)
    losers: set[int] = set()
    for number, (parent, media_type, stands_apart) in enumerate(places):
        if parent < 0 or stands_apart:
            continue
        if places[parent].media_type == _ALTERNATIVE and parent in last_text:
            is_earlier = number < last_text[parent] and number != last_html.get(parent)
            loses = is_earlier or not media_type.startswith(_MAY_BE_SHOWN)
        else:
            loses = False
        if loses or parent in losers:
            losers.add(number)
            yield number


def _shown_by_some(places: Sequence[Place]) -> Iterator[int]:
    """Texts that most readers do not show: a plain alternative after HTML, and those that follow the root of
    a multipart/related (RFC 2387). Like attachments, they may condemn a message but not vouch for it."""
    with_html: set[int] = set()
    for number, (parent, media_type, stands_apart) in enumerate(places):
        if parent < 0 or stands_apart or media_type not in _SHOWN_BY_ALL:
            continue
        within = places[parent].media_type
        follows_html = within == _ALTERNATIVE and media_type == "text/plain" and parent in with_html
        if follows_html or (within == "multipart/related" and number > parent + 1):
            yield number
        if media_type == "text/html":
            with_html.add(parent)


def _last_children(places: Sequence[Place], texts: frozenset[int]) -> tuple[dict[int, int], ...]:
    """For each multipart, its last child that holds any text to show, and its last that holds HTML."""
    last_text: dict[int, int] = {}
    last_html: dict[int, int] = {}
    for number in reversed(range(len(places))):
        parent, media_type, stands_apart = places[number]
        if not stands_apart and (number in last_text or number in texts):
            last_text.setdefault(parent, number)
            if number in last_html or media_type == "text/html":
                last_html.setdefault(parent, number)
    return last_text, last_html
