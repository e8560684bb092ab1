"""Holds a site with no labels to the figures of docs/measurements.md."""

import statistics

import pytest

from bench import priors
from spamd.config import Settings
from spamd.evaluation.replay import scratch_site
from spamd.judging.verdict import Category
from spamd.model.priors import BIAS, PRIORS

pytestmark = pytest.mark.corpora

LIMITS = [  # of the percentage that is flagged
    (["phishing"], True, 68, 100),
    (["wanted", "subscribed"], False, 0, 1),
    (["erofs"], False, 0, 0.2),
    (["spamassassin"], False, 0, 0.2),
]


@pytest.mark.parametrize(("sources", "spam", "least", "most"), LIMITS)
def test_weights_that_were_fitted_on_the_other_sources(sources, spam, least, most):
    runs = [priors.flagged(priors.by_class(name)[spam], priors.fit(without=name)) for name in sources]
    assert least <= 100 * statistics.mean(one for run in runs for one in run) <= most


@pytest.mark.parametrize(("sources", "spam", "least", "most"), LIMITS)
def test_the_shipped_weights_through_the_judge(sources, spam, least, most):
    with scratch_site(Settings()) as scratch:
        verdicts = [scratch.judge(one.evidence) for name in sources for one in priors.by_class(name)[spam]]
    assert least <= 100 * statistics.mean(one.category is not Category.HAM for one in verdicts) <= most


def test_the_shipped_weights_are_the_scripts():
    assert BIAS == priors.BIAS
    assert pytest.approx(priors.fit(), abs=0.11) == PRIORS
