"""`spamd erase`, with the daemon down."""

import json
import time

import pytest
from sqlalchemy import insert

from spamd import StoreError
from spamd.admin import erase, history, preferences
from spamd.admin.links import Keys, Visitor, link_for
from spamd.admin.mentions import Person
from spamd.admin.terms import keys_of, read_query
from spamd.cli.retrain import rebuild
from spamd.judging.verdict import Action, Category, Outcome, Reason, Verdict
from spamd.learning import correspondents
from spamd.learning.learner import catch_up
from spamd.mail.envelope import Envelope, Recipient
from spamd.quarantine.hold import fetch, hold
from spamd.store import decision_words, decisions, erasure, leases, tables
from tests.daemon.test_spool import Hook
from tests.store.databases import connect, sql
from tests.store.rows import everything
from tests.support import evidence_of, letter, mail, near_copy
from tests.traces import traces
from tests.web.rows import decision

LEAVER, CAROL = "quentin@example.com", "carol@example.com"
SUBJECT = "Zebrafish diagnosis"
TEXTS = "quentin", "zebrafish"
# Whoever adds a table without a mailbox column must say here why it names nobody, or erase from it.
WITHOUT_MAILBOX = {
    "progress": "counters",
    "decision_tallies": "counts",
    "decision_words": "indexed again",
    "held_messages": "deleted with their last claim",
    "campaign_keys": "hashes",
    "leases": "deleted by name",
    "secrets": "named by a hash",
}


def private(seed, **headers):
    return mail(letter(seed), f"{SUBJECT} {seed}", **{"to": LEAVER} | headers)


def hold_for(node, raw, *mailboxes):
    verdict = Verdict(Category.QUARANTINE, 0.95, Reason.MODEL, 5.5)
    outcomes = [Outcome(Recipient(one), one, verdict, Action.HOLD) for one in mailboxes]
    evidence = evidence_of(raw)._replace(envelope=Envelope("ann@example.org"))
    hold(node, evidence.identity[:16], raw, evidence, outcomes)


def fill_every_table(node, mailbox):
    """One row each, by the schema alone."""
    samples = {str: "x", int: 1, float: 0.9, bool: False, bytes: b""}
    for number, table in enumerate(erasure.OWNED):
        row = {one.name: samples[one.type.python_type] for one in table.c if one.name != "id"}
        row |= {"mailbox": mailbox} | ({"key": hash(mailbox) + number} if "key" in row else {})
        if table not in (tables.labels, tables.held):
            node.database.change(insert(table), [row])


@pytest.fixture
def filtering(either_database, make_filter):
    return make_filter(users__default_domain="example.com")


def test_every_table_is_accounted_for():
    assert {table.name for table in erasure.OWNED} | WITHOUT_MAILBOX.keys() == tables.metadata.tables.keys()


def test_nothing_of_theirs_is_left_in_any_file_and_others_lose_nothing(site, filtering):
    node = filtering.node
    filtering.mark("spam", mail(letter("carol's"), to=CAROL), CAROL)
    hold_for(node, mail(letter("held"), to=CAROL), CAROL)
    fill_every_table(node, CAROL)
    before = everything(node.database)
    for seed in range(30):
        filtering.mark("spam" if seed % 2 else "ham", private(seed), LEAVER)
    hold_for(node, private("held"), LEAVER)
    fill_every_table(node, LEAVER)
    decisions.add(node.database, [decision(mailbox=LEAVER, subject=SUBJECT) for _ in range(1200)])
    preferences.set_listed(node, LEAVER, ["zebrafish.example"], True)
    correspondents.remember(node, correspondents.shown_by("To: al@x.test\n", LEAVER, node))
    leases.take(node.database, f"digest for {LEAVER}", time.time(), 3600)
    catch_up(node)
    assert erasure.count(node.database, [LEAVER]).keys() == {table.name for table in erasure.OWNED}
    assert len({place for place, _ in traces(site, *TEXTS)}) > 1
    link = link_for(node, Visitor(LEAVER)).split("/")[-2]

    said = site.run("erase", "Quentin+x", "--yes")
    assert "labels: 30" in said and "history: 1,201" in said
    assert traces(site, *TEXTS) == set()
    assert Keys(node).by_link(link) is None
    after = everything(node.database)
    for table in (*erasure.OWNED, tables.held_messages):
        assert after[table.name] == before[table.name]
    assert filtering.says(mail(near_copy(letter("carol's"))), CAROL) == ("spam", "near-copy")
    assert filtering.says(mail(near_copy(letter(1))), LEAVER)[0] == "ham"
    assert "Nothing is kept" in site.run("erase", LEAVER)


