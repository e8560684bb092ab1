"""Who gets in, and how far. The tests walk the routes, so a new route is tested too."""

import re
import sqlite3
import time
from contextlib import closing
from importlib import import_module
from pkgutil import iter_modules

import pytest

import spamd.web
from spamd.admin import preferences
from spamd.learning.labels import report
from spamd.records import Source
from spamd.store import held
from tests.support import letter, mail
from tests.web.rows import BOB, EVE, hold, reports

_MODULES = [import_module(f"spamd.web.{found.name}") for found in iter_modules(spamd.web.__path__)]
ROUTES = [
    (method, route.path)
    for module in _MODULES
    for route in getattr(getattr(module, "router", None), "routes", ())
    for method in route.methods
    if route.path != "/"
] + [("GET", "/metrics"), ("GET", "/api/openapi.json")]
# Every field that any form has, aimed at the first held message and the first report.
FORM = {"ids": 1, "id": 1, "label": "spam", "level": "strict", "senders": "x.example", "change": "block"}
FORM |= {"newest": 100, "sure": "yes"}


def ask(client, method, path, secret, **options):
    address = path.format(secret=secret, held_id=1, position=1, report_id=1)
    if path.startswith("/m/"):
        options |= {"params": {"id": 1, "at": 1, "q": "private", "user": BOB}}
        if method == "POST":
            options |= {"data": FORM | {"user": BOB}, "files": {"file": mail("An upload")}}
    elif method == "POST":
        options |= {"content": mail("A body")}
    return client.request(method, address, **options)


def dump(site):
    with closing(sqlite3.connect(site.state / "spamd.db")) as connection:
        return list(connection.iterdump())


@pytest.fixture
def bobs_mail(web):
    for number in range(2):
        hold(web.node, mail(f"{letter(1)} confidential {number}", "Private confidential matter"), BOB)
    report(web.node, mail(letter(2), "Private confidential"), BOB, spam=True, source=Source.WEB)
    preferences.set_listed(web.node, BOB, ["confidential.example"], False)


def test_nothing_but_the_front_page_and_the_health_check_answers_without_a_secret(web, site, bobs_mail):
    real = web.secret(BOB)
    forged = web.secret(EVE).partition(".")[0] + real[real.index(".") :]
    web.keys.refresh()
    before = dump(site)
    for method, path in [*ROUTES, ("GET", "/docs"), ("GET", "/health/../metrics")]:
        for secret in ("", "guess", forged, real[:-5]):
            answer = ask(web.stranger(), method, path, secret, headers={"Authorization": f"Bearer {secret}"})
            assert answer.status_code in (401, 403), path
            assert "confidential" not in answer.text
    assert dump(site) == before


def test_one_users_link_reaches_nothing_of_anothers_on_any_route(web, site, bobs_mail):
    def not_eves():
        return [line for line in dump(site) if EVE not in line and "progress" not in line]

    web.keys.refresh()
    client, before = web.api(EVE), not_eves()
    for method, path in ROUTES:
        for query in ({}, {"user": BOB}, {"user": ""}, {"site": "true"}):
            query |= {"label": "spam"} if path == "/api/mark" else {}
            answer = ask(client, method, path, web.secret(EVE), params=query)
            assert "confidential" not in answer.text, path
            assert answer.status_code < 500
    assert not_eves() == before
    assert site.delivered() == []
    assert "confidential" in web.pages(BOB).get("message?id=1").text


def test_a_users_link_opens_nothing_of_the_administrators(web):
    assert web.pages(BOB).get("overview").status_code == 403
    assert web.api(BOB).get("/metrics").status_code == 403


def test_get_changes_nothing(web, site, bobs_mail):
    client, secrets = web.api(), (web.secret(BOB), web.secret(None))
    before = dump(site)
    for _, path in ROUTES:
        for secret in secrets:
            address = path.format(secret=secret, held_id=1, position=1, report_id=1)
            assert client.get(address, params=FORM if "{secret}" in path else {}).status_code < 500
    assert dump(site) == before
    assert site.delivered() == []


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_a_request_from_another_site_changes_nothing(web, site, bobs_mail, headers):
    client, secret = web.api(), web.secret(BOB)
    before = dump(site)
    for method, path in ROUTES:
        if method not in ("GET", "HEAD"):
            assert ask(client, method, path, secret, headers=headers).status_code == 403
    assert dump(site) == before


def test_forms_work_behind_a_proxy(make_web):
    web = make_web(web__url="https://mail.example.com/spam/")
    form = {"ids": hold(web.node, mail("Hello"), BOB)}
    answer = web.pages(BOB).post("release", data=form, headers={"Origin": "https://mail.example.com"})
    assert not answer.history[0].headers["location"].startswith(("/", "http"))
    assert held.count(web.node.database) == 0


def test_a_link_expires(web, monkeypatch):
    client, now = web.pages(BOB), time.time()
    monkeypatch.setattr(time, "time", lambda: now + 6.9 * 86400)
    assert client.get("held").status_code == 200
    monkeypatch.setattr(time, "time", lambda: now + 7.1 * 86400)
    assert "expired" in client.get("held").text


def test_a_link_ends_when_its_mailbox_becomes_anothers_alias(make_web, tmp_path):
    secret = make_web().secret(EVE)
    (tmp_path / "aliases").write_text(f"{EVE} {BOB}")
    later = make_web(users__alias_file=tmp_path / "aliases")
    assert later.stranger().get(f"/m/{secret}/held").status_code == 403


def test_renewal_ends_the_token_and_every_link(web, site):
    old_api, old_pages = web.api(), web.pages(BOB)
    new = site.run("token", "--renew").strip()
    web.keys.refresh()
    assert (old_api.get("/metrics").status_code, old_pages.get("held").status_code) == (401, 403)
    assert old_api.get("/metrics", headers={"Authorization": f"bearer {new}"}).status_code == 200


def test_a_configured_token_replaces_the_made_one(make_web):
    made, web = make_web().api().headers, make_web(web__token="chosen")
    assert web.api().get("/metrics").status_code == 200
    assert web.stranger().get("/metrics", headers=made).status_code == 401


@pytest.mark.parametrize(
    "query", ["", "&user=", "&user=%20", "&user=<>", '&user="<>"', "&usr=bob", "&user=b&site=1"]
)
def test_no_slip_in_the_api_teaches_the_whole_site(web, query):
    assert web.api().post(f"/api/mark?label=spam{query}", content=mail("Hello")).status_code == 422
    assert reports(web.node) == []


def test_the_link_command_wants_one_mailbox(site):
    site.env |= {"SPAMD_WEB__URL": "https://mail.example.com/spam/"}
    assert re.fullmatch(r"https://mail\.example\.com/spam/m/[\w.-]+/held\n", site.run("link", BOB))
    for arguments in ([], [""], [BOB, "--admin"]):
        assert site.attempt("link", *arguments).returncode != 0


def test_bodies_have_a_limit_even_without_a_length(make_web):
    web = make_web(limits__message_bytes=2000)
    assert web.api().post("/api/check", content=b"x" * 2000).status_code == 200
    assert web.api().post("/api/check", content=b"x" * 2001).status_code == 413
    assert web.api().post("/api/check", content=iter([b"x" * 1500] * 2)).status_code == 413
    assert web.pages(BOB).post("lists", data={"senders": "x" * 2**18}).status_code == 413
