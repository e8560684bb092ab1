from spamd.records import Source
from spamd.store import decisions, labels, trial
from tests.store.rows import decision, label


def test_whose_report_counts_for_a_decision(database):
    made = decision("bob")._replace(rival="spam")
    others = [made._replace(rival=""), made._replace(identity="e", mailbox="carol", rival="ham")]
    decisions.add(database, [made._replace(identity=name) for name in "abcde"] + others)
    said = [
        label("a", False, "bob"),
        label("a", True, ""),
        label("b", True, ""),
        label("c", True, "bob", Source.TRAIN),
        label("d", False, "a member of the list"),
        label("e", True, "carol"),
    ]
    labels.add(database, said)
    found = {one.identity: report for one, report in trial.disagreements(database, 0, None, 10)}
    assert found == {"a": False, "b": True, "c": None, "d": False, "e": None}
    counts = {tuple(row) for row in trial.counts(database, 0, "bob")}
    assert counts == {(False, "spam", None, 2), (False, "spam", False, 2), (False, "spam", True, 1)}
