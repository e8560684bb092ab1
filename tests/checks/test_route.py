import pytest

from spamd.checks import Origin
from spamd.checks.route import trace, trace_stored
from spamd.config import Settings
from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.mail.message import read_message
from tests.checks.signals import signals_of

SITE = {
    "hostname": "box",
    "users": {"default_domain": "lab.test"},
    "own_networks": ["198.51.100.0/24", "10.9.0.0/16"],
}
ANN, CAROL, STRANGER, RELAY = "ann@example.org", "carol@lab.test", "192.0.2.7", "198.51.100.1"


def hop(address, protocol="ESMTP", by="mx.lab.test"):
    return f"Received: from a.test (unknown [{address}])\n\tby {by} (Postfix) with {protocol} id 1; date\n"


def login(address=STRANGER, by="mx.lab.test"):
    return hop(address, "ESMTPSA", by)


LOOPBACK, OUTSIDE, FORGED = hop("127.0.0.1"), hop(STRANGER), hop("203.0.113.9") + login("203.0.113.9")
PICKUP = "Received: by mx.lab.test (Postfix, from userid 33)\n\tid 1; date\n"
FETCHED = "Received: from pop.example.net [192.0.2.9]\n\tby box with POP3 (fetchmail-6.4.37); date\n"
AMAVIS = (
    "Received: from mx ([127.0.0.1])\n\tby localhost (mx [127.0.0.1]) (amavis, port 10024)\n\twith LMTP\n"
)
DELIVERED = "Delivered-To: bob@lab.test\n"
DOVECOT = f"Return-Path: <{ANN}>\n{DELIVERED}Received: from mx.lab.test\n\tby box with LMTP\n\tid 1; date\n"
PROVIDER = "mx.example.net"
MILTER, SMTP, EXIM, SPAMC = Via.MILTER, Via.SMTP, Via.EXIM, None

# The listener, the client that it names and the headers; then the client, and what kind of mail it is.
# The sender is one of the site's, and writes to the outside.
ROUTES = {
    "the milter's word": (MILTER, STRANGER, FORGED, STRANGER, ""),
    "a milter's top header is the sender's": (MILTER, STRANGER, login(), STRANGER, ""),
    "even with no client": (MILTER, "", login(), "", ""),
    "XFORWARD": (SMTP, STRANGER, OUTSIDE + login(), STRANGER, ""),
    "XFORWARD beats the header": (SMTP, STRANGER, login("203.0.113.9"), STRANGER, ""),
    "the top header": (SPAMC, "", OUTSIDE + FORGED, STRANGER, ""),
    "below Dovecot's": (SPAMC, "", DOVECOT + OUTSIDE + FORGED, STRANGER, ""),
    "below qmail's": (SPAMC, "", "Received: (qmail 4 invoked from network); date\n" + OUTSIDE, STRANGER, ""),
    "no header": (SMTP, "", "", "", ""),
    "an unreadable header": (SMTP, "", "Received: somehow\n" + FORGED, "", ""),
    "a relay on loopback": (MILTER, "127.0.0.1", OUTSIDE + FORGED, STRANGER, ""),
    "amavis": (SMTP, "::1", hop("::1") + AMAVIS + OUTSIDE + FORGED, STRANGER, ""),
    "a filter on a pipe": (SMTP, "", PICKUP + OUTSIDE, STRANGER, ""),
    "an own relay": (SMTP, RELAY, hop(RELAY) + OUTSIDE + FORGED, STRANGER, ""),
    "a private own relay": (MILTER, "10.9.0.1", OUTSIDE, STRANGER, ""),
    "an own relay that logs in": (SMTP, RELAY, login(RELAY) + OUTSIDE, STRANGER, ""),
    "NAT": (SMTP, "172.17.0.1", hop("172.17.0.1") + OUTSIDE, "", ""),
    "NAT, then an own relay": (MILTER, "100.64.0.1", hop(RELAY) + login(), "", ""),
    "a stranger's own hops": (SMTP, "", OUTSIDE + LOOPBACK + PICKUP, STRANGER, ""),
    "fetchmail": (MILTER, "127.0.0.1", FETCHED + login(), "", ""),
    "fetchmail to spamc": (SPAMC, "", FETCHED + OUTSIDE, "", ""),
    "fetchmail, with no more headers": (SMTP, "", PICKUP + FETCHED, "", ""),
    "a silent fetcher": (SMTP, "127.0.0.1", LOOPBACK + DOVECOT + OUTSIDE, "", ""),
    "a provider's login": (SPAMC, "", login(by=PROVIDER), "", ""),
    "a provider's pickup": (SMTP, "", PICKUP.replace("mx.lab.test", PROVIDER), "", ""),
    "a login that loopback hands in": (MILTER, "127.0.0.1", login(), "", ""),
    "a login above an own relay": (MILTER, RELAY, login(by=PROVIDER), "", ""),
    "a forward": (MILTER, "127.0.0.1", DELIVERED + OUTSIDE, "", ""),
    "a forward of a colleague's mail": (SMTP, "", PICKUP + DELIVERED + PICKUP, "", ""),
    "hops without end": (SMTP, "", LOOPBACK * 100 + OUTSIDE, "", ""),
    "a login": (SMTP, STRANGER, login(by="other.example"), STRANGER, "login"),
    "a login, by the header alone": (SPAMC, "", DOVECOT + login(), STRANGER, "login"),
    "a login to Exim": (EXIM, "", login(by="other.example"), STRANGER, "login"),
    "a login before amavis": (SMTP, STRANGER, LOOPBACK + AMAVIS + login(), STRANGER, "login"),
    "a login at an own relay": (MILTER, RELAY, login(), STRANGER, "login"),
    "a login from the office": (SMTP, "10.0.0.5", login("10.0.0.5"), "", "login"),
    "a login from webmail": (SMTP, "127.0.0.1", login("127.0.0.1"), "", "login"),
    "sendmail": (MILTER, "127.0.0.1", "", "", "inside"),
    "a pickup": (SMTP, "", PICKUP, "", "inside"),
    "an own machine": (SMTP, RELAY, hop(RELAY) + PICKUP, "", "inside"),
    "a private machine": (MILTER, "fd00::5", PICKUP, "", "inside"),
}


