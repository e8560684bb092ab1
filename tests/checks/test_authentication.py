"""Live mail: DMARC, and what follows from all three methods. bank.example sends from OWN."""

import pytest

from spamd.mail.envelope import Envelope, Recipient, Via
from tests.checks.signals import signals_of
from tests.dns import SERVFAIL, TIMEOUT
from tests.signing import key_name, key_text, signed

OWN, RELAY, STRANGER = "93.184.216.1", "93.184.216.2", "93.184.216.3"  # a private one would be the site's
PASS, FAIL = "dmarc.pass auth.pass", "dmarc.fail auth.fail"
REJECT, QUARANTINE, INDIRECT = f"{FAIL} auth.reject", f"{FAIL} auth.quarantine", f"{FAIL} auth.indirect"
NO_POLICY = "dmarc.none auth.fail"
HOP = "Received: from out.bank.example ([93.184.216.1]) by mx.relay.example with ESMTP\n"


def mail(author="ann@bank.example", head=""):
    return f"{head}From: {author}\nSubject: Hello\n\nYour statement is ready.\n".encode()


@pytest.fixture
def arrive(dns):
    def arrive(
        raw,
        client=STRANGER,
        sender="ann@bank.example",
        helo="out.far.example",
        only=("dmarc", "auth"),
        via=None,
    ):
        envelope = Envelope(sender, (Recipient("bob@example.com"),), client=client, helo=helo, via=via)
        return " ".join(signals_of(raw, envelope, only, dns={"servers": [dns.address]}))

    for domain, client in [("bank", OWN), ("*.bank", OWN), ("relay", RELAY), ("evil", STRANGER)]:
        dns.add(f"{domain}.example", "TXT", f"v=spf1 ip4:{client} -all")
    dns.add("_dmarc.bank.example", "TXT", "v=DMARC1; p=reject")
    for domain in ("bank", "relay", "evil"):
        dns.add(key_name(f"{domain}.example", "ed25519"), "TXT", key_text("ed25519"))
    return arrive


def sign(raw, domain="bank.example", **options):
    return signed(raw, domain, "ed25519", **options)


@pytest.mark.parametrize(
    ("raw", "client", "sender", "expected"),
    [
        (mail(), OWN, "ann@bank.example", f"spf.pass dkim.none {PASS}"),
        (mail(), OWN, "bounce@news.bank.example", f"spf.pass dkim.none {PASS}"),
        (mail(), STRANGER, "ann@bank.example", f"spf.fail dkim.none {REJECT}"),
        (mail(), STRANGER, "", f"spf.none dkim.none {REJECT}"),
        (mail(), "", "", "dkim.none"),
        (sign(mail()), "", "", f"dkim.pass {PASS}"),
        (sign(mail()), RELAY, "ann@bank.example", f"spf.fail dkim.pass {PASS}"),
        (sign(mail(), "evil.example"), STRANGER, "eve@evil.example", f"spf.pass dkim.pass {REJECT}"),
        (
            sign(mail(), length=True) + b"Pay now.\n",
            STRANGER,
            "a@evil.example",
            f"spf.pass dkim.policy {REJECT}",
        ),
        (mail("eve@evil.example"), STRANGER, "eve@evil.example", "spf.pass dkim.none dmarc.none auth.pass"),
        (mail("Nobody"), STRANGER, "eve@evil.example", "spf.pass dkim.none auth.fail"),
    ],
    ids=lambda value: "mail" if isinstance(value, bytes) else None,
)
def test_the_three_methods(arrive, raw, client, sender, expected):
    assert arrive(raw, client, sender, only=("spf", "dkim", "dmarc", "auth")) == expected


def test_a_bounce_goes_by_the_helo_name(arrive):
    assert arrive(mail(), OWN, "", "out.bank.example") == PASS


