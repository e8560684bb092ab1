"""The real daemon in front of a next hop that fails: a 250 always means delivered or held."""

import pytest

from spamd.config import Address
from tests.protocols.next_hop import DIE, HANG, NextHop
from tests.protocols.peers import SmtpPeer
from tests.support import free_port, letter, mail

FAULTS = [
    {".": HANG},
    {"body": HANG},
    {"body": DIE},
    {".": DIE},
    {".": "554 5.7.1 no"},
    {"DATA": "452 4.3.1 full"},
]


@pytest.mark.parametrize("scheme", ["smtp", "lmtp"])
def test_a_failing_next_hop_loses_nothing_and_the_daemon_recovers(site, scheme):
    port, raw = free_port(), mail(letter(1))
    site.env |= {
        "SPAMD_RELAY": f"{scheme}://127.0.0.1:{port}",
        "SPAMD_LIMITS__RELAY_SECONDS": "0.5",
        "SPAMD_ACTIONS__SPAM": "hold",
    }
    site.mark("spam", raw, "carol@example.com")
    site.start()
    recipients = ["bob@example.com", "carol@example.com"][: 2 if scheme == "smtp" else 1]
    smtp = SmtpPeer(Address("127.0.0.1", site.ports["smtp"]))
    lmtp = SmtpPeer(Address("127.0.0.1", site.ports["lmtp"]), "LHLO")
    assert smtp.say("MAIL FROM:<>")[:3] == lmtp.say("MAIL FROM:<>")[:3] == "451"

    with NextHop(scheme, port) as hop:
        for hop.script in FAULTS:
            assert smtp.mail(*recipients, data=raw)[0] in ("4" if scheme == "smtp" else "45"), hop.script
            assert lmtp.mail("bob@example.com", data=raw)[0] in "45", hop.script
        assert hop.received == site.held() == []

        hop.script = {}
        assert smtp.mail(*recipients, data=raw).startswith("250")
        [(taken, relayed)] = hop.received
        assert taken == ["bob@example.com"] and relayed.endswith(raw)
        assert len(site.held()) == len(recipients) - 1
