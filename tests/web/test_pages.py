import re

from spamd.admin import preferences
from spamd.records import SITE
from spamd.store.preferences import everyones
from tests.support import letter, made_up, mail, near_copy
from tests.web.rows import BOB, EVE, hold, hostile, reports


def test_an_upload_decides_the_next_near_copy_until_it_is_undone(either_database, web):
    def verdict():
        return web.api(BOB).post("/api/check", content=mail(near_copy(letter(1)))).json()["verdict"]

    client = web.pages(BOB)
    page = client.post("mark", data={"label": "spam"}, files={"file": mail(letter(1), "Unwanted")}).text
    assert "Unwanted" in page
    assert verdict() == "spam"
    assert "Unwanted" not in client.post("undo", data={"id": 1}).text
    assert verdict() == "ham"


def test_lists_and_strictness_are_the_visitors_own(web):
    bob = web.pages(BOB)
    bob.post("lists", data={"senders": "A.example, b@b.example", "change": "block"})
    assert "b@b.example" in bob.post("lists", data={"senders": "a.example", "change": "remove"}).text
    assert 'value="strict" checked' in bob.post("strictness", data={"level": "strict"}).text
    web.pages().post("strictness", data={"level": "custom", "quarantine": 80, "spam": 99.5})
    chosen = dict(everyones(web.node.database))
    assert chosen[SITE] == ({}, (0.8, 0.995))
    assert chosen[BOB].lists == {"b@b.example": False}
    assert chosen[BOB].thresholds[0] == 0.75
    bob.post("strictness", data={"level": "standard"})
    assert preferences.thresholds_in_force(web.node, BOB) == (0.8, 0.995)


def test_the_overview_counts_and_says_what_the_model_lacks(either_database, web):
    hold(web.node, mail("Hello"), BOB)
    web.api(BOB).post("/api/mark?label=spam", content=mail(letter(1)))
    page = web.pages().get("overview").text
    for expected in ("50 more ham", ": 1 quarantine</title>", ": 1 spam</title>", "95% to 98%: 1"):
        assert expected in page


def test_a_pasted_message_is_coloured_and_shown_with_its_neighbours(web):
    for number in range(6):
        label = "spam" if number % 2 else "ham"
        web.api().post(f"/api/mark?site=true&label={label}", content=made_up(number % 2 == 1, number, 200))
    page = web.pages().post("explain", data={"text": f"{made_up(False, 0, 200).decode()} casino"}).text
    assert re.search(r'<mark class="ham[^>]*>meeting<', page)
    assert re.search(r'<mark class="spam[^>]*>casino<', page)
    assert "Not spam</span></td>" in page
    assert len(reports(web.node)) == 6


def test_markup_in_mail_stays_text(web):
    for raw in (hostile(), hostile()):
        hold(web.node, raw, BOB)
    web.api(BOB).post("/api/mark?label=spam", content=hostile())
    for name in ("held", "message?id=1", "campaigns", "history", "history?q=<img", "reports", "explain?id=1"):
        page = web.pages().get(name).text
        assert "&lt;" in page
        assert not re.search('<img|<script>alert|" onfocus', page), name
    assert "alert(1)&gt;.pdf" in web.pages(BOB).get("message?id=1").text


def test_bad_input_gets_a_page_that_says_so(either_database, web):
    client = web.pages()
    answers = [
        client.get("held?page=0"),
        client.get(f"message?id={10**30}"),
        client.get(f"history?before={10**30}"),
        client.get("nowhere"),
        client.post("undo", data={"id": 10**30}),
        client.post("spam", data={"ids": 1, "back": "https://other.example"}),
        client.post("spam", data={"campaign": "\0"}),
        client.post("revert"),
        client.get("held?deed=%00"),
        client.get("held?deed=a&similar=made+up"),
        client.post("lists", data={"senders": "a\0b", "change": "block"}),
        client.post("strictness", data={"level": "custom", "quarantine": 99, "spam": 5}),
        client.post("strictness", data={"level": "custom", "quarantine": "nan", "spam": 5}),
        client.post("strictness", data={"level": "custom"}),
        client.post("mark", data={"label": "spam"}, files={"file": b""}),
        client.post("mark", content=b"broken", headers={"Content-Type": "multipart/form-data; boundary=x"}),
        client.post("explain", data={"text": " "}),
    ]
    for answer in answers:
        assert answer.status_code in (400, 404, 422), answer.url
        assert 'role="alert"' in answer.text
    assert "Nothing found" in client.get("history?q=%00%ed%a0%80'%25").text


def test_a_user_sees_and_undoes_what_their_reports_concluded(web):
    bob = web.pages(BOB)
    for number in range(2):
        raw = mail(letter(number), sender="news@shop.example", Precedence="bulk")
        bob.post("mark", data={"label": "spam"}, files={"file": raw})
    assert (
        "shop.example" in bob.get("settings").text
        and "shop.example" not in web.pages(EVE).get("settings").text
    )
    assert web.pages(EVE).post("senders", data={"sender": "shop.example"}).status_code == 422
    assert "is no longer stopped" in bob.post("senders", data={"sender": "shop.example"}).text
    assert reports(web.node) == []


def test_the_explain_page_and_the_api_give_a_messages_signals_in_words(web):
    raw = mail("Please log in.", sender="PayPal <x@pest.example>")
    details = web.api(BOB).post("/api/check", content=raw).json()["signal_details"]
    assert (
        details[0]["name"] == "brand.name" and details[0]["weight"] > 0 and "PayPal" in details[0]["detail"]
    )
    assert 'title="brand.name"' in web.pages(BOB).get(f"explain?id={hold(web.node, raw, BOB)}").text
    assert 'title="brand.name"' not in web.pages(BOB).get("message?id=1").text, "it has the old verdict"