@pytest.mark.parametrize("author", ["ann@bank.example", "MAILER-DAEMON@mx.firm.example"])
@pytest.mark.parametrize(("client", "expected"), [(OWN, "dmarc.fail"), (STRANGER, REJECT)])
def test_a_notice_from_the_domains_own_server_is_no_forgery(arrive, dns, author, client, expected):
    dns.add("firm.example", "TXT", f"v=spf1 ip4:{OWN} -all")
    dns.add("_dmarc.firm.example", "TXT", "v=DMARC1; p=reject")
    assert arrive(mail(author), client, "", "mx.firm.example") == expected


def test_no_header_is_believed(arrive):
    forged = "Authentication-Results: mx.example.com; dmarc=pass header.from=bank.example\n"
    assert arrive(mail(head=forged + HOP)) == REJECT


@pytest.mark.parametrize(
    ("records", "author", "signer", "expected"),
    [
        ({"a.com": "p=none"}, "a.com", "", FAIL),
        ({"a.com": "P = Quarantine;"}, "a.com", "", QUARANTINE),
        ({"a.com": "p=rejected"}, "a.com", "", FAIL),
        ({"a.com": "rua=mailto:a@a.com"}, "a.com", "", FAIL),
        ({"a.com": "p=reject; t=y"}, "a.com", "", QUARANTINE),
        ({"a.com": "p=reject; pct=100"}, "a.com", "", REJECT),
        ({"a.com": "p=reject; pct=20"}, "a.com", "", QUARANTINE),
        ({"a.com": "p=quarantine; pct=0"}, "a.com", "", FAIL),
        ({"a.com": "p=reject; sp=none"}, "a.com", "", REJECT),
        ({"a.com": "p=reject; sp=none"}, "www.a.com", "", FAIL),
        ({"a.com": "p=none; np=reject"}, "www.a.com", "", FAIL),
        ({"a.com": "p=none; np=reject"}, "made-up.a.com", "", REJECT),
        ({"a.com": "p=reject", "b.a.com": "p=none"}, "b.a.com", "", FAIL),
        ({"a.com": "p=reject", "b.a.com": "p=none"}, "c.b.a.com", "", REJECT),
        ({"a.com": "p=reject", "b.a.com": "p=none; psd=n"}, "c.b.a.com", "", FAIL),
        ({"b.a.com": "p=reject"}, "c.b.a.com", "", REJECT),
        ({"co.uk": "p=reject; psd=y"}, "a.co.uk", "", REJECT),
        ({"co.uk": "p=reject"}, "a.co.uk", "", NO_POLICY),
        # Alignment.
        ({"a.com": "p=reject"}, "b.a.com", "c.a.com", PASS),
        ({"a.com": "p=reject; aspf=s"}, "a.com", "c.a.com", PASS),
        ({"a.com": "p=reject; adkim=s"}, "a.com", "c.a.com", REJECT),
        ({"a.com": "p=reject; adkim=s"}, "b.a.com", "b.a.com", PASS),
        ({"a.com": "p=reject", "c.a.com": "p=none; psd=n"}, "a.com", "c.a.com", REJECT),
        ({"a.com": "p=reject; psd=y"}, "b.a.com", "c.a.com", REJECT),
        ({"a.com": "p=reject; psd=y"}, "b.a.com", "c.b.a.com", PASS),
        ({}, "b.a.com", "a.com", "dmarc.none auth.pass"),
        ({}, "a.co.uk", "co.uk", NO_POLICY),
        ({"github.io": "p=none"}, "a.github.io", "b.github.io", NO_POLICY),
    ],
)
def test_policies(arrive, dns, records, author, signer, expected):
    for domain, tags in records.items():
        dns.add(f"_dmarc.{domain}", "TXT", f"v=DMARC1; {tags}", "something else")
    dns.add("www.a.com", "A")
    raw = mail(f"ann@{author}")
    if signer:
        dns.add(key_name(signer, "ed25519"), "TXT", key_text("ed25519"))
    assert arrive(sign(raw, signer) if signer else raw) == expected


