"""Making reports, finding bad ones, and taking them back."""

import json
import re
import time
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from playwright.sync_api import expect

from spamd import DAY
from spamd.config import load_settings
from spamd.files import shipped
from spamd.learning import labels
from spamd.records import SITE, Label, Selection, Source
from spamd.store.database import Database
from tests.filter import Filter
from tests.store.databases import sql
from tests.support import evidence_of, letter, made_up, mail
from tests.web.browsing import double_click, fits, tab_to
from tests.web.rows import BOB, EVE, hold, reports

PAST = 1_700_000_000  # 14 November 2023, 22:13 UTC


def label(raw, mailbox, spam, source=Source.TELL, created=None):
    return Label.of(evidence_of(raw), mailbox, spam, source, created or time.time())


def subjects(page):
    return re.findall(r'class="subject"><bdi>(.*?)<', page.text)


def notice(page):
    return re.search(r'role="(?:status|alert)">(.*?)<', page.text)[1]


def upload(client, raw, label="spam"):
    return client.post("mark", data={"label": label}, files={"file": raw})


@pytest.fixture
def spoilt(web, tmp_path):
    """Eve junks honest mail, and Bob spam. The administrator has released one of Bob's spams."""
    Filter(web.node, tmp_path / "corpus").train()
    eves = [label(made_up(False, 500 + n), EVE, True) for n in range(4)] + [
        label(made_up(True, 600), EVE, True)
    ]
    labels.add(web.node, eves + [label(made_up(True, 500 + n), BOB, True) for n in range(6)])
    web.pages().post("release", data={"ids": hold(web.node, made_up(True, 700), BOB)})
    return web


def test_reports_are_filtered_by_user_source_label_and_time(either_database, web):
    given = {
        "old": (BOB, True, Source.TELL, PAST),
        "next day": (BOB, False, Source.WEB, PAST + DAY / 10),
        "eves": (EVE, True, Source.TELL),
        "sites": (SITE, True, Source.MARK),
        "trained": (BOB, True, Source.TRAIN),
    }
    labels.add(web.node, [label(mail(letter(name), name), *rest) for name, rest in given.items()])
    for query, expected in {
        "source=&label=&since=&until=": ["sites", "eves", "next day", "old"],
        "user=Bob%2Bx@example.com": ["next day", "old"],
        "source=tell": ["eves", "old"],
        "source=train": ["trained"],
        "label=ham": ["next day"],
        "since=2023-11-14&until=2023-11-14": ["old"],
        f"user={BOB}&since=2023-11-15": ["next day"],
    }.items():
        assert subjects(web.pages().get(f"reports?{query}")) == expected, query
        listed = web.api().get(f"/api/reports?{query}").json()
        assert (listed["total"], [one["subject"] for one in listed["reports"]]) == (len(expected), expected)
    assert subjects(web.pages().get("reports?user=(site)")) == ["sites"]
    assert subjects(web.pages(EVE).get(f"reports?user={BOB}")) == ["eves"]


def test_who_contradicts_the_site_is_ranked_by_their_own_reports(either_database, spoilt, site):
    ranking = [{"user": EVE, "disputed": 4, "reports": 5}]
    assert spoilt.api().get("/api/dissenters").json() == ranking
    assert json.loads(site.run("feedback", "dissenters", "--json")) == ranking
    assert spoilt.api().get("/api/dissenters?until=2023-11-14").json() == []
    assert spoilt.api(BOB).get("/api/dissenters").status_code == 403
    bobs = spoilt.pages(BOB).get("reports").text
    assert EVE not in bobs and re.search(r"Not spam</span> by the administrator", bobs)
    assert "Forgot 4 labels" in site.run("forget", "--user", EVE, "--disputed", "--label", "spam", "--yes")


def test_an_older_report_is_disputed_by_its_messages_verdict(site, either_database):
    with closing(Database(load_settings(environment=site.env))) as database, database.engine.begin() as old:
        config = Config(attributes={"connection": old})
        config.set_main_option("script_location", str(shipped("migrations")))
        command.upgrade(config, "0003")
    for number, (spam, probability) in enumerate(
        [(True, 0.001), (True, 0.5), (False, 0.999), (False, 0.001)]
    ):
        said = f"{number}, '{BOB}', 'i{number}', {spam}, 'tell', 1, '', '', ''"
        sql(site, f"INSERT INTO labels VALUES ({said})")
        judged = f"'s', 1, '{BOB}', '', '', '', '', 'ham', {probability}, 'model', 'deliver', 'i{number}', ''"
        sql(site, f"INSERT INTO decisions VALUES ({number}, {judged})")
    assert [one["id"] for one in json.loads(site.run("feedback", "list", "--json", "--disputed"))] == [2, 0]


