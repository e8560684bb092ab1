import pytest

from spamd.config import Settings
from spamd.evaluation.replay import scratch_site
from spamd.evidence import AUTHENTICATED, Signal
from spamd.mail.envelope import Envelope
from tests.support import evidence_of, letter, mail


def arrived(number, sender="news@mail.shop.example", client="", proven=True):
    evidence = evidence_of(mail(letter(number), sender=sender))
    return evidence._replace(envelope=Envelope(client=client), signals=[Signal(AUTHENTICATED)] * proven)


def reputation(labels, probe, mailbox="bob", **how):
    with scratch_site(Settings()) as scratch:
        for number, (who, label) in enumerate(labels):
            scratch.report(arrived(number, **how), label == "spam", who)
        names = [signal.name for signal in scratch.judge(probe, mailbox).signals]
    return [name.removeprefix("reputation.") for name in names if name != AUTHENTICATED]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([("", "ham")], ["domain-good"]),
        ([("bob", "ham")], ["domain-good"]),
        ([("ann", "ham")] * 5, []),
        ([("ann", "ham"), ("cy", "ham")], ["domain-good"]),
        ([("", "spam")], []),
        ([("", "spam")] * 2, ["domain-bad"]),
        ([("ann", "spam"), ("cy", "spam")] * 5, []),
        ([("ann", "spam"), ("cy", "spam"), ("di", "spam")], ["domain-bad"]),
        ([("", "spam"), ("", "spam"), ("", "ham")], []),
        ([("", "spam"), ("", "spam"), ("bob", "ham")], ["domain-good"]),
    ],
)
def test_a_domain_is_known_by_its_labels_with_one_vote_for_each_user(labels, expected):
    assert reputation(labels, arrived(99, "orders@shop.example")) == expected


def test_a_forgery_neither_earns_nor_spoils_a_reputation():
    assert reputation([("", "ham")], arrived(99, proven=False)) == []
    assert reputation([("", "spam")] * 3, arrived(99), proven=False) == []


def test_at_a_free_mail_service_each_address_has_its_own():
    labels = [("", "ham")]
    assert reputation(labels, arrived(99, "ann@gmail.com"), sender="ann@gmail.com") == ["domain-good"]
    assert reputation(labels, arrived(99, "eve@gmail.com"), sender="ann@gmail.com") == []


@pytest.mark.parametrize(
    ("reported", "later", "expected"),
    [
        ("192.0.2.1", "192.0.2.200", ["network-bad"]),
        ("2001:db8:1:1::1", "2001:db8:1:2::1", ["network-bad"]),
        ("192.0.2.1", "198.51.100.1", []),
        ("127.0.0.1", "127.0.0.1", []),
        ("172.17.0.1", "172.17.0.1", []),
    ],
)
def test_a_network(reported, later, expected):
    probe = arrived(99, client=later, proven=False)
    assert reputation([("", "spam")] * 2, probe, client=reported, proven=False) == expected