def test_two_policies_are_none(arrive, dns):
    dns.add("_dmarc.bank.example", "TXT", "v=DMARC1; p=quarantine")
    assert arrive(mail()) == NO_POLICY


def test_the_walk_is_short(arrive, dns):
    assert arrive(mail(f"ann@{'a.' * 40}other.example")) == NO_POLICY
    assert sum(name.startswith("_dmarc.") for name, _ in dns.queries) == 8


@pytest.mark.parametrize(
    ("head", "client", "sender", "expected"),
    [
        ("List-Id: Talk <talk.lists.relay.example>\n", RELAY, "talk-bounces@relay.example", INDIRECT),
        ("List-Id: <talk.localhost>\n", RELAY, "talk-bounces+bob=example.com@relay.example", INDIRECT),
        ("Mailing-list: list a@relay.example; contact b@relay.example\n", RELAY, "a@relay.example", INDIRECT),
        ("List-Post: <mailto:talk@relay.example>\n", RELAY, "talk@hosting.example", INDIRECT),
        ("", RELAY, "SRS0=ab=cd=bank.example=ann@relay.example", INDIRECT),
        ("", RELAY, "bob+caf_=bob=example.com@relay.example", INDIRECT),
        (f"{HOP}Delivered-To: bob@relay.example\n{HOP}", RELAY, "ann@bank.example", INDIRECT),
        ("Resent-From: <bob@relay.example>\n", RELAY, "ann@bank.example", INDIRECT),
        # Marks with no proof, and proof with no marks.
        ("List-Id: <talk.relay.example>\n", STRANGER, "talk-bounces@relay.example", REJECT),
        ("List-Id: <talk.relay.example>\n", STRANGER, "eve@evil.example", REJECT),
        ("", STRANGER, "SRS0=ab=cd=bank.example=ann@relay.example", REJECT),
        ("List-Unsubscribe: <mailto:off@evil.example>\n", STRANGER, "eve@evil.example", REJECT),
        (f"Delivered-To: bob@example.com\n{HOP}", STRANGER, "eve@evil.example", REJECT),
    ],
)
def test_lists_and_forwarders(arrive, head, client, sender, expected):
    assert arrive(head.encode() + sign(mail()) + b"-- \nA footer\n", client, sender) == expected


@pytest.mark.parametrize(
    ("head", "client", "sender", "expected"),
    [
        (f"{HOP}To: bob@relay.example\n", RELAY, "ann@bank.example", INDIRECT),
        (f"{HOP}To: bob@relay.example\n", RELAY, "bob@relay.example", INDIRECT),
        (f"Delivered-To: bob@relay.example\n{HOP}", RELAY, "ann@bank.example", INDIRECT),
        (f"{HOP}To: bob@example.com\nList-Id: <a.relay.example>\n", RELAY, "a@relay.example", INDIRECT),
        (f"{HOP}To: bob@relay.example\n", STRANGER, "eve@evil.example", REJECT),
        (f"{HOP}To: bob@example.com, eve@evil.example\n", STRANGER, "eve@evil.example", REJECT),
        (f"{HOP}To: a@club.example\nList-Id: <a.club.example>\n", RELAY, "b-123@relay.example", INDIRECT),
        ("To: eve@evil.example\n", STRANGER, "eve@evil.example", REJECT),
        ("To: bob@example.com\nList-Id: <a.evil.example>\n", STRANGER, "eve@evil.example", REJECT),
        ("To: bob@example.com\nDelivered-To: a@b.example\n", STRANGER, "eve@evil.example", REJECT),
        ("To: Bob <bob@example.com>\n", STRANGER, "SRS0=a@evil.example", REJECT),
    ],
)
def test_whom_it_was_written_to_shows_whether_it_was_passed_on(arrive, head, client, sender, expected):
    assert arrive(mail(head=head), client, sender, via=Via.MILTER) == expected


