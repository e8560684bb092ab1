import json
import random
import time

import pytest

from spamd.admin import history
from spamd.store import decisions, tallies
from spamd.store.tallies import SEGMENT
from tests.support import HAM_WORDS, mail
from tests.web.rows import BOB, EVE, decision, hold

INVOICE = decision(
    scan_id="5f0c2a9be1d47733",
    sender="billing@harbour.example",
    subject="Rechnung INV-4711 für MÜLLER, per UPS, 請求書",
    message_id="<2027.abc@harbour.example>",
    queue_id="4Xk2Lp0QzWz9s",
)
FINDS_IT = (
    *(
        "billing@harbour.example",
        "harbour",
        "from:billing",
        "Bob@Example.com rechnung",
        "müller",
        "請求",
        "ups",
    ),
    *("inv-4711", "4711", "echnun", '"für Müller"', "<2027.abc@harbour.example>", "4xk2lp0qzwz9s"),
    *("5f0c2a9be1d47733", "X-Spamd-Verdict: ham; probability=0.0200; reason=model; id=5f0c2a9be1d47733"),
)


def ordinary(number, **fields):
    chance = random.Random(number)
    subjects = (" ".join(chance.sample([*HAM_WORDS, "groups"], 3)) for _ in range(number))
    return [decision(subject=subject, mailbox=chance.choice((BOB, EVE)), **fields) for subject in subjects]


def found(node, query, mailbox=None, limit=10**6, **options):
    return [each.decision for each in history.search(node, query, mailbox, limit, **options)]


def test_a_decision_is_found_by_any_part_of_it(either_database, node):
    rows = [INVOICE, *ordinary(SEGMENT + 500)]
    decisions.add(node.database, rows)
    lunches = [row for row in reversed(rows) if {"lunch", "friday"} <= set(row.subject.split())]
    for query in FINDS_IT:
        assert found(node, query) == [INVOICE], query
    for query in ("%", "_", "rechnung lunch", "2a9be1d477", "\0", "\udc80", "' OR 1=1 --"):
        assert found(node, query) == [], query
    assert found(node, "rechnung", EVE) == []
    assert found(node, "friday lunch") == lunches
    assert found(node, "friday lunch", EVE) == [row for row in lunches if row.mailbox == EVE]
    position = history.search(node, "friday lunch", None, 5)[-1].position
    assert found(node, "friday lunch", before=position) == lunches[5:]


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
def test_letter_case_does_not_matter_in_any_alphabet(either_database, node, subject, query):
    decisions.add(node.database, [decision(subject=subject), decision(subject="Другое")])
    assert [row.subject for row in found(node, query)] == [subject]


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
