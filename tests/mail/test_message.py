import base64
import json
import quopri

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.evidence import Evidence
from spamd.mail import excerpt as reading
from spamd.mail.excerpt import GTUBE
from spamd.mail.html import read_html
from spamd.mail.message import read_message
from spamd.mail.text import visible
from tests.support import corpus, evidence_of

TEXT = "Grüße! Claim your prize today,\nbefore it is gone.\n"
HEAD = b"From: Ann <ann@example.org>\nSubject: Hello\nMessage-ID: <1@example.org>\nMIME-Version: 1.0\n"


def encoded(charset="utf-8", encoding="8bit", text=TEXT):
    data = text.encode(charset)
    body = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring}.get(encoding, bytes)(data)
    return (
        HEAD
        + f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: {encoding}\n\n".encode()
        + body
    )


def text_of(raw):
    return " ".join(read_message(raw).excerpt.text.split())


def html(source):
    return read_message(b"Content-Type: text/html\n\n" + source.encode()).excerpt


@pytest.mark.parametrize(
    "raw",
    [
        encoded(encoding="base64"),
        encoded(encoding="quoted-printable"),
        encoded("iso-8859-1"),
        encoded("utf-16", "base64"),
        encoded("utf-7"),
        encoded("gb18030"),
        encoded(text="\ufeff" + TEXT),
        encoded().replace(
            b"Content-Type: text/plain; charset=utf-8", b'CONTENT-TYPE: TEXT/PLAIN;\n\tCHARSET="UTF-8"'
        ),
        HEAD.replace(b"MIME-Version: 1.0", b"") + TEXT.encode(),
    ],
)
def test_one_text_gives_one_excerpt_however_it_is_encoded(raw):
    assert read_message(raw).excerpt == read_message(encoded()).excerpt
    assert text_of(raw) == "Grüße! Claim your prize today, before it is gone."


@pytest.mark.parametrize(
    "saved",
    [
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: b"\r\n\n" + raw + b"\n\n",
        lambda raw: b"From ann@example.org Sat Jan  2 10:00:00 2027\n" + raw,
        lambda raw: b"Return-Path: <x@y>\nDelivered-To: bob@example.com\nReceived: by a\n\tfor b\n" + raw,
        lambda raw: (
            b"X-Spamd-Verdict: spam\nX-Spam-Flag: YES\nX-Rspamd-Score: 9\nStatus: RO\nX-UID: 7\n" + raw
        ),
    ],
)
def test_the_scanned_and_the_stored_copy_have_one_identity_and_one_excerpt(saved):
    scanned, stored = read_message(encoded()), read_message(saved(encoded()))
    assert (stored.identity, stored.excerpt) == (scanned.identity, scanned.excerpt)


def test_a_long_line_that_postfix_broke_is_still_the_same_message():
    line = b"abcdefghijklmnopqrstuvwxyz " * 120
    broken = b"\r\n ".join([line[:998], line[998:1995], line[1995:2992], line[2992:]])
    scanned, stored = read_message(HEAD + b"\n" + line), read_message(HEAD + b"\n" + broken)
    assert (stored.identity, stored.excerpt) == (scanned.identity, scanned.excerpt)


def test_a_reused_message_id_does_not_make_two_messages_one():
    assert read_message(HEAD + b"\none").identity != read_message(HEAD + b"\nanother").identity


MULTIPART = b"Content-Type: multipart/mixed; boundary=b\n\n"
PRIZE = base64.b64encode(b"claim your prize")


