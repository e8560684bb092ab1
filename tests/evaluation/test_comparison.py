import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from spamd import SpamdError
from spamd.config import Settings
from spamd.evaluation import comparison
from spamd.evaluation.samples import read_sample
from spamd.evaluation.vectors import Halves, split_by_date
from tests.support import made_up, nowhere

SETTINGS = Settings()


def samples(labels):
    return [read_sample(made_up(spam, number), spam, "", nowhere()) for number, spam in enumerate(labels)]


def scores(mail):
    return {one.name: one.scores for one in comparison.compare(split_by_date(mail), SETTINGS)}


@pytest.mark.parametrize(
    ("name", "distance"),
    [
        ("Euclidean", lambda newer, older: cdist(newer, older, "euclidean")),
        ("Manhattan", lambda newer, older: cdist(newer, older, "cityblock")),
        ("Jaccard", lambda newer, older: cdist(newer > 0, older > 0, "jaccard")),
        ("Hamming", lambda newer, older: cdist(newer > 0, older > 0, "hamming") * older.shape[1]),
    ],
)
def test_the_distances_are_the_textbooks(name, distance):
    older, newer = np.split(np.random.default_rng(0).poisson(1, (12, 20)).astype(np.float32), [7])
    form = next(form for form, named in comparison.ESTIMATORS.items() if f"k-NN, {name}" in named)
    found = form(Halves(sparse.csr_matrix(older), sparse.csr_matrix(newer))).newer
    assert found == pytest.approx(distance(newer, older), abs=1e-4)


def test_everyone_learns_the_older_half_and_nobody_sees_the_newer_labels():
    mail = samples([True, False] * 40)
    flipped = mail[:40] + [one._replace(label=one.label._replace(spam=not one.spam)) for one in mail[40:]]
    honest, misled = scores(mail), scores(flipped)
    assert len(honest) == comparison.CONTENDERS
    for name, found in honest.items():
        assert np.mean((found > 0) == [one.spam for one in mail[40:]]) >= 0.8, name
        assert found == pytest.approx(misled[name]), name


def test_mail_that_is_all_alike_leaves_some_unfitted():
    split = split_by_date(
        [read_sample(made_up(False, 1), spam, "", nowhere()) for spam in [True, False] * 12]
    )
    table = comparison.comparison_table(split, comparison.compare(split, SETTINGS))
    ranking = {name: error for name, error, *_ in table.rows}
    assert (ranking["Linear SVM"], ranking["LDA after SVD"]) == ("50.000", "not fitted")


def test_a_half_without_spam_is_refused():
    with pytest.raises(SpamdError, match="the older half of this mail has 20 ham and 0 spam"):
        split_by_date(samples([False] * 30 + [True] * 10))
