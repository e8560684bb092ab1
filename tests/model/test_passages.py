"""The worst passage of a text."""

import random

import pytest

from spamd.model.classifier import Classifier
from spamd.model.passages import on_subject, worst_passage
from spamd.model.tokens import vectorise
from spamd.model.words import MAX_CHARS

HAM, SPAM = "the agenda for our meeting", "claim cash prizes now"


@pytest.fixture(scope="module")
def classifier():
    classifier = Classifier()
    for spam, text in [(False, HAM), (True, SPAM), (True, "* * *")] * 5:
        classifier.learn(classifier.read(vectorise("", text)), spam=spam)
    return classifier


def found(classifier, text):
    passage = worst_passage(classifier, text)
    return text[passage.start : passage.end].strip()


@pytest.mark.parametrize("place", [30, MAX_CHARS - 8, 50_000])
def test_it_is_found_anywhere_even_across_two_pieces(classifier, place):
    assert found(classifier, f"{HAM:>{place}} {SPAM} {HAM}") == SPAM


def test_repeating_a_word_adds_no_weight(classifier):
    assert found(classifier, f"{'* ' * 500} {HAM} {SPAM}") == SPAM


@pytest.mark.parametrize("text", [HAM, " ", "unknown"])
def test_a_text_with_nothing_like_spam_has_none(classifier, text):
    assert found(classifier, text) == ""


def test_only_honest_text_counts_as_being_on_the_subject(classifier):
    def share(text):
        return on_subject(classifier, "zebra crossing", worst_passage(classifier, text))

    assert share(f"{HAM} zebra crossing {HAM} {SPAM}") > 0.3
    assert share(f"{HAM} claim cash zebra crossing prizes now {HAM}") == 0


@pytest.mark.parametrize("seed", range(20))
def test_any_text_has_a_passage_of_whole_words(classifier, seed):
    chance = random.Random(seed)
    words = chance.choices(f"{HAM} {SPAM} * 中 é".split(), k=chance.randrange(1, 300))
    text = " ".join(words)
    passage = worst_passage(classifier, text)
    assert text[: passage.start].split() == words[: passage.words_before]
    assert passage.weight >= 0
    assert 0 <= on_subject(classifier, words[0], passage) < 1
