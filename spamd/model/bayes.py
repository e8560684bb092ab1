"""The textbook core: a word's spamminess, and naive Bayes over a message's words."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Each = TypeVar("Each", float, Floats)  # of one word, or of many

TELLING_WORDS = 15  # with all of them, a long text's many faint words drown the few that matter
SMOOTHING = 0.15  # in messages: pulls a rare word towards a spamminess of one half


def word_log_odds(
    ham_with: Each, spam_with: Each, ham: float, spam: float, smoothing: float = SMOOTHING
) -> Each:
    """log P(word|spam) / P(word|ham), from how many of each class's messages hold the word.

    Both classes are scaled to one size, which gives them equal priors.
    """
    size = (ham + spam) / 2
    return np.log((spam_with * (size / spam) + smoothing) / (ham_with * (size / ham) + smoothing))


def spamminess(log_odds: Floats) -> Floats:
    """P(word|spam) / (P(word|spam) + P(word|ham))."""
    return 1 / (1 + np.exp(-log_odds))


def join(log_odds: Floats) -> float:
    """Naive Bayes multiplies the odds of the most telling words, which adds their logarithms."""
    return float(log_odds[np.abs(log_odds).argsort()[-TELLING_WORDS:]].sum())


def to_probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))


def to_log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability)) if probability < 1 else math.inf


# Quarantine, by the default thresholds: all that one passage can give, or signals alone.
CAUGHT, SUREST = to_log_odds(0.9), to_log_odds(0.985)
