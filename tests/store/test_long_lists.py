"""More values than a statement takes parameters: 65,535 in PostgreSQL, and 32,766 in SQLite's own build."""

import sqlite3

import pytest
from sqlalchemy import event

from spamd.records import Selection
from spamd.store import labels, preferences
from tests.store.databases import sql
from tests.store.rows import label

MANY = [f"{number}.example" for number in range(66_000)]


@pytest.fixture(autouse=True)
def _without_debians_higher_limit(database):
    if database.is_sqlite:
        limit = sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32766
        event.listen(database.engine, "connect", lambda connection, _: connection.setlimit(*limit))


def test_the_messages_of_a_large_maildir_are_forgotten(database):
    odd = "it's 100% :a \\ %(x)s ?"
    labels.add(database, [label(name) for name in (MANY[-1], odd, "kept")])
    assert labels.forget(database, Selection(identities=[])) == 0
    assert labels.forget(database, Selection(identities=[*MANY, odd])) == 2
    assert labels.count(database, Selection(ids=range(len(MANY)))) == 1


def test_a_long_list_is_taken_off(site, database):
    preferences.set_list_entries(database, "", [MANY[0], MANY[-1], "kept.example"], False)
    preferences.set_list_entries(database, "", MANY, None)
    assert sql(site, "SELECT pattern FROM list_entries") == [("kept.example",)]
