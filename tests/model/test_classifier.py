import numpy as np
import pytest

from spamd.model import classifier, personal
from spamd.model.classifier import Classifier
from spamd.model.tokens import vectorise
from tests.support import evidence_of, letter, made_up, near_copy


def vector(spam, seed):
    return evidence_of(made_up(spam, seed)).vector()


def trained(order, memory=None):
    model = Classifier(memory)
    for seed, spam in enumerate(order):
        model.learn(model.read(vector(spam, seed)), spam=spam, label=seed)
    return model


@pytest.mark.parametrize(
    "order",
    [[False, True] * 100, [True] * 100 + [False] * 100, [False] * 100 + [True] * 100],
    ids=["mixed", "spam first", "ham first"],
)
def test_both_classes_are_learned_in_whatever_order_they_come(order):
    model = trained(order)
    for seed in range(1000, 1020):
        assert model.read(vector(True, seed)).log_odds > 2.2 > 0 > model.read(vector(False, seed)).log_odds
        assert model.textbook_log_odds(vector(True, seed)) > 0 > model.textbook_log_odds(vector(False, seed))


def test_a_few_wrong_labels_do_not_unsettle_it():
    model = trained([False, True] * 100)
    for seed in range(500, 505):
        model.learn(model.read(vector(False, seed)), spam=True)
    assert all(model.read(vector(False, seed)).log_odds < 0 for seed in range(1000, 1020))


def test_the_nearest_neighbour_tips_an_unsure_score():
    model = trained([False, True] * 20)
    model.learn(model.read(vectorise(text=letter(1))), spam=True, label=777)
    nearest = model.nearest(vectorise(text=near_copy(letter(1))), 5)
    assert (nearest[0].label, nearest[0].spam) == (777, True)
    assert nearest[0].similarity > 0.5 > nearest[1].similarity
    assert model.score(1.0, nearest) > model.score(1.0, []) + 1


def test_extreme_scores_keep_their_order_as_probabilities():
    model = trained([False, True] * 5)
    scores = [model.score(log_odds, []) for log_odds in (-5000, -100, 0, 100, 5000)]
    assert scores == sorted(set(scores))
    assert max(map(abs, scores)) < classifier.MAX_LOG_ODDS


@pytest.mark.parametrize("junk", [0, 7.5, np.nan])
def test_damage_to_the_numbers_shows(junk):
    memory = np.zeros((), classifier.LAYOUT)
    model = trained([False, True] * 10, memory)
    assert model.is_sound()
    memory["table"][:100_000] = junk
    assert not model.is_sound()


def test_a_users_corrections_can_be_stored_whatever_kind_of_number_the_error_is():
    reading = trained([False, True] * 10).read(vector(True, 99))
    plain, numpys = (personal.Corrections().after(reading, error).pack() for error in (0.3, np.float64(0.3)))
    assert plain == numpys


def test_a_users_corrections_stay_bounded_and_keep_the_newest_lesson():
    model, corrections = trained([False, True] * 10), personal.Corrections()
    for seed in range(40):
        reading = model.read(vectorise(text=letter(seed)))
        corrections = corrections.after(reading, 1.0)
    assert len(corrections.ids) == personal.MAX_FEATURES
    assert personal.Corrections.unpack(corrections.pack()).applied_to(reading) > reading.log_odds + 2
