from spamd.store import decisions
from tests.support import letter, mail, near_copy
from tests.web.rows import BOB, EVE, decision, hold, reports


def test_a_mark_decides_that_users_next_near_copy(web):
    client, copy = web.api(), mail(near_copy(letter(1)))
    answers = [
        client.post("/api/mark?label=spam&user=Bob%2Bx@example.com", content=mail(letter(1))) for _ in "12"
    ]
    assert [answer.json() for answer in answers] == [
        {"user": BOB, "label": "spam", "new": new} for new in (True, False)
    ]
    assert client.post(f"/api/check?user={BOB}", content=copy).json()["reason"] == "near-copy"
    assert client.post(f"/api/check?user={EVE}", content=copy).json()["verdict"] == "ham"


def test_a_form_or_an_empty_body_is_not_taken_for_a_message(web):
    client = web.api(BOB)
    assert client.post("/api/mark?label=spam", files={"file": mail("Hello")}).status_code == 415
    assert client.post("/api/mark?label=spam").json() == {"detail": "the message is empty"}
    assert client.post("/api/check").status_code == 422
    assert reports(web.node) == []


def test_held_mail_can_be_listed_read_and_settled(web, site):
    raw, client = mail("One line\n.\nAnother", "Minutes"), web.api()
    first, second, third, eves = (hold(web.node, raw, mailbox) for mailbox in (BOB, BOB, BOB, EVE))
    listed = client.get(f"/api/quarantine?user={BOB}&limit=2").json()
    assert (listed["total"], [each["id"] for each in listed["messages"]]) == (3, [first, second])
    assert client.get(f"/api/quarantine/{first}").json()["text"] == "One line\n.\nAnother"
    assert client.get(f"/api/quarantine/{first}/raw").content == raw
    assert client.delete(f"/api/quarantine/{eves}?user={BOB}").status_code == 404
    assert client.delete(f"/api/quarantine/{third}").status_code == 204
    assert [client.post(f"/api/quarantine/{first}/release").status_code for _ in "12"] == [204, 404]
    assert client.post(f"/api/quarantine/{eves}/spam").status_code == 204
    assert len(site.delivered()) == 1
    assert reports(web.node) == [(BOB, False), (EVE, True)]
    assert client.get("/api/quarantine").json()["total"] == 1


def test_history_comes_in_pages(web):
    decisions.add(web.node.database, [decision(subject=f"Invoice {number}") for number in range(3)])
    first = web.api().get("/api/history?q=invoice&limit=2").json()
    rest = web.api().get(f"/api/history?q=invoice&limit=2&before={first['next']}").json()
    assert [each["subject"][-1] for each in first["decisions"] + rest["decisions"]] == ["2", "1", "0"]
    assert rest["next"] is None


def test_openapi_describes_the_calls_and_their_token(web):
    paths = web.api().get("/api/openapi.json").json()["paths"]
    assert {"/api/check", "/api/mark", "/api/quarantine", "/api/history"} <= paths.keys()
    assert all(call["security"] for calls in paths.values() for call in calls.values())
    assert [each["name"] for each in paths["/api/mark"]["post"]["parameters"]] == ["user", "label", "site"]


def test_what_the_api_hides_can_be_restored(web):
    first, second = (hold(web.node, mail(letter(n), sender="Ann <a@example.org>"), BOB) for n in range(2))
    client = web.api(BOB)
    client.post(f"/api/quarantine/{first}/spam")
    client.delete(f"/api/quarantine/{second}")
    assert client.get(f"/api/quarantine/{first}").status_code == 404
    assert client.post(f"/api/quarantine/{first}/release").status_code == 404
    hidden = client.get("/api/quarantine?hidden=true").json()["messages"]
    assert [(one["id"], one["sender_name"], one["authenticated"]) for one in hidden] == [
        (first, "Ann", False),
        (second, "Ann", False),
    ]
    assert web.api(EVE).post(f"/api/quarantine/{first}/restore").status_code == 404
    assert [client.post(f"/api/quarantine/{first}/restore").status_code for _ in "12"] == [204, 404]
    assert (client.get("/api/quarantine").json()["total"], reports(web.node)) == (1, [])


def test_a_refused_release_names_the_recipient_and_teaches_nothing(web, site):
    site.maildir.write_text("not a folder")
    answer = web.api().post(f"/api/quarantine/{hold(web.node, mail('Hello'), BOB)}/release")
    assert (answer.status_code, reports(web.node)) == (502, [])
    assert BOB in answer.text and str(site.maildir) not in answer.text
