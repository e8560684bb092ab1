import json
import random
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest import mock

import pytest

from spamd.admin import history
from spamd.admin.terms import Findable, keys_of, read_query
from spamd.store import decision_words, decisions, tallies
from spamd.store.tallies import SEGMENT
from tests.store.databases import sql
from tests.support import HAM_WORDS, mail, wait_until
from tests.web.rows import BOB, EVE, decision, hold

INVOICE = decision(
    scan_id="5f0c2a9be1d47733",
    sender="billing@harbour.example",
    sender_name="Maria O'Brien",
    recipient="Bob+Bills@example.com",
    subject="Rechnung INV-4711 für MÜLLER, per UPS, Teil B, 請求書",
    message_id="<2027.abc@harbour.example>",
    queue_id="4Xk2Lp0QzWz9s",
    arrival=json.dumps(
        {
            "envelope": {
                "sender": "bounce-77@mailer.example",
                "client": "2001:db8::7",
                "helo": "out.relay.test",
            },
            "signals": [["spf.pass", "Secret words.", "mailer.example"]],
        }
    ),
)
FINDS_IT = (
    *("billing@harbour.example", "harbour", "@harbour.example", "from:billing", "billing@harbour"),
    *("Bob@Example.com rechnung", "müller", "muller", "mu\u0308ller", "請求", "ups", "b", "inv-4711", "4711"),
    *("echnun", '"für Müller"', "“für Müller”", INVOICE.subject, f"Subject: {INVOICE.subject}"),
    *("maria", "O'Brien, Maria", "bob+bills@example.com", "bounce-77@mailer.example", "mailer.example"),
    *("From: Maria O'Brien <billing@harbour.example>", '"a@b.example" <billing@harbour.example>'),
    *("Von: Harbour Print [mailto:billing@harbour.example]", "=?utf-8?q?Maria?=<billing@harbour.example>,"),
    *("from=<bounce-77@mailer.example>, to=<bob@example.com>", "client=out.relay.test[2001:db8::7]"),
    *("2001:DB8:0::7", "[IPv6:2001:db8::7]", "<2027.abc@harbour.example>", "4xk2lp0qzwz9s:"),
    *("5f0c2a9be1d47733", "X-Spamd-Verdict: ham; probability=0.0200; reason=model; id=5f0c2a9be1d47733"),
)
FINDS_NOTHING = (
    *("%", "_", "rechnung lunch", "2a9be1d477", "\0", "\udc80", "' OR 1=1 --", "aria", "secret", "q"),
    *(
        "illing@harbour.example",
        "billing@harbour.exam",
        "2001:db8::77",
        "example.harbour",
        "Maria <a@b.example>",
    ),
)


def ordinary(number, **fields):
    chance = random.Random(number)
    subjects = (" ".join(chance.sample([*HAM_WORDS, "groups"], 3)) for _ in range(number))
    return [decision(subject=subject, mailbox=chance.choice((BOB, EVE)), **fields) for subject in subjects]


def found(node, query, mailbox=None, limit=10**6, **options):
    return [each.decision for each in history.search(node, query, mailbox, limit, **options)]


@pytest.fixture(params=["read", "indexed"])
def record(request, either_database, site):
    """Adds decisions, which are then either the newest, or lie in the index."""

    def add(node, rows):
        if request.param == "indexed":  # they are the last of the first segment
            decisions.add(node.database, [decision()])
            sql(site, "DELETE FROM decisions")
            first = decision_words.SEGMENT - len(rows)
            if either_database == "sqlite":
                sql(site, f"UPDATE sqlite_sequence SET seq = {first - 1} WHERE name = 'decisions'")
            else:
                sql(site, f"SELECT setval('decisions_id_seq', {first - 1})")
        decisions.add(node.database, rows)
        history.update_index(node)
        assert bool(decision_words.end(node.database)) == (request.param == "indexed")

    return add


def test_a_decision_is_found_by_what_people_quote(record, node):
    record(node, [INVOICE, *ordinary(200)])
    for query in FINDS_IT:
        assert found(node, query) == found(node, query, BOB) == [INVOICE], query
        assert found(node, query, EVE) == [], query
    for query in FINDS_NOTHING:
        assert found(node, query) == [], query


def test_a_person_is_not_found_by_a_part_of_another(record, node):
    names = ("bob", "jimbob", "bobby", "anna", "joanna", "annabel")
    to = {name: decision(mailbox=f"{name}@example.com", sender="x@example.org") for name in names}
    by = {name: decision(mailbox=EVE, sender=f"{name}@example.org") for name in names}
    named = {name: decision(mailbox=EVE, sender="x@example.org", sender_name=name.title()) for name in names}
    record(node, [*to.values(), *by.values(), *named.values()])
    for name in names:
        assert found(node, name) == [named[name], by[name], to[name]]
        assert found(node, f"{name}@example.com") == [to[name]]


