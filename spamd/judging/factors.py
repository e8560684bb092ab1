"""A score taken apart: what each part of a message added to it, in log-odds. Positive speaks for spam."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.evidence import Evidence
from spamd.judging.weighed import Weighed
from spamd.mail.text import printable
from spamd.model.tokens import locate_features, locate_words

SLIGHT = 0.05  # less than this is shown as nothing
MOST_CLUES = 8

MEANINGS = {
    "text": "The wording of its text",
    "subject": "The wording of its subject",
    "link": "Where its links and pictures lead",
    "anchor": "The words on its links",
    "header": "Its headers",
    "part": "The kinds and names of its parts and files",
    "hidden": "Text that is hidden from the reader",
    "markup": "The way its layout is written (HTML markup)",
    "content": "All else: its wording, links, headers and layout",
    "cover": "Its own text reads as honest, which speaks for its attachment",
    "reports": "What this mailbox's own reports have taught",
    "neighbours": "The learned messages that are most like it",
    "forgeable": "Honest words count for less against such signs, since a forger can copy them",
    "limit": "What speaks for spam counts only up to a limit, given what is known of the sender",
}


class Clue(NamedTuple):
    text: str  # a word, a link or a header, as the sender wrote it
    weight: float


class Factor(NamedTuple):
    name: str  # a signal's, or one of MEANINGS
    detail: str
    weight: float
    clues: Sequence[Clue] = ()  # the weightiest of what it consists of


class Placed(NamedTuple):
    """A word of the subject or the text."""

    offset: int  # in the two, with a space between them
    spelling: str
    id: int
    weight: float  # its own, and its part of the pairs and runs of letters that it is in


def factor(name: str, weight: float, clues: Sequence[Clue] = ()) -> Factor:
    return Factor(name, MEANINGS[name], weight, clues)


def ranked(signals: Iterable[Weighed], others: Iterable[Factor]) -> list[Factor]:
    """The weightiest first. A signal is worth knowing even where it weighs nothing."""
    facts = [Factor(one.name, one.detail or one.name, one.weight) for one in signals]
    return sorted([*facts, *(one for one in others if abs(one.weight) >= SLIGHT)], key=_lightness)


def of_content(
    evidence: Evidence, shares: NDArray[np.floating], is_named: NDArray[np.bool_]
) -> tuple[list[Factor], list[Placed]]:
    """`shares` are those of the features in its vector. One that is not `is_named` shows in no clue."""
    subject, text, fields, _ = texts = evidence.texts()
    located = locate_features(*texts)
    _, features, times = np.unique(located.ids, return_inverse=True, return_counts=True)

    def by_word(weights: NDArray[np.floating]) -> NDArray[Any]:
        halves = np.tile((weights / times / 2)[features], 2)
        return np.bincount(located.words.ravel(), halves, len(located.texts))

    named = by_word(shares * is_named)
    words = [
        Placed(offset, printable(spelling), word, weight)
        for (offset, spelling, word), weight in zip(
            locate_words(f"{subject} {text}"), named.tolist(), strict=False
        )
    ]
    headers = [("header", f"{name.title()}: {value}") for name, value in evidence.excerpt.headers.items()]
    others = [field.partition(" ")[::2] for field in fields[len(headers) :]]
    origins = [("subject", ""), ("text", ""), *headers, *others, ("markup", "")]
    whole, shown = (
        np.bincount(located.texts, one, len(origins)).tolist() for one in (by_word(shares), named)
    )

    weights, clues = defaultdict[str, float](float), defaultdict[str, list[Clue]](list)
    for (name, value), weight, clue_weight in zip(origins, whole, shown, strict=True):
        weights[name] += weight
        clues[name] += [Clue(printable(value.strip()), clue_weight)] if value else []
    for word, place in zip(words, located.texts.tolist(), strict=False):
        clues[origins[place][0]].append(Clue(word.spelling.lower(), word.weight))
    return [factor(name, weight, _weightiest(name, clues[name])) for name, weight in weights.items()], words


def _weightiest(name: str, clues: list[Clue]) -> list[Clue]:
    """Each once. Links are few, and a reader wants to see them whatever they weigh."""
    sums = defaultdict[str, float](float)
    for text, weight in clues:
        sums[text] += weight
    worthy = (Clue(*clue) for clue in sums.items() if abs(clue[1]) >= SLIGHT or name == "link")
    return sorted(worthy, key=_lightness)[:MOST_CLUES]


def _lightness(one: Factor | Clue) -> float:
    return -abs(one.weight)