def test_their_address_leaves_other_peoples_rows_whose_reports_still_work(site, filtering):
    node, written = filtering.node, private(1, sender=f"Quentin Q <{LEAVER}>", to=CAROL)
    filtering.mark("ham", written, CAROL)
    filtering.mark("spam", mail(f"{letter(2)} for {LEAVER}", to=CAROL, Cc="Quentin+a@example.com"), CAROL)
    filtering.mark("spam", private(3))
    preferences.set_listed(node, CAROL, [LEAVER, "al@x.test"], True)
    about = {
        "sender": LEAVER,
        "sender_name": "Quentin Q",
        "subject": SUBJECT,
        "message_id": "<1@quentins-pc>",
    }
    arrival = json.dumps({"envelope": {"sender": LEAVER}, "signals": []})
    grounds = json.dumps([[f"{LEAVER} is on this user's allow list."]])
    rows = [decision(mailbox=CAROL, arrival=arrival, grounds=grounds, **about)]
    decisions.add(node.database, [*rows, decision(mailbox=CAROL, recipient="quentin+b@example.com")])

    said = site.run("erase", LEAVER, "--yes")
    assert "other people's labels: 3" in said and "in others' labels (1)" in said
    assert traces(site, *TEXTS) == set()
    assert filtering.says(mail(near_copy(letter(2))), CAROL) == ("spam", "near-copy")
    assert filtering.says(mail(near_copy(letter(3))), "dave") == ("spam", "near-copy")
    assert filtering.verdict(written, CAROL).match.label == 1
    assert preferences.of(node, CAROL).lists == {"al@x.test": True}
    assert [one.decision.subject for one in history.search(node, "", CAROL, 9)] == ["Hello", ""]


def test_it_says_what_has_to_stay_and_erases_that_when_it_may(site, spamd):
    node, shared = spamd.node, private(1, Cc=CAROL)
    hold_for(node, shared, LEAVER, CAROL)
    decisions.add(node.database, [decision(mailbox=one, identity="same") for one in (LEAVER, CAROL)])
    preferences.set_listed(node, CAROL, [LEAVER], False)
    spamd.mark("spam", mail(f"Is {LEAVER} you?"), CAROL)
    site.run("backup", site.state / "old.gz")

    stays = site.run("erase", LEAVER, "--yes").partition("What had to stay:\n")[2].splitlines()
    expected = "(ids 2)", "forget --id", f"unlist --user {CAROL} {LEAVER}", "history (1): until 2", "old.gz"
    assert [text in line for text, line in zip(expected, stays, strict=True)] == [True] * 5
    assert fetch(node, 2, CAROL)[1] == shared and len(site.held()) == 1
    assert "Nothing more" in site.run("erase", LEAVER)

    site.run("quarantine", "release", 2), site.run("forget", "--id", 1)
    site.run("unlist", "--user", CAROL, LEAVER), (site.state / "old.gz").unlink()
    site.run("erase", LEAVER, "--yes")
    assert traces(site, "quentin") == set() and site.delivered()[0].endswith(shared)


