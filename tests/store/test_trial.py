from spamd.records import Source
from spamd.store import decisions, labels, trial
from tests.store.rows import decision, label


def test_the_recipients_report_counts_before_the_administrators_and_training_does_not(database):
    made = decision()._replace(mailbox="bob", rival="spam")
    decisions.add(database, [made._replace(identity=name) for name in "abc"] + [made._replace(rival="")])
    said = ("a", "bob", False, Source.TELL), ("a", "", True, Source.MARK), ("b", "", True, Source.MARK)
    labels.add(
        database,
        [
            label(identity)._replace(identity=identity, mailbox=mailbox, spam=spam, source=source.value)
            for identity, mailbox, spam, source in (*said, ("c", "bob", True, Source.TRAIN))
        ],
    )
    found = trial.disagreements(database, 0, None, 10)
    assert [(one.identity, report) for one, report in found] == [("c", None), ("b", True), ("a", False)]
    assert {tuple(row) for row in trial.counts(database, 0, "bob")} == {
        (False, "spam", report, 1) for report in (None, True, False)
    }
