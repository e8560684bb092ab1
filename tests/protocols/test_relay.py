import stat

import pytest

from spamd import RelayError
from spamd.config import Settings
from spamd.mail.envelope import Envelope, Recipient
from spamd.protocols.relay.sending import send
from tests.protocols.next_hop import DIE
from tests.protocols.peers import MAIL

ENVELOPE = Envelope("", (Recipient("a@x", "NOTIFY=NEVER"), Recipient("b@x")), "BODY=8BITMIME")


def to(url):
    return Settings.model_validate({"relay": url})


async def test_line_ends_are_mended_before_dots_are_doubled(hop):
    await send(to(hop.url), ENVELOPE, b"Subject: hi\n\n.\n.x\r.\rend")
    assert hop.received == [(["a@x", "b@x"], b"Subject: hi\r\n\r\n.\r\n.x\r\n.\r\nend\r\n")]
    assert hop.commands[1:4] == [
        "MAIL FROM:<> BODY=8BITMIME SIZE=23",
        "RCPT TO:<a@x> NOTIFY=NEVER",
        "RCPT TO:<b@x>",
    ]


async def test_a_server_without_extensions_gets_none(hop):
    hop.script = {"EHLO": "502 what?"}
    await send(to(hop.url), ENVELOPE, MAIL)
    assert hop.commands[2:6] == ["MAIL FROM:<>", "RCPT TO:<a@x>", "RCPT TO:<b@x>", "DATA"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ({"MAIL": "553 bad sender"}, "553 bad sender"),
        ({"RCPT": "550 unknown"}, "550 unknown"),
        ({"RCPT TO:<b": "550 unknown"}, "unknown"),
        ({".": "452 full"}, "452 full"),
        ({".": DIE}, "closed the connection"),
        ({"greeting": "554 go away"}, "554 go away"),
    ],
)
async def test_a_failure_says_what_the_next_hop_said(hop, script, said):
    hop.script = script
    with pytest.raises(RelayError, match=said):
        await send(to(hop.url), ENVELOPE, MAIL)
    assert hop.received == []


async def test_lmtp_must_take_it_for_every_recipient(lmtp_hop):
    lmtp_hop.script = {". b@x": "452 full"}
    with pytest.raises(RelayError, match="452 full"):
        await send(to(lmtp_hop.url), ENVELOPE, MAIL)


async def test_the_next_hop_may_be_a_unix_socket(start, hop, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "lmtp"
    start(relay=hop.url, lmtp={"listen": f"unix:{path}"})
    await send(to(f"lmtp://unix:{path}"), ENVELOPE, MAIL)
    assert [recipients for recipients, _ in hop.received] == [["a@x"], ["b@x"]]


@pytest.mark.parametrize("recipients", [(), (Recipient("a@x>\r\nRCPT TO:<b@x"),)])
async def test_an_envelope_that_smtp_cannot_carry_is_not_sent(hop, recipients):
    with pytest.raises(RelayError, match="cannot carry"):
        await send(to(hop.url), Envelope("", recipients), MAIL)
    assert hop.connections == []


async def test_a_missing_next_hop_is_named(tmp_path):
    with pytest.raises(RelayError, match="set relay"):
        await send(to("off"), ENVELOPE, MAIL)
    with pytest.raises(RelayError, match=r"lmtp://unix:.*No such file"):
        await send(to("lmtp://unix:/nonexistent/lmtp"), ENVELOPE, MAIL)


async def test_a_maildir_gets_the_exact_bytes_for_its_owner_only(tmp_path):
    await send(to(f"maildir:{tmp_path}/a/box"), ENVELOPE, MAIL + b".\n\xff")
    [file] = tmp_path.glob("a/box/*/*")
    assert (file.parent.name, file.read_bytes()) == ("new", MAIL + b".\n\xff")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


async def test_a_maildir_that_cannot_be_written_is_a_failure(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RelayError, match="Cannot write to the Maildir"):
        await send(to(f"maildir:{tmp_path}/file"), ENVELOPE, MAIL)
