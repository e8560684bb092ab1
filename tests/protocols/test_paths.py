"""The address in a path. The spellings that Postfix takes are tried on Postfix, in tests/servers."""

import pytest

from spamd.config.users import Users
from spamd.mailboxes import Mailboxes
from spamd.protocols.paths import address_in
from tests.protocols.peers import SmtpPeer


@pytest.mark.parametrize(
    "path",
    [
        "",
        "postmaster",
        "Bob+x@Lab.test",
        "a..b.@lab.test",
        "bob@[IPv6:::1]",
        '"a b"@lab.test',
        '"a(b)\\"c"@lab.test',
        "bob%lab.test@elsewhere.test",
        "bob%elsewhere.test@lab.test",
        "bö\udcffb@lab.test",
    ],
)
def test_a_proper_address_stays_as_it_is(path):
    assert address_in(path, {"lab.test"}) == path


def test_the_next_hop_gets_the_spelling_that_the_mail_server_checked(start, hop):
    worker = start(relay=hop.url)
    assert SmtpPeer(worker.smtp).mail("bob(x)@lab.test").startswith("250")
    assert hop.received[0].recipients == ["bob(x)@lab.test"]
    assert worker.pipeline.scans[0].envelope.recipients[0].address == "bob@lab.test"


def test_mail_is_not_held_for_an_odd_address_outside_the_sites_domains(start, hop):
    peer = SmtpPeer(start(relay=hop.url, users={"domains": ["lab.test"]}).smtp)
    for address in ("hold(x)@lab.test", "hold(x)@elsewhere.test"):
        assert peer.mail(address).startswith("250")
    [copy] = hop.received
    assert copy.recipients == ["hold(x)@elsewhere.test"] and b"X-Spam-Flag: YES" in copy.raw


def test_case_is_folded_only_where_that_names_a_mailbox():
    mailboxes = Mailboxes(Users(mailboxes=("sam@lab.test",)))
    assert mailboxes.name("\N{LATIN SMALL LETTER LONG S}am+x@lab.test") == "sam@lab.test"
    assert mailboxes.name("straße@lab.test") == "straße@lab.test"