@pytest.mark.parametrize(("client", "expected"), [(RELAY, INDIRECT), (STRANGER, REJECT)])
def test_a_list_with_no_spf_is_known_by_its_mail_server(arrive, dns, client, expected):
    dns.add("club.example", "MX", "mx.club.example")
    dns.add("mx.club.example", "A", RELAY)
    assert (
        arrive(mail(head="List-Id: <talk.club.example>\n"), client, "talk-bounces@club.example") == expected
    )


def test_a_list_may_prove_itself_by_dkim_and_a_forwarder_by_helo(arrive):
    assert arrive(sign(mail(head="List-Id: <talk.relay.example>\n"), "relay.example")) == INDIRECT
    forwarded = mail(head=f"{HOP}Delivered-To: bob@hosted.example\n{HOP}")
    assert arrive(forwarded, RELAY, helo="relay.example") == INDIRECT


@pytest.mark.parametrize(
    ("author", "expected"),
    [
        ("eve@evil.example\nFrom: ann@bank.example", f"auth.several-senders {REJECT}"),
        ("ann@bank.example\nFrom: eve@evil.example", f"auth.several-senders {REJECT}"),
        ("eve@evil.example, Ann <ann@bank.example>", f"auth.several-senders {REJECT}"),
        ("<ann@bank.example> <eve@evil.example>", f"auth.several-senders {REJECT}"),
        ("eve@evil.example\nFrom: " * 30 + "ann@bank.example", f"auth.several-senders {REJECT}"),
        ("eve@evil.example, eva@evil.example", "auth.several-senders dmarc.permerror"),
        ('"Eve, eve@home.example" <eve@evil.example>', "dmarc.none auth.pass"),
        ("Doe, Eve <eve@evil.example> (a@b.example, c@d.example)", "dmarc.none auth.pass"),
        ("eve@evil.example <eve@evil.example>", "dmarc.none auth.pass"),
    ],
)
def test_several_senders(arrive, author, expected):
    assert arrive(mail(author), sender="eve@evil.example") == expected


@pytest.mark.parametrize("fault", [SERVFAIL, TIMEOUT])
@pytest.mark.parametrize(
    ("name", "raw", "sender", "expected"),
    [
        ("bank.example", mail(), "a@bank.example", "spf.temperror dkim.none dmarc.temperror"),
        ("bank.example", sign(mail()), "a@bank.example", f"spf.temperror dkim.pass {PASS}"),
        ("evil.example", mail(), "a@evil.example", f"spf.temperror dkim.none {REJECT}"),
        ("_dmarc.bank.example", mail(), "a@bank.example", "spf.fail dkim.none dmarc.temperror"),
        ("_dmarc.bank.example", sign(mail()), "", "spf.none dkim.pass dmarc.temperror auth.pass"),
        (key_name("bank.example", "ed25519"), sign(mail()), "", "spf.none dkim.temperror dmarc.temperror"),
        (
            "relay.example",
            mail(head="List-Id: <a.relay.example>\n"),
            "a@relay.example",
            f"spf.temperror dkim.none {INDIRECT}",
        ),
    ],
    ids=lambda value: "mail" if isinstance(value, bytes) else None,
)
def test_a_failed_lookup_costs_only_what_hangs_on_it(
    arrive, dns, monkeypatch, fault, name, raw, sender, expected
):
    monkeypatch.setattr("spamd.checks.gather.DEADLINE_SECONDS", 1.2)
    dns.remove(name)
    dns.add(name, "TXT")
    dns.fail(name, fault)
    assert arrive(raw, sender=sender, only=("spf", "dkim", "dmarc", "auth")) == expected


def test_a_testing_key_neither_proves_nor_condemns(arrive, dns):
    dns.add(key_name("bank.example"), "TXT", key_text() + "; t=y")
    assert arrive(signed(mail(), "bank.example")) == ""