@pytest.mark.parametrize(
    "raw",
    [
        MULTIPART + b"claim your prize",
        MULTIPART + b"--other\nContent-Type: text/plain\n\nclaim your prize\n--other--\n",
        MULTIPART + b"--b\n\nclaim your prize",
        MULTIPART + b"--b \t\nclaim your prize\n--b--",
        MULTIPART + b"--b\nX: y\nnot a header\nContent-Transfer-Encoding: base64\n\n" + PRIZE + b"\n--b--\n",
        MULTIPART
        + b"--b\nContent-Type: image/png\n\n"
        + b"AAAA\n" * 500_000
        + b"--b\n\nclaim your prize\n--b--",
        MULTIPART + b"--b\n\n" * 10_000 + b"--b\n\nclaim your prize\n--b--",
        MULTIPART + b"--b\nContent-Type: image/png\n\n" * 20_010 + b"--b\n\nclaim your prize\n--b--",
        b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(1000))
        + b"\nclaim your prize",
        b"Content-Type: message/rfc822\n\n" * 1000 + b"\nclaim your prize",
        b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        + base64.b64encode(b"Content-Transfer-Encoding: base64\r\n\r\n" + PRIZE),
        b"Content-Type: multipart/mixed\n\nclaim your prize",
        b"Content-Disposition: inline; charset=utf-16\n\nclaim your prize",
        b"Content-Type: text/plain; charset=cp037\n\nclaim your prize",
        b"Content-Transfer-Encoding: (x) base64\n\n" + PRIZE,
        b"Content-Type: text/plain; charset=iso-2022-jp-2\n\n\x1b.J\x1bNa claim your prize",
        b"Content-Type: text/plain; charset=utf-7\n\nhttp://=?a?q?+2AA-?= claim your prize",
        MULTIPART + b"--b\nX: y\n--x: y\nContent-Transfer-Encoding: base64\n\n" + PRIZE + b"\n--b--\n",
        MULTIPART.replace(b";", b"; a=b;" * 1000) + b"--b\nContent-Transfer-Encoding: base64\n\n" + PRIZE,
        MULTIPART
        + b"--b\nContent-Type: multipart/mixed; boundary=i\n\n--i\n\nhi\n--i--\n"
        + b"--b\nContent-Type: text/html\n\n<!--\n--i\nContent-Type: image/png\n\n-->claim your prize",
        MULTIPART
        + (b"--b\nContent-Type: text/html\nContent-Disposition: attachment\n\n" + b"decoy " * 300 + b"\n")
        * 25
        + b"--b\n\nclaim your prize",
        MULTIPART + (b"--b\n\n" + b"decoy " * 300 + b"\n") * 25 + b"--b\n\nclaim your prize",
        b"Content-Type: text\n\nclaim your prize",
        b"Content-Transfer-Encoding: base64\n\n" + b"\n" * 2**21 + PRIZE,
        b"Content-Type: text/plain; charset=no-such\n\nclaim your prize",
        b"Content-Type: text/plain; charset=zlib\n\nclaim your prize",
        b"Content-Transfer-Encoding: base64\n\n" + PRIZE + b"\n-- \nthe list's footer!",
        b"Content-Transfer-Encoding: base64\n\n"
        + b"!*".join(PRIZE.rstrip(b"=")[n : n + 3] for n in range(0, 24, 3)),
        b"Content-Transfer-Encoding: base64\n\n"
        + base64.b64encode(b"claim yo")
        + base64.b64encode(b"ur prize"),
        b" starts with a space\nSubject: x\n\nclaim your prize",
        b"Subject: no blank line\nclaim your prize",
        b"X-Junk: padding\n" * 50_000 + b"Content-Transfer-Encoding: base64\n\n" + PRIZE,
        b"Subject: " + b"=?a " * 500_000 + b"\n\nclaim your prize",
        b"Content-Type: text/plain" + b"; a=b" * 500_000 + b"\n\nclaim your prize",
        b"\n" * 10 + b" \n" * 100_000 + b"claim your prize",
        b"Content-Type: text/html\n\n" + b"<div>" * 100_000 + b"claim your prize",
        b"Content-Type: text/html\n\n<style>" + b"a{}" * 1_700_000 + b"</style>claim your prize",
        b"Content-Type: text/html\n\n" + b"&zwnj;&nbsp;" * 20_000 + b"claim your prize",
    ],
    ids=lambda raw: raw[:40].decode(),
)
def test_mime_that_was_broken_on_purpose_is_still_judged_on_its_text(raw):
    assert "claim your prize" in text_of(raw)


def test_a_long_decoy_part_does_not_crowd_out_the_others():
    parts = b"--b\n\n" + b"decoy " * 10_000 + b"\n--b\n\nclaim your prize\n--b--"
    assert "claim your prize" in text_of(MULTIPART + parts)


def test_html_reads_as_it_is_shown():
    page = html(
        "<style>p{}</style><p>Fr<!-- x --><b>ee</b>&nbsp;c&#97;sh</p><P>to&shy;day<script>no()</script>"
    )
    assert page.text == "Free cash\ntoday"


@pytest.mark.parametrize("shown", ["Buy now", ""])
def test_hidden_text_is_not_judged_as_text_however_little_is_shown(shown):
    page = html(
        f'<span style="FONT-SIZE: 0px;">{"agenda " * 2000}</span>{shown}<a href="http://x.example/a">'
    )
    assert page.text == shown
    assert page.hidden.startswith("agenda")
    assert page.links == ["x.example/a"]