def test_a_bulk_undo_takes_only_what_was_asked_about(spoilt):
    admin, address = spoilt.pages(), f"undo-all?user={EVE}"
    newest = re.search(r'name="newest" value="(\d+)"', admin.get(address).text)[1]
    labels.add(spoilt.node, [label(mail(letter(1), "Later"), EVE, True)])
    assert admin.post(address, data={"newest": newest}).status_code == 422
    assert notice(admin.post(address, data={"newest": newest, "sure": "yes"})).startswith(
        "5 reports were taken"
    )
    again = admin.post(address, data={"newest": newest, "sure": "yes"})
    assert "nothing was changed" in notice(again) and subjects(again) == ["Later"]

    spoilt.pages(BOB).post(address, data={"newest": 10**6, "sure": "yes"})
    assert reports(spoilt.node)[100:] == [(EVE, True)]
    admin.post("undo-all", data={"newest": 10**6, "sure": "yes"})
    assert labels.count_by_source(spoilt.node, Selection()) == {"train": 100}


def test_the_api_undoes_in_bulk_only_as_many_as_were_expected(spoilt):
    api, address = spoilt.api(), f"/api/reports?user={EVE}&disputed=true"
    assert [api.delete(address + more).status_code for more in ("", "&total=5")] == [422, 409]
    assert api.delete(f"{address}&total=4").json() == {"undone": 4}
    [last] = api.get(f"/api/reports?user={EVE}").json()["reports"]
    undone = [spoilt.api(who).delete(f"/api/reports/{last['id']}").json()["undone"] for who in (BOB, EVE)]
    assert undone == [0, 1]


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"%PDF-1.7\n1 0 obj", "is a PDF"),
        (b"\x89PNG\r\n", "is not a mail message"),
        (b"Note: some words", "is not a mail message"),
        (b"\xd0\xcf\x11\xe0", "save the message as .eml"),
        (b"From ann Thu Jan  1 00:00:00 2026\nSubject: Hi\n\nText\n\n" * 2, "holds 2 messages"),
    ],
)
def test_what_is_not_one_message_is_refused(web, raw, cause):
    answers = upload(web.pages(BOB), raw), web.api(BOB).post("/api/mark?label=spam", content=raw)
    assert [(answer.status_code, cause in answer.text) for answer in answers] == [(422, True)] * 2
    assert notice(answers[0]).startswith("Nothing was reported")
    assert reports(web.node) == []


def test_a_notice_promises_only_what_will_be_so(web, site):
    bob, raw = web.pages(BOB), mail(letter(1), sender="x@pest.example")
    assert (
        notice(upload(bob, raw))
        == "It is now reported as spam. No mail was moved. Similar mail will be caught."
    )
    assert "was already reported" in notice(upload(bob, raw))
    bob.post("lists", data={"senders": "pest.example", "change": "block"})
    said = notice(upload(bob, raw, "ham"))
    assert "that block still stands" in said and "let through" not in said
    assert "that block still stands" in site.mark("ham", mail(letter(2), sender="x@pest.example"), BOB)

    assert "No mail was moved or brought back" in notice(bob.post("undo", data={"id": 2}))
    assert "nothing was changed" in notice(bob.post("undo", data={"id": 2}))


@pytest.mark.servers
def test_from_the_ranking_to_a_bulk_undo_by_keyboard(spoilt, page):
    page.goto(spoilt.address("reports"))
    assert fits(page)
    tab_to(page.get_by_role("table").get_by_role("link", name=EVE)).press("Enter")
    expect(page.get_by_label("Only disputed")).to_be_checked()
    tab_to(page.get_by_role("link", name="Undo all 4")).press("Enter")
    expect(page.get_by_role("heading", name="Take back 4 reports?")).to_be_visible()
    assert fits(page)
    double_click(page.get_by_role("button", name="Take them back"))
    assert len(reports(spoilt.node)) == 112

    tab_to(page.get_by_label("Yes, forget 4 reports")).press("Space")
    tab_to(page.get_by_role("button", name="Take them back")).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("4 reports were taken back")
    expect(page.get_by_label("Mailbox")).to_have_value(EVE)
    assert reports(spoilt.node).count((EVE, True)) == 1


@pytest.mark.servers
def test_a_double_click_undoes_once_and_keeps_the_place(web, page):
    labels.add(web.node, [label(mail("Hello", f"No. {n}"), BOB, n > 0) for n in range(70)])
    page.goto(web.address("reports", BOB))
    tab_to(page.get_by_text("Filter", exact=True)).press("Enter")
    page.get_by_label("Says").select_option("spam")
    tab_to(page.get_by_role("button", name="Show")).press("Enter")
    expect(page.get_by_text("69 reports")).to_be_visible()
    tab_to(page.get_by_role("link", name="Older")).press("Enter")
    expect(page.locator(".subject")).to_have_count(19)
    double_click(page.get_by_role("button", name="Undo").nth(12))
    expect(page.get_by_role("status")).to_contain_text("The report was taken back")
    expect(page.locator(".subject")).to_have_text([f"No. {n}" for n in range(19, 0, -1) if n != 7])
    expect(page.get_by_text("No. 6", exact=True)).to_be_in_viewport()
    assert len(reports(web.node)) == 69
