import numpy as np
import pytest

from spamd.model.priors import PRIORS
from spamd.model.signals import HINTS_HALVED_AT, LAYOUT, SignalWeights


@pytest.mark.parametrize(
    ("name", "classes", "share"),
    [
        ("link.shortened", (False, True), 0.5),
        ("link.shortened", (False,), 1),  # the words cannot judge yet
        ("link.lies", (False, True), 1),
        ("auth.reject", (False, True), 1),
    ],
)
def test_only_hints_fade_as_the_words_learn(name, classes, share):
    weights = SignalWeights(np.zeros((), LAYOUT))
    for spam in classes * HINTS_HALVED_AT:
        weights.learn([], 0.0, spam=spam)
    assert weights.of(name) == pytest.approx(share * PRIORS[name])