def test_the_search_index_forgets_them(site, node):
    rows = [decision(mailbox=LEAVER, subject="zebrafish"), decision(sender=LEAVER, subject="zebrafish")]
    decisions.add(node.database, rows + [decision()] * decision_words.SEGMENT)
    decision_words.update(node.database, keys_of)

    def indexed(word):
        choices = [term.choices() for term in read_query(word)]
        return next(decision_words.likely(node.database, choices, decision_words.SEGMENT))

    assert indexed("zebrafish") == indexed(LEAVER) == [2, 1]
    site.run("erase", LEAVER, "--yes")
    assert indexed("zebrafish") == indexed(LEAVER) == []
    assert len(indexed("hello")) == decision_words.SEGMENT - 3


def test_it_asks_first_and_a_mistyped_name_erases_nothing(site, spamd):
    spamd.mark("spam", private(1), LEAVER)
    before = everything(spamd.node.database)
    for answer in (b"n\n", b""):
        refused = site.attempt("erase", LEAVER, stdin=answer)
        assert (
            refused.returncode and "labels: 1" in refused.stdout and "nothing was changed" in refused.stderr
        )
    for name in ("", " ", "<>", f"{LEAVER},{CAROL}"):
        assert site.attempt("erase", name, "--yes").returncode
    assert everything(spamd.node.database) == before
    said = site.run("erase", "quentn", "--yes")
    assert "Nothing is kept about quentn@example.com" in said and f"Did you mean {LEAVER}?" in said
    assert sql(site, "SELECT mailbox FROM labels") == [(LEAVER,)]
    assert "Erased" in site.run("erase", LEAVER, stdin=b"y\n")


def test_it_makes_no_site_where_there_is_none(site):
    assert "Nothing is kept" in site.run("erase", LEAVER) and not site.state.exists()


def test_an_address_that_now_leads_to_a_colleague_does_not_erase_the_colleague(site, spamd):
    spamd.mark("spam", private(1), LEAVER), spamd.mark("spam", mail(letter(2)), CAROL)
    (site.folder / "aliases").write_text(f"{LEAVER} {CAROL}")
    site.env["SPAMD_USERS__ALIAS_FILE"] = str(site.folder / "aliases")
    assert f"alias of {CAROL}" in site.run("erase", LEAVER, "--yes")
    assert sql(site, "SELECT mailbox FROM labels") == [(CAROL,)]
    assert traces(site, *TEXTS) == set()


def test_reports_that_wait_in_the_spool_are_erased_or_learned(site, node):
    hook = Hook(site)
    hook("a", user=LEAVER, raw=private(1)), hook("b", user=CAROL, raw=mail(letter(2), "b", Cc=LEAVER))
    site.run("erase", LEAVER, "--yes")
    assert hook.taught() == [("b", CAROL, True)] and traces(site, *TEXTS) == set()


@pytest.mark.parametrize("step", ["erasure.remove", "decision_words.tidy", "_wait_for_old_models"])
def test_an_interrupted_erasure_is_finished_by_the_next(site, spamd, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    spamd.mark("spam", private(1), LEAVER)
    monkeypatch.setattr(f"spamd.admin.erase.{step}", interrupt)
    with pytest.raises(KeyboardInterrupt):
        erase.erase(spamd.node, Person(LEAVER, spamd.node.mailboxes), rebuild)
    assert "interrupted" in site.run("erase", LEAVER, "--yes")
    assert traces(site, *TEXTS) == set() and sql(site, "SELECT * FROM leases") == []


def test_it_is_not_called_done_while_a_reader_keeps_the_old_rows_on_disk(site, make_filter, monkeypatch):
    monkeypatch.setattr("spamd.store.database.PATIENCE_SECONDS", 0.2)
    spamd = make_filter()
    spamd.mark("spam", private(1), LEAVER)
    with connect(site) as reader, pytest.raises(StoreError, match="a long read"):
        reader.execute("BEGIN"), reader.execute("SELECT * FROM labels").fetchall()
        erase.erase(spamd.node, Person(LEAVER, spamd.node.mailboxes), rebuild)
    site.run("erase", LEAVER, "--yes")
    assert traces(site, *TEXTS) == set()
