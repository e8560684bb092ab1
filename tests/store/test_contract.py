"""What the store promises, on either database."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from spamd import StoreError
from spamd.records import Preferences, Progress, Selection, Source, Unreported
from spamd.store import database as database_module
from spamd.store import decisions, held, labels, leases, preferences, secrets, undelivered, unreported
from tests.store.databases import locked, remove_held, sql
from tests.store.rows import claim, decision, everything, label


def at_once(work, times=6):
    with ThreadPoolExecutor(times) as threads:
        return list(threads.map(work, range(times)))


def test_labels_come_back_as_given_and_in_order(database):
    added, _ = labels.add(database, [label("a"), label("b", False, created=1_800_000_000.123456)])
    assert [each.id for each in added] == [1, 2]
    assert labels.after(database, 0, 10) == added
    assert labels.after(database, 1, 10) == labels.newest(database, Selection(), 1) == added[1:]


def test_a_flipped_label_replaces_the_old_and_a_repeated_one_adds_nothing(database):
    labels.add(database, [label("a"), label("a", mailbox="carol")])
    assert labels.add(database, [label("a")]).labels == []
    labels.add(database, [label("a", False)])
    current = [(each.id, each.mailbox, each.spam) for each in labels.after(database, 0, 10)]
    assert current == [(2, "carol", True), (3, "bob", False)]
    assert progress(database).removals == 1


def test_forgetting_takes_only_the_selection_and_frees_no_id(database):
    labels.add(database, [label("a", created=1), label("b", mailbox="carol"), label("c", source=Source.WEB)])
    assert labels.forget(database, Selection(mailbox="bob", since=50, source="web")) == 1
    assert labels.forget(database, Selection(mailbox="nobody")) == 0
    labels.add(database, [label("d")])
    assert labels.all_ids(database) == {1, 2, 4}
    assert progress(database).forgettings == 1


def test_the_tally_keeps_training_and_settled_mail_apart_from_reports(database):
    trained, settled = label("b", False, "", Source.TRAIN, 200), label("c", False, "bob", Source.SETTLED, 300)
    labels.add(database, [label("a"), trained, settled])
    assert labels.totals(database) == (1, 1, 1, 100)


def test_a_reader_that_follows_the_ids_skips_none_of_many_writers_labels(database):
    def write(writer):
        for number in range(15):
            labels.add(database, [label(f"{writer} {number}")])

    seen = []
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(at_once, write)
        while not writing.done():
            seen += labels.after(database, seen[-1].id if seen else 0, 100)
    writing.result()
    seen += labels.after(database, seen[-1].id if seen else 0, 100)
    assert [each.id for each in seen] == list(range(1, 91))


def test_a_later_label_cannot_commit_before_an_earlier_one(database):
    with ThreadPoolExecutor(1) as thread:
        with database.write() as slow:
            labels.add_within(slow, [label("slow")])
            quick = thread.submit(labels.add, database, [label("quick")])
            with pytest.raises(TimeoutError):
                quick.result(0.3)
        quick.result()
    assert [each.identity for each in labels.after(database, 0, 10)] == ["slow", "quick"]


def test_a_snapshot_does_not_see_later_commits(database):
    with database.read(snapshot=True) as connection:
        before = connection.exec_driver_sql("SELECT count(*) FROM labels").scalar()
        labels.add(database, [label("a")])
        assert connection.exec_driver_sql("SELECT count(*) FROM labels").scalar() == before == 0


def test_a_failed_transaction_leaves_nothing(database):
    before = everything(database)
    with pytest.raises(StoreError), database.write() as connection:
        labels.add_within(connection, [label("a")])
        connection.exec_driver_sql("SELECT * FROM nowhere")
    assert everything(database) == before


def test_a_locked_database_gives_an_error_and_works_afterwards(monkeypatch, request, site, either_database):
    monkeypatch.setattr(database_module, "PATIENCE_SECONDS", 0.2)
    database = request.getfixturevalue("database")
    database.migrate()
    with locked(site), pytest.raises(StoreError, match="lock"):
        labels.add(database, [label("a")])
    assert len(labels.add(database, [label("a")]).labels) == 1


def test_held_mail_is_stored_once_and_goes_with_its_last_recipient(site, database):
    raw = bytes(range(256)) * 4000
    held.add(database, raw, [claim("s"), claim("s", "carol")])
    carols, bobs = held.listing(database)
    assert held.get(database, bobs.id, "bob") == (claim("s")._replace(id=bobs.id, campaign="s"), raw)
    assert held.get(database, bobs.id, "carol") is held.get(database, 2**70) is None
    remove_held(database, bobs.id)
    assert held.get(database, carols.id)[1] == raw
    held.withdraw(database, "s")
    assert sql(site, "SELECT * FROM held_messages") == []


def test_recipients_removed_at_once_leave_no_message_behind(site, database):
    held.add(database, b"raw", [claim("s", f"user{number}") for number in range(6)])
    at_once(lambda number: remove_held(database, number + 1))
    assert sql(site, "SELECT * FROM held_messages") == []


def test_a_held_id_is_never_used_again(database):
    held.add(database, b"first", [claim("s")])
    remove_held(database, 1)
    held.add(database, b"second", [claim("t")])
    assert held.get(database, 1) is None


def test_one_of_many_claims_a_held_message_until_the_claim_runs_out(database):
    held.add(database, b"raw", [claim("s"), claim("s", "carol", created=300)])
    assert undelivered.expired_in_turn(database, 200, 200) == [1]
    assert sum(at_once(lambda _: len(held.claim(database, [1], 1000)))) == 1
    assert held.is_on_its_way_out(database, "identity of s", 1001)
    assert held.claim(database, [1], 1000 + held.CLAIM_SECONDS)


def test_one_of_many_takes_a_lease_in_each_period(database):
    for now, takers in ((1000, 1), (1059, 0), (1060, 1)):
        assert sum(at_once(lambda _, now=now: leases.take(database, "expire", now, 60))) == takers


def test_a_lease_taken_with_a_wrong_clock_does_not_stop_the_work(database):
    assert leases.take(database, "expire", 10**9, 60)
    assert leases.take(database, "expire", 1000, 60)
    assert not leases.take(database, "expire", 990, 60)


def test_all_who_ask_at_once_get_one_secret(database):
    assert len(set(at_once(lambda _: secrets.get(database, "links")))) == 1
    assert secrets.get(database, "links") != secrets.get(database, "token")


def test_preferences_are_set_replaced_and_removed(database):
    preferences.set_list_entries(database, "bob", ["a.example", "b.example"], True)
    preferences.set_list_entries(database, "bob", ["a.example"], False)
    preferences.set_list_entries(database, "bob", ["b.example"], None)
    preferences.set_thresholds(database, "", (0.5, 0.75))
    assert progress(database).preferences == 4
    assert preferences.everyones(database) == {
        "": Preferences({}, (0.5, 0.75)),
        "bob": Preferences({"a.example": False}, None),
    }


def test_only_old_decisions_are_pruned(site, database):
    decisions.add(database, [decision(created=number) for number in range(2600)])
    decisions.prune(database, 2500)
    assert sql(site, "SELECT count(*), min(created), min(subject) FROM decisions") == [(100, 2500, "100% ?")]


def test_mail_that_was_reported_meanwhile_does_not_settle(database):
    unreported.add(database, [Unreported("bob", identity, 100, 2**55, b"v") for identity in "ab"])
    due = unreported.due(database, 200, 10)
    labels.add(database, [label("a", mailbox="carol")])
    unreported.settle(
        database, due.keys(), [label(identity, False, source=Source.SETTLED) for identity in "ab"]
    )
    assert [(each.identity, each.spam) for each in labels.after(database, 0, 10)] == [
        ("a", True),
        ("b", False),
    ]
    assert unreported.due(database, 200, 10) == {}
    assert unreported.reporters(database, ["bob", "carol"], 0) == {"carol"}
    assert unreported.settled_by_sender(database, 0) == {"ann@example.org": 1}


def test_trimming_drops_only_the_oldest_settled_labels(database):
    labels.add(database, [label("said"), *(label(name, False, source=Source.SETTLED) for name in "abcd")])
    unreported.trim_settled(database, keep=2, slack=1)
    assert labels.all_ids(database) == {1, 4, 5}


def progress(database):
    return Progress._make(database.query("SELECT * FROM progress", {})[0])