def test_an_alias_finds_what_was_sent_to_it_or_else_its_mailboxs_mail(record, make_node, tmp_path):
    (tmp_path / "aliases").write_text(f"sales@example.com {BOB}\ninfo@example.com {BOB}\n")
    node = make_node(users__alias_file=tmp_path / "aliases")
    plain, to_alias = decision(sender="ann+news@example.org"), decision(recipient="sales@example.com")
    record(node, [plain, to_alias, decision(mailbox=EVE, sender="x@example.org")])
    assert found(node, "sales@example.com") == [to_alias]
    assert found(node, "sales@example.com", before=history.search(node, "sales", None, 1)[0].position) == []
    for query in ("info@example.com", "bob+other@example.com", "ann@example.org"):
        assert found(node, query) == [to_alias, plain]
    [exact], (newer, older) = (history.search(node, f"{to}@example.com", None, 9) for to in ("sales", "info"))
    assert older.is_widened and not exact.is_widened
    assert history.search(node, "info@example.com", None, 9, newer.position) == [older]


def test_a_domain_and_a_name_are_found_as_they_are_shown(record, node):
    row = decision(sender="post@xn--mller-kva.example", sender_name="山田太郎 support@bank.example")
    record(node, [row, decision()])
    for query in ("post@müller.example", "müller.example", row.sender, "山田", "support@bank.example"):
        assert found(node, query) == [row], query


def test_the_index_and_the_newest_decisions_make_one_list(either_database, node, monkeypatch):
    monkeypatch.setattr(decision_words, "_SEGMENTS_AT_ONCE", 1)
    rows = ordinary(2 * decision_words.SEGMENT + 500)
    decisions.add(node.database, rows)
    history.update_index(node)
    lunches = [row for row in reversed(rows) if {"lunch", "friday"} <= set(row.subject.split())]
    assert found(node, "friday lunch") == lunches
    assert found(node, "friday lunch", EVE) == [row for row in lunches if row.mailbox == EVE]
    for place, one in enumerate(history.search(node, "friday lunch", None, 100), start=1):
        assert found(node, "friday lunch", before=one.position, limit=2) == lunches[place : place + 2]
    assert found(node, "", EVE) == [row for row in reversed(rows) if row.mailbox == EVE]


def test_a_search_finds_what_a_plain_scan_does(either_database, node, monkeypatch):
    monkeypatch.setattr(decision_words, "_SEGMENTS_AT_ONCE", 1)
    chance = random.Random(0)
    words = ("com", "example", "sample", "ample", "mail", "ann", "anna", "e", "7", "Müller", "Straße", "山田")

    def text(most, gaps=(" ", ", ", "-", "_", ".", "@")):
        chosen = chance.choices(words, k=chance.randint(1, most))
        return chosen[0] + "".join(chance.choice(gaps) + word for word in chosen[1:])

    def address():
        return f"{text(2, '.+')}@{chance.choice([text(2, '.-')] * 9 + ['xn--mller-kva.example'])}"

    def any_decision():
        envelope = {"sender": address(), "client": "192.0.2.7", "helo": text(2, ".")}
        return decision(
            mailbox=chance.choice((BOB, EVE)),
            sender=chance.choice((address(), text(2, "."))),
            sender_name=text(2),
            subject=text(4),
            message_id=f"<{address()}>",
            queue_id=text(1),
            arrival=chance.choice(("", json.dumps({"envelope": envelope, "signals": []}))),
        )

    def has(contents, term):
        wholes, text = contents
        by_words = term.words and (term.phrase in text or wholes >= set(term.words))
        return by_words or wholes & set(term.wholes)

    rows = [any_decision() for _ in range(2 * decision_words.SEGMENT + 300)]
    decisions.add(node.database, rows)
    history.update_index(node)
    scanned, answered = [(row, Findable(row).contents) for row in reversed(rows)], 0
    for _ in range(60):
        kinds = text(3), text(2, ".")[-9:], address(), chance.choice(rows).sender, text(5, " ")
        query, mailbox = " ".join(chance.sample(kinds, chance.randint(1, 2))), chance.choice((None, EVE))
        for terms in filter(None, (read_query(query), read_query(query, node.mailboxes))):
            matching = (row for row, contents in scanned if all(has(contents, term) for term in terms))
            if expected := [row for row in matching if mailbox in (None, row.mailbox)]:
                answered += 1
                break
        assert found(node, query, mailbox) == expected, query
    assert answered > 30


def test_the_keys_are_part_of_the_databases_format():
    """Other keys need a migration that empties the index, or searches would miss all that it holds."""
    assert zlib.crc32(repr(sorted({*keys_of(INVOICE).tolist()})).encode()) == 3568505921


