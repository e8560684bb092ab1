import random
import re
import time
from base64 import b64encode

import dkim
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from spamd.checks.authentication import canonical
from spamd.checks.authentication.dkim import Verifier
from spamd.checks.resolver import Resolver
from spamd.mail.message import read_head
from tests.checks.signals import signals_of
from tests.dns import SERVFAIL
from tests.signing import key_name, key_text, signed
from tests.support import corpus, nowhere

MAIL = b"From: Ann <ann@a.example>\nTo: bob@example.com\nSubject: Lunch\n\nAt  noon? \n\n"
ONCE = {"include_headers": [b"from", b"to", b"subject"]}
KINDS = ("rsa", "ed25519")
FORMS = ("simple/simple", "simple/relaxed", "relaxed/simple", "relaxed/relaxed")


@pytest.fixture
def results(dns):
    for kind in KINDS:
        dns.add(key_name("a.example", kind), "TXT", key_text(kind))

    def find(raw):
        names = signals_of(raw, only="dkim", dns={"servers": [dns.address]})
        return " ".join(name.removeprefix("dkim.") for name in names)

    return find


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda raw: raw, "pass"),
        (lambda raw: raw.replace(b"\n", b"\r\n"), "pass"),
        (lambda raw: b"From ann Sat Jan  2 10:00:00 2027\nX-Envelope-From: <ann@a.example>\n" + raw, "pass"),
        (lambda raw: b"X-Note: caf\xe9\n" + raw, "pass"),
        (lambda raw: raw.replace(b"noon", b"nine"), "fail"),
        (lambda raw: raw.replace(b"Lunch", b"Money"), "fail"),
        (lambda raw: b"Subject: Pay now\n" + raw, "policy"),
        (lambda raw: b"From : eve@a.example\n" + raw, "policy"),
        (lambda raw: raw.replace(b"v=1;", b"v=1; v=1;"), "permerror"),
        (lambda raw: raw.replace(b"v=1;", b"v=1; x=1000000000;"), "permerror"),
        (lambda raw: raw.replace(b"v=1;", b"v=1; l=many;"), "permerror"),
        (lambda raw: raw.replace(b"i=@a.example", b"i=@b.example"), "permerror"),
        (lambda raw: raw.replace(b"h=from", b"h=cc"), "permerror"),
        (lambda raw: raw.replace(b"a.example;", b"b.example;"), "permerror"),
        (lambda raw: raw.replace(b"Lunch", b"a " * 70_000), "permerror"),
        (lambda raw: MAIL, "none"),
    ],
)
def test_changes_after_signing(results, kind, change, expected):
    assert results(change(signed(MAIL, "a.example", kind, **ONCE))) == expected


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (["{key}; s=email:other; h=sha1:sha256; t=s; n=a note;"], "pass"),
        (["v=spf1 -all", "{key}"], "pass"),
        (["{key}; t=y"], "neutral"),
        (["{key}; h=sha1"], "permerror"),
        (["{key}; s=other"], "permerror"),
        (["v=DKIM1; p="], "permerror"),
        (["v=DKIM1; p=AAAA"], "permerror"),
        ([key_text("ed25519")], "permerror"),
        ([], "temperror"),
    ],
)
def test_keys(results, dns, records, expected):
    dns.add(key_name("b.example"), "TXT", *(record.format(key=key_text()) for record in records))
    dns.fail(key_name("b.example"), SERVFAIL)
    assert results(signed(MAIL, "b.example")) == expected


def test_a_length_counts_only_if_nothing_follows(results):
    raw = signed(MAIL, "a.example", length=True)
    assert (results(raw), results(raw + b"Pay now.\n")) == ("pass", "policy")


