import json

import zstandard

from spamd.evidence import Evidence, Signal
from spamd.mail.envelope import Envelope
from spamd.mail.excerpt import Excerpt

EVIDENCE = Evidence(
    "identity",
    Envelope("ann@example.org", helo="mx.example.org"),
    excerpt=Excerpt('Grüße "\\', "a\0b\x7f\u2028 \U0001f600", {"to": "bob"}, [], [], "", "", [], [], [], []),
    signals=[Signal("spf.pass", "It passes.", "example.org")],
)


def test_evidence_comes_back_as_it_was_packed():
    assert Evidence.unpack(EVIDENCE.pack()) == EVIDENCE


def test_evidence_is_stored_as_plain_json_in_any_spelling():
    record = json.loads(zstandard.decompress(EVIDENCE.pack()))
    for is_ascii in (False, True):
        packed = zstandard.compress(json.dumps(record, ensure_ascii=is_ascii).encode())
        assert Evidence.unpack(packed) == EVIDENCE


def test_an_envelope_that_is_not_utf8_can_be_packed():
    odd = EVIDENCE._replace(envelope=Envelope("\udcfcber@example.org"))
    assert Evidence.unpack(odd.pack()) == EVIDENCE._replace(envelope=Envelope("?ber@example.org"))
