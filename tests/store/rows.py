"""Rows with nothing in them but what a test is about."""

from sqlalchemy import select

from spamd.records import Decision, Held, Label, Source
from spamd.store import tables


def label(identity, spam=True, mailbox="bob", source=Source.MARK, created=100.0):
    return Label(0, mailbox, identity, spam, source.value, created, "ann@example.org", "Grüße 😀", b"\0\xff")


def claim(scan_id, mailbox="bob", created=100.0):
    about = "ann@example.org", "Hello", "spam", 0.995, "model", 7.5
    return Held(0, scan_id, created, mailbox, f"identity of {scan_id}", f"to {mailbox}", *about)


def decision(mailbox="bob", created=100.0):
    return Decision("s", created, mailbox, "ann", "100% ?", "<1@x>", "Q1", "ham", 0.25, "model", "deliver")


def everything(database):
    """All rows by table, but for the site's random name."""
    with database.read() as connection:
        rows = {
            table.name: sorted(map(tuple, connection.execute(select(table))))
            for table in tables.metadata.sorted_tables
        }
    return rows | {"progress": [row[1:] for row in rows["progress"]]}
