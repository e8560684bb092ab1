"""Caught spam stays caught in disguise, on the public corpora."""

import pytest

from tests.evaluation import disguises
from tests.evaluation.disguises import DISGUISES, SAMPLE, SITES

pytestmark = pytest.mark.corpora

# With little padding, or cut into pieces, spam is too like honest mail with an advertisement for 90%.
FLOORS = {
    "between_paragraphs": 87,
    "after_2000_characters": 85,
    "before_1000_characters": 72,
    "after_1000_characters": 74,
}


@pytest.fixture(scope="module")
def trial():
    with disguises.trial(SITES[0]) as trial:
        assert len(trial.spam) == SAMPLE
        yield trial


@pytest.mark.parametrize("disguise", DISGUISES)
def test_caught_spam_stays_caught(trial, disguise):
    assert trial.still_caught(disguise) >= FLOORS.get(disguise.__name__, 90)


def test_the_second_look_leaves_honest_mail_alone(trial):
    assert trial.ham_called_padded() <= len(trial.ham) / 1000
