import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

from spamd.learning.labels import report
from spamd.model.clustering import cluster, sketch
from spamd.model.neighbours import overlap
from spamd.model.tokens import vectorise
from spamd.quarantine import campaigns
from spamd.records import Source
from tests.support import letter, mail, near_copy
from tests.web.rows import BOB, EVE, hold


def points(seed):
    chance = np.random.default_rng(seed)
    return chance.normal(size=(6, 12))[chance.integers(6, size=80)] + chance.normal(0, 0.7, (80, 12))


@pytest.mark.parametrize("seed", range(5))
def test_without_labels_it_is_average_linkage(seed):
    reference = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=0.4)
    numbers = reference.fit_predict(points(seed))
    expected = sorted(np.flatnonzero(numbers == number).tolist() for number in set(numbers))
    assert cluster(points(seed), [None] * 80, 0.6) == expected


@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_holds_both_labels(seed):
    labels = [True, False, None, None] * 20
    clusters = cluster(points(seed), labels, 0.6)
    assert sorted(row for rows in clusters for row in rows) == list(range(80))
    assert len(clusters) < 40
    assert not any({True, False} <= {labels[row] for row in rows} for rows in clusters)


def test_identical_messages_with_opposite_labels_stay_apart():
    clusters = cluster(np.ones((50, 4)), [True, False] + [None] * 48, 0.6)
    assert [rows[0] for rows in clusters] == [0, 1]


def test_sketches_keep_the_cosine():
    for seed in range(20):
        text = letter(seed, 20 + 40 * seed)
        ids = [vectorise(text=each).wording for each in (text, near_copy(text))]
        one, other = (sketch(each).astype(float) for each in ids)
        assert one @ other / np.sqrt((one @ one) * (other @ other)) == pytest.approx(overlap(*ids), abs=0.06)


def test_near_copies_are_grouped_and_take_a_suggestion_from_the_mailboxs_own_reports(either_database, node):
    groups = [{hold(node, mail(near_copy(letter(size), n)), BOB) for n in range(size)} for size in (4, 3, 2)]
    for raw in (mail(letter("alone")), mail("Hi"), mail("Ho")):
        hold(node, raw, BOB)
    for size, mailbox, spam in ((4, BOB, True), (3, BOB, False), (2, EVE, True)):
        report(node, mail(letter(size)), mailbox, spam=spam, source=Source.WEB)
    found = campaigns.find(node, BOB)
    assert [{claim.id for claim in campaign.members} for campaign in found] == groups
    assert [campaign.spam for campaign in found] == [True, False, None]
    assert campaigns.find(node, EVE) == []
