import re
import time
from email.message import EmailMessage

import pytest

from spamd.quarantine.preview import MAX_LISTED, TEXT_CHARS, Link, preview
from spamd.store import decisions
from tests.support import letter, mail
from tests.web.rows import BOB, hold

PAGE = """<h1>Your invoice</h1><p>First <b>paragraph</b>.</p><p style="display:none">Padding</p>
<p>Pay at <a href="https://bank.example@p\u0430y.example/a?b=1">https://bank.example</a>, or
<a href="mailto:ann@example.org">write</a>.</p><img src="https://pixel.example/p.gif">"""


def both_parts():
    message = EmailMessage()
    message.set_content("The plain alternative")
    message.add_alternative(PAGE, subtype="html")
    message.add_attachment(b"data", "application", "octet-stream", filename="Rechnung März.bin")
    message.add_attachment(b"data", "application", "zip")
    return message.as_bytes()


def test_the_shown_part_comes_once_with_its_paragraphs_links_and_files():
    shown = preview(both_parts())
    assert shown.text == "Your invoice\n\nFirst paragraph.\n\nPay at https://bank.example, or write."
    assert shown.links == [
        Link("https://bank.example@p\u0430y.example/a?b=1", "xn--py-7kc.example", "https://bank.example"),
        Link("mailto:ann@example.org", "", "write"),
    ]
    assert shown.attachments == ["Rechnung März.bin", "(unnamed application/zip)"]
    assert not shown.is_cut


def test_plain_mail_keeps_its_lines_and_whole_links():
    shown = preview(mail("Dear Bob,\n\n\n\n  see (https://a.example/x?y=1).\nsoft\xadware \u202eexe"))
    assert shown.text == "Dear Bob,\n\n  see (https://a.example/x?y=1).\nsoftware exe"
    assert shown.links == [Link("https://a.example/x?y=1", "a.example", "")]


def test_the_page_leads_to_why_even_after_the_decision_is_gone(web):
    number, client = hold(web.node, mail(letter(1), "Asked about"), BOB), web.pages(BOB)
    for start in ("why?", "explain?"):
        address = re.search(r'href="([^"]*)">Why\?', client.get(f"message?id={number}").text)[1]
        assert address.startswith(start) and client.get(address).status_code == 200
        decisions.prune(web.node.database, time.time())


@pytest.mark.parametrize("kind", ["plain", "html"])
def test_the_page_says_where_it_cut(web, kind):
    links = " ".join(f'<a href="https://example.org/{n}">go</a>' for n in range(MAX_LISTED + 3))
    raw = f"Content-Type: text/{kind}\n\n{letter(1, TEXT_CHARS // 6)} {links}".encode()
    page = web.pages(BOB).get(f"message?id={hold(web.node, raw, BOB)}").text
    assert "The preview was cut here" in page and "and 3 more" in page
    assert "was cut" not in web.pages(BOB).get(f"message?id={hold(web.node, both_parts(), BOB)}").text


@pytest.mark.parametrize(
    "raw", [b"", b"\xff\0\xed\xa0\x80", b"Content-Type: text/plain; charset=utf-7\n\n+2AA- http://+2AA-"]
)
def test_any_bytes_can_be_previewed_and_settled(web, raw):
    number = hold(web.node, raw, BOB)
    assert web.pages(BOB).get(f"message?id={number}").status_code == 200
    assert web.api(BOB).get(f"/api/quarantine/{number}").status_code == 200
    assert "Moved 1 message" in web.pages(BOB).post("spam", data={"ids": number}).text