def test_sha1_and_short_keys_prove_nothing(results, dns):
    assert results(signed(MAIL, "a.example", signature_algorithm=b"rsa-sha1")) == "policy"
    p, q, e = 2**521 - 1, 2**127 - 1, 65537  # the library makes no key this short
    d, public = pow(e, -1, (p - 1) * (q - 1)), rsa.RSAPublicNumbers(e, p * q)
    key = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public).private_key()
    record = b64encode(key.public_key().public_bytes(Encoding.DER, PublicFormat.PKCS1))
    dns.add("short._domainkey.a.example", "TXT", b"p=" + record)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    assert results(dkim.sign(MAIL, b"short", b"a.example", private, linesep=b"\n") + MAIL) == "policy"


def test_few_signatures_are_tried_and_the_authors_first(results):
    raw = signed(MAIL, "a.example", "ed25519")
    for number in range(20):
        raw = signed(raw, f"other{number}.example", "ed25519")
    assert results(raw) == "pass" + " permerror" * 4


def made_up(chance):
    def text(*more):
        return b"".join(
            chance.choices([b"a", b"b=", b";", b":", b"\xe9", b" ", b"\t", *more], k=chance.randrange(25))
        )

    names = [b"Subject", b"TO", b"X-Note", b"x-note", b"List-Id"]
    head = [name + b":" + text(b"\r\n a", b"\r\n\tb") for name in chance.sample(names, 4)]
    head.insert(chance.randrange(4), b"From: ann@a.example")
    return (
        b"\r\n".join(head)
        + b"\r\n\r\n"
        + text(b"\r\n", b"\r\n")
        + chance.choice([b"\r\n", b"a", b"\r\n \r\n"])
    )


def mutated(raw, start, chance):
    old, new = chance.choice(
        [
            (b" ", b"  "),
            (b" ", b""),
            (b"\t", b" "),
            (b"\r\n", b" \r\n"),
            (b"a", b"A"),
            (b"Subject", b"SUBJECT"),
        ]
    )
    at = chance.randrange(start, len(raw))
    changed = raw[:at] + raw[at:].replace(old, new, 1) + b"\r\n" * chance.randrange(2)
    is_header = re.compile(rb"[\w-]+:|[ \t]+\S").match  # dkimpy reads no other line
    return changed if all(map(is_header, changed.partition(b"\r\n\r\n")[0].split(b"\r\n"))) else raw


async def verified(raw, resolver):
    raw, _, start = read_head(raw)
    verifier = Verifier(raw[:start], raw[start:], resolver)
    return [await verifier.verify(signature) for signature in verifier.signatures("")]


@pytest.fixture
async def resolver(dns):
    resolver = Resolver(nowhere(dns={"servers": [dns.address]}).settings.dns)
    yield resolver
    resolver.close()


async def test_it_agrees_with_dkimpy(results, resolver, monkeypatch):
    monkeypatch.setattr(canonical, "PIECE_BYTES", 7)
    chance, passes = random.Random(1), 0
    for number in range(300):
        kind, mail = KINDS[number % 20 > 0], made_up(chance)
        names = [b"from", *chance.choices([b"subject", b"to", b"x-note", b"cc"], k=4)]
        raw = signed(mail, "a.example", kind, chance.choice(FORMS), include_headers=names)
        assert await verified(raw, resolver) == ["pass"], raw
        raw = mutated(raw, len(raw) - len(mail), chance)
        expected = dkim.verify(raw, dnsfunc=lambda name, timeout, kind=kind: key_text(kind).encode())
        assert (await verified(raw, resolver) == ["pass"]) == expected, raw
        passes += expected
    assert 50 < passes < 250


@pytest.mark.corpora
@pytest.mark.parametrize("number", range(1, 7))
async def test_the_suites_messages(dns, resolver, monkeypatch, number):
    keys, _, raw = (corpus("suites") / f"dkim-rfc8463/{number:03}.txt").read_bytes().partition(b"\n\n")
    for line in keys.decode().splitlines():
        name, _, text = line.partition(" ")
        dns.add(name, "TXT", text)
    monkeypatch.setattr(time, "time", lambda: 1667843664)  # one of them has expired since
    assert set(await verified(raw, resolver)) == {"pass"}
