import random

import pytest

from spamd.mail.forwarded import MAX_MESSAGES, MAX_PARTS, forwarded_in
from spamd.mail.message import read_message
from tests.mail.forwards import OUTLOOKS, WAYS, attached, multipart, part, wrapper
from tests.support import mail

PLAIN = mail("Grüße\n.\nFrom here on\n--\n")
NESTED = b"From: x@example.net\r\nSubject: \xe9t\xe9\r\n" + multipart("mixed", attached(PLAIN), boundary="in")


def identities(raws):
    return [read_message(raw).identity for raw in raws]


@pytest.mark.parametrize("way", WAYS)
def test_attached_messages_keep_their_identity(way):
    messages, problem = forwarded_in(wrapper(WAYS[way](NESTED), WAYS[way](PLAIN)))
    assert (identities(messages), problem) == (identities([NESTED, PLAIN]), "")


def test_reading_a_forward_changes_how_no_later_mail_is_read():
    raw = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b--\n"
    forwarded_in(raw)
    assert read_message(raw).excerpt.text == "Hello"


def test_the_whole_body_may_be_the_attached_message():
    assert identities(forwarded_in(b"From: bob@example.com\r\n" + attached(PLAIN)).messages) == identities(
        [PLAIN]
    )


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        mail(f"---- Forwarded message ----\n{PLAIN.decode()}"),
        wrapper(
            attached(b""), part('image/png; name="a.eml"', b"\x89PNG"), part("text/rfc822-headers", PLAIN)
        ),
        wrapper(attached(PLAIN))[:-30],
        wrapper() + b"\r\n--=_outer (1)\r\n" + attached(PLAIN) + b"\r\n--=_outer (1)--\r\n",
    ],
    ids=["empty", "inline forward", "other files", "cut short", "after the last part"],
)
def test_nothing_else_is_an_attached_message(raw):
    assert forwarded_in(raw) == ([], "")


def test_what_cannot_be_read_is_said():
    assert ".msg" in forwarded_in(wrapper(attached(PLAIN), OUTLOOKS)).problem
    assert len(forwarded_in(wrapper(*[attached(PLAIN)] * MAX_MESSAGES)).messages) == MAX_MESSAGES
    assert "at most 100" in forwarded_in(wrapper(*[attached(PLAIN)] * (MAX_MESSAGES + 1))).problem
    assert "Too much" in forwarded_in(wrapper(*[multipart("mixed", boundary="e")] * MAX_PARTS)).problem


def test_damage_never_raises():
    chance, lines = random.Random(1), wrapper(*(way(NESTED) for way in WAYS.values())).splitlines(True)
    for _ in range(200):
        raw = b"".join(line for line in lines if chance.random() < 0.9)
        assert all(message.strip() for message in forwarded_in(raw).messages)