def test_encoded_headers_and_attachment_names_are_read():
    raw = (
        b"Subject: =?utf-8?q?Gr=C3=BC?=\n =?ISO-8859-1?B?32U=?= to you\n"
        + MULTIPART
        + b"--b\nContent-Type: application/zip\nContent-Disposition: attachment;\n"
        + b" filename*0*=utf-8''r%C3%A9; filename*1=sume.exe\n\nPK\n--b--"
    )
    excerpt = read_message(raw).excerpt
    assert excerpt.subject == "Grüße to you"
    assert "application/zip résume.exe" in excerpt.parts


@pytest.mark.parametrize(
    ("header", "sender"),
    [
        ("Ann <Ann@Example.org>", "ann@example.org"),
        ("ann@example.org (Ann <boss@bank.example>)", "ann@example.org"),
        ('"boss@bank.example <boss@bank.example>" <eve@evil.example>', "eve@evil.example"),
        ("=?utf-8?q?boss=40bank.example?= <eve@evil.example>", "eve@evil.example"),
        ("nobody", ""),
    ],
)
def test_the_sender_is_the_address_and_not_the_display_name(header, sender):
    assert read_message(f"From: {header}\n\nhi".encode()).sender == sender


def test_control_characters_do_not_reach_logs_or_terminals():
    message = evidence_of(b"From: a\x1b[2J@b\nSubject: =?utf-8?q?x=0A=1B]0;y=07=00?=\n\nhi")
    assert (message.sender + message.subject).isprintable()


def test_gtube_is_found_in_an_encoded_part():
    assert read_message(encoded(encoding="base64", text=f"x {GTUBE}")).has_gtube
    assert not read_message(encoded()).has_gtube


PIECES = st.sampled_from(
    [
        *(
            MULTIPART,
            b"--b\n",
            b"--b--",
            b"\n",
            b"\r",
            b"\0",
            b" ",
            b"=",
            b"<",
            b">",
            b"<!--",
            b"&#",
            b"99999999;",
        ),
        *(
            b"Content-Type: text/html\n",
            b"Content-Type: message/rfc822\n",
            b"Content-Transfer-Encoding: base64\n",
        ),
        *(
            b"Content-Type: text/plain; charset=utf-7\n",
            b"+2AA-",
            b"Subject: ",
            b"From: ",
            b"=?utf-7?q?",
            b"?=",
        ),
    ]
)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(PIECES | st.binary(max_size=8), max_size=30).map(b"".join))
def test_any_bytes_give_a_bounded_excerpt_that_can_be_stored(raw):
    message = read_message(raw)
    assert len(message.excerpt.text) <= reading.TEXT_CHARS
    assert len(message.identity) == 32
    stored = Evidence.unpack(evidence_of(raw).pack())
    assert stored.vector().ids.tolist() == evidence_of(raw).vector().ids.tolist()


@pytest.mark.corpora
def test_the_text_that_stalwarts_files_expect_is_found():
    checked = 0
    for path in sorted(corpus("mime").glob("stalwart-mail-parser/*/*.eml")):
        expected = json.loads(path.with_suffix(".json").read_text())
        words = " ".join(read_message(path.read_bytes()).excerpt.text.split())
        has_alternatives = b"multipart/alternative" in path.read_bytes()  # it lists some that lose
        for number in expected["html_body"][-1 if has_alternatives else 0 :]:
            ((kind, body),) = expected["parts"][number]["body"].items()
            if kind in ("Text", "Html") and "\ufffd" not in body:
                shown = read_html(body).text if kind == "Html" else body
                assert visible(shown.partition("://")[0], 100) in words, path
                checked += 1
    assert checked > 50


def test_a_shown_link_keeps_its_text_and_hidden_ones_do_not_crowd_it_out():
    decoys = "".join(f'<a href="https://honest.example/{number}">minutes</a>' for number in range(12))
    page = html(f'<div hidden>{decoys}</div><a href="https://pest.example/">Your <b>bank</b></a>')
    assert (page.links[0], page.link_texts) == ("pest.example/", [("https://pest.example/", "Your bank")])


def test_a_huge_part_does_not_keep_the_next_from_being_read():
    huge = b"--b\nContent-Type: text/html\n\n<!--" + b"x" * 5 * 2**20 + b"-->\n"
    assert "claim your prize" in text_of(MULTIPART + huge + b"--b\n\nclaim your prize\n--b--")