def test_the_index_follows_pruning(either_database, node, site):
    decisions.add(node.database, ordinary(decision_words.SEGMENT, created=1000))
    decisions.add(node.database, [INVOICE, *ordinary(decision_words.SEGMENT, created=2000)])
    history.update_index(node)
    decisions.prune(node.database, 3000)
    assert (found(node, "lunch"), found(node, "rechnung")) == ([], [INVOICE])
    history.update_index(node)
    assert sql(site, "SELECT DISTINCT segment FROM decision_words") == [(1,)]
    decisions.prune(node.database, time.time() + 1)
    history.update_index(node)
    assert sql(site, "SELECT * FROM decision_words") == []


def test_a_tidied_index_is_as_if_the_deleted_had_never_been(either_database, node, site):
    decisions.add(node.database, [INVOICE, *ordinary(decision_words.SEGMENT), decision(mailbox=EVE)])
    history.update_index(node)
    sql(site, f"DELETE FROM decisions WHERE mailbox = '{BOB}'")
    decision_words.tidy(node.database)
    tidied = sql(site, "SELECT * FROM decision_words ORDER BY bucket")
    sql(site, "DELETE FROM decision_words")
    history.update_index(node)
    assert tidied == sql(site, "SELECT * FROM decision_words ORDER BY bucket") != []


@pytest.mark.servers
def test_the_index_moves_to_another_database_with_a_backup(node, site, postgresql):
    decisions.add(node.database, [INVOICE, *ordinary(decision_words.SEGMENT)])
    history.update_index(node)
    site.run("backup", "saved")
    site.env["SPAMD_DATABASE_URL"] = postgresql.new_database()
    site.run("restore", "saved")
    assert sql(site, "SELECT DISTINCT segment FROM decision_words") == [(0,)]
    assert INVOICE.queue_id in site.run("history", "müller")


@pytest.mark.servers
def test_a_decision_that_commits_late_is_indexed(make_node, postgresql):
    node = make_node(database_url=postgresql.new_database())
    with ThreadPoolExecutor(1) as thread:
        with node.database.write() as slow:
            with mock.patch.object(node.database, "write", lambda: nullcontext(slow)):
                decisions.add(node.database, [INVOICE])
            decisions.add(node.database, ordinary(decision_words.SEGMENT))
            indexing = thread.submit(history.update_index, node)
            with pytest.raises(TimeoutError):
                indexing.result(0.5)
        indexing.result()
    assert decision_words.end(node.database) and found(node, "müller") == [INVOICE]


@pytest.mark.parametrize(
    ("subject", "query"),
    [
        ("Straße", "STRASSE"),
        ("Straße", "stras"),
        ("STRASSE", "straße"),
        ("ВКонтакте", "вконтакте"),
        ("İzmir", "İzmir"),
    ],
)
def test_letter_case_does_not_matter_in_any_alphabet(node, subject, query):
    decisions.add(node.database, [decision(subject=subject), decision(subject="Другое")])
    assert [row.subject for row in found(node, query)] == [subject]


def test_the_daemon_records_and_indexes_what_a_search_needs(make_node, site):
    node = make_node(quarantine__days=0.00001)  # so that its periodic work comes quickly
    site.start().send(
        mail("Hi", sender="Ann Lee <ann@example.org>"), "bob+x@example.com", sender="b@list.example"
    )
    wait_until(lambda: found(node, ""))
    decisions.add(node.database, ordinary(decision_words.SEGMENT))
    wait_until(lambda: decision_words.end(node.database))
    for query in ("lee", "bob+x@example.com", "b@list.example"):
        assert [row.sender_name for row in found(node, query)] == ["Ann Lee"], query


def test_the_counts_follow_the_decisions(either_database, node):
    def counted():
        return sum(tally.number for tally in tallies.since(node.database, 0))

    decisions.add(node.database, ordinary(SEGMENT + 5, created=1000))
    assert counted() == SEGMENT + 5
    tallies.update(node.database)
    assert counted() == SEGMENT + 5
    decisions.prune(node.database, time.time())
    decisions.add(node.database, [INVOICE])
    tallies.update(node.database)
    assert counted() == 1


def test_the_command_shows_what_became_of_a_message(node, site):
    decisions.add(node.database, [INVOICE])
    number = hold(node, mail("Hello", "Offer \x1b[2J"), EVE)
    assert "4Xk2Lp0QzWz9s" in site.run("history", "bob", "müller")
    eves = site.run("history", "--user", "Eve+x@example.com")
    assert f"held as {number}" in eves
    assert "\x1b" not in eves
    assert "Rechnung" not in eves
    assert json.loads(site.run("history", "--json", "id=5f0c2a9be1d47733"))[0]["verdict"] == "ham"