def message_of(head):
    return read_message(f"{head}From: {CAROL}\n\nHello\n".encode())


@pytest.mark.parametrize(("via", "told", "head", "client", "kind"), ROUTES.values(), ids=ROUTES)
def test_routes(via, told, head, client, kind):
    envelope = Envelope(CAROL, (Recipient(ANN),), client=told, helo="a.test", via=via)
    assert trace(message_of(head), envelope, Settings(**SITE)) == Origin(
        client, client and "a.test", CAROL, CAROL * (kind == "login"), kind == "inside", bool(kind)
    )


@pytest.mark.parametrize(
    ("sender", "recipients", "settings", "signals"),
    [
        (CAROL, [ANN, "bob@lab.test"], SITE, ["route.outgoing"]),
        ("root@Box", [ANN], SITE, ["route.outgoing"]),
        (
            "cron@db.lab.test",
            ["bob@LAB.test", "root", "root@localhost", "a@db.lab.test"],
            SITE,
            ["route.inside"],
        ),
        ("", ["bob@lab.test"], SITE, ["route.inside"]),
        ("root@box", [ANN], {"hostname": "box"}, ["route.inside"]),
        ("ann@notlab.test", [ANN], SITE, []),
        ("root", [CAROL], SITE, ["route.inside"]),
        ("root@db.localdomain", [ANN], SITE, ["route.inside"]),
        (CAROL, [ANN], {}, []),
    ],
)
def test_the_sites_machines(sender, recipients, settings, signals):
    envelope = Envelope(sender, tuple(map(Recipient, recipients)), client="127.0.0.1", via=MILTER)
    assert signals_of(f"From: {CAROL}\n\nHello\n", envelope, "route.", **settings) == signals


@pytest.mark.parametrize(
    ("sender", "author", "signals"),
    [(CAROL, CAROL, ["route.inside"]), (CAROL, ANN, []), ("root", "root", [])],
)
def test_behind_nat_the_envelope_alone_turns_no_check_off(sender, author, signals):
    envelope = Envelope(sender, (Recipient(CAROL),), client="172.17.0.1", via=MILTER)
    assert signals_of(f"From: {author}\n\nHello\n", envelope, "route.", **SITE) == signals


@pytest.mark.parametrize(
    ("via", "head", "sender"),
    [
        (SMTP, DOVECOT + OUTSIDE, ""),
        (SPAMC, DOVECOT + OUTSIDE, ANN),
        (SPAMC, "Return-Path: <>\n" + OUTSIDE, ""),
        (SPAMC, OUTSIDE.replace("id 1", f"\n\t(envelope-from <{ANN}>)\n\tid 1"), ANN),
        (SPAMC, f"{OUTSIDE}Return-Path: <{ANN}>\n{OUTSIDE}", None),
        (SPAMC, f"Return-Path: <{ANN}>\n", None),
    ],
)
def test_the_sender_is_the_listeners_or_what_the_server_wrote(via, head, sender):
    assert trace(message_of(head), Envelope(via=via), Settings(**SITE)).sender == sender


GMAIL = "Received: by 2002:a05:1:2:b0:3:4:5 with SMTP id 1; date\n" + hop(STRANGER, by="mx.google.com")
MICROSOFT = "".join(
    f"Received: from a.test ({address}) by\n {by} with {protocol}; date\n"
    for address, by, protocol in [
        ("::1", "A.namprd10.PROD.OUTLOOK.COM", "HTTPS"),
        ("2001:db8::1", "B.outlook.office365.com (2001:db8::2)", "Microsoft SMTP Server"),
        (STRANGER, "C.mail.protection.outlook.com (10.1.2.3)", "Microsoft SMTP Server"),
    ]
)


@pytest.mark.parametrize(
    ("head", "client"),
    [
        (DELIVERED + GMAIL + FORGED, STRANGER),
        (MICROSOFT + FORGED, STRANGER),
        (DOVECOT + LOOPBACK + OUTSIDE + FORGED, STRANGER),
        (hop("203.0.113.9") + MICROSOFT, "203.0.113.9"),
        (LOOPBACK + FETCHED + OUTSIDE, ""),
        (login(), ""),
        (PICKUP, ""),
    ],
)
def test_stored_mail_shows_a_client_at_most(head, client):
    origin = trace_stored(message_of(head), Settings(**SITE))
    assert (origin.client, origin.login, origin.is_inside, origin.is_outgoing) == (client, "", False, False)
