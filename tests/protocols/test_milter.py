import pytest

from spamd.judging.stamp import Stamp
from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.protocols.milter.wire import MilterSession
from spamd.protocols.spool import Spool
from tests.protocols.peers import (
    MAIL,
    TRY_LATER,
    MilterPeer,
    Peer,
    large_mail,
    milter_message,
    milter_options,
    packet,
)
from tests.support import wait_until

ACCEPT = (b"a", b"")


@pytest.fixture
def worker(start):
    return start(limits={"recipients": 3, "message_bytes": 2**20})


@pytest.fixture
def postfix(worker):
    return MilterPeer(worker.milter)


def inserted(answer):
    return [data[4:].split(b"\0")[0].decode() for command, data in answer if command == b"i"]


def test_a_message_takes_one_round_trip(worker, postfix):
    raw = b"Subject:  two\r\n lines\r\nX-Empty:\r\n" + MAIL
    postfix.send(packet(b"C", b"mx.example.org\x004\x00\x19192.0.2.7\0") + packet(b"H", b"mx.test\0"))
    answer = postfix.mail("Bob+x@x", raw=raw)
    assert inserted(answer) == ["X-Spam-Level", "X-Spam-Status", "X-Spamd-Verdict"]
    assert answer[-2][1].startswith(b"\0\0\0\0X-Spamd-Verdict\0 ham;")
    assert answer[-1] == ACCEPT
    [scan] = worker.pipeline.scans
    assert scan.raw == raw
    recipients = (Recipient("Bob+x@x", "NOTIFY=NEVER"),)
    assert scan.envelope == Envelope(
        "ann@example.org", recipients, "BODY=8BITMIME", "192.0.2.7", "Q1", "mx.test", via=Via.MILTER
    )


def test_forged_headers_are_deleted_from_the_last_to_the_first(postfix):
    answer = postfix.mail("bob@x", raw=b"X-Spam-Flag: NO\r\nX-Spammer: me\r\nx-spam-FLAG: NO\r\n" + MAIL)
    deleted = [data for command, data in answer if command == b"m"]
    assert deleted == [b"\0\0\0\2x-spam-flag\0\0", b"\0\0\0\1x-spam-flag\0\0"]


def test_forged_results_are_deleted_by_their_place_among_all_results():
    session, stamp = MilterSession(lambda: Spool(2**20, None), 10), Stamp(("x-spam-",), [], "mx.test")
    ids = (b"mx.test", b"other.test", b"(ours)\r\n MX.test")
    raw = b"".join(b"Authentication-Results: %s; none\r\n" % one for one in ids) + MAIL
    _, message = session.feed(milter_options() + milter_message("bob@x", raw=raw))
    assert session.header_edits(message, stamp) == b"".join(
        packet(b"m", index.to_bytes(4) + b"authentication-results\0\0") for index in (3, 1)
    )


def test_an_aborted_message_leaves_nothing_behind(worker, postfix):
    unfinished = milter_message("tag@x", raw=b"Other: one\r\n\r\nbody", login=b"ann")[:-5]
    postfix.send(packet(b"A") + unfinished + packet(b"A"))
    assert "X-Spam-Flag" not in inserted(postfix.mail("bob@x"))
    assert [scan.raw for scan in worker.pipeline.scans] == [MAIL]


def test_authenticated_mail_passes_untouched(worker, postfix):
    assert postfix.mail("tag@x", login=b"ann") == [ACCEPT]
    assert [scan.envelope.login for scan in worker.pipeline.scans] == ["ann"]
    assert "X-Spam-Flag" in inserted(postfix.mail("tag@x"))


def test_holding_removes_that_recipient_even_if_it_is_the_last(worker, postfix):
    postfix.send(milter_message("Hold@x", "bob@x") + milter_message("hold@x"))
    assert postfix.answer()[0] == (b"-", b"<Hold@x>\0")
    last = postfix.answer()
    assert (last[0], last[-1]) == ((b"-", b"<hold@x>\0"), ACCEPT) and "X-Spam-Flag" in inserted(last)
    assert [address for address, _ in worker.pipeline.held] == ["Hold@x", "hold@x"]
    assert all(raw.startswith(b"Received: ") and raw.endswith(MAIL) for _, raw in worker.pipeline.held)


def test_mail_that_cannot_be_held_is_tagged(worker, postfix):
    assert "X-Spam-Flag" in inserted(MilterPeer(worker.milter, (6, 0x11, 0x1FFFFF)).mail("hold@x"))
    worker.pipeline.can_store = False
    assert "X-Spam-Flag" in inserted(postfix.mail("hold@x"))
    assert worker.pipeline.held == []


def test_a_held_copy_is_withdrawn_if_the_mail_server_left(worker, postfix):
    worker.pipeline.may_finish_holding.clear()
    postfix.send(milter_message("hold@x"))
    wait_until(lambda: worker.pipeline.held)
    postfix.close()
    MilterPeer(worker.milter).mail("bob@x")  # by its answer, the worker has seen the other connection end
    worker.pipeline.may_finish_holding.set()
    assert wait_until(lambda: not worker.pipeline.held)


def test_rejection_has_a_reply(postfix):
    assert postfix.mail("reject@x") == [(b"y", b"550 5.7.1 This message was refused as spam\0")]


@pytest.mark.parametrize("raw", [MAIL, large_mail(500_000)], ids=["small", "large"])
def test_a_fault_of_our_own_fails_open(worker, postfix, raw):
    worker.pipeline.fault = RuntimeError()
    assert postfix.mail("bob@x", raw=raw) == [ACCEPT]
    worker.pipeline.fault = None
    assert inserted(postfix.mail("bob@x", raw=raw))
    assert worker.pipeline.scans[0].raw == raw


def test_past_a_limit_mail_is_judged_and_never_held(worker, postfix):
    assert "X-Spam-Flag" in inserted(postfix.mail("hold@x", raw=large_mail(2**21)))
    assert len(worker.pipeline.scans[0].raw) == 2**20
    assert inserted(postfix.mail("hold@a", "hold@b", "hold@c", "hold@d", "hold@e"))
    assert worker.pipeline.held == []


def test_a_mail_server_that_waits_at_every_step_is_answered(worker):
    old = MilterPeer(worker.milter, (2, 0x3F, 0x7F))
    assert old.options == (2, 0x19, 0x40)
    for step in packet(b"M", b"<a@b>\0"), packet(b"R", b"<c@d>\0"), packet(b"L", b"Subject\0hi\0"):
        old.send(step)
        assert old.packet() == (b"c", b"")
    old.send(packet(b"E", b"last chunk"))
    assert b"X-Spamd-Verdict\0ham;" in old.answer()[-2][1]
    assert worker.pipeline.scans[0].raw == b"Subject: hi\r\n\r\nlast chunk"


@pytest.mark.parametrize("garbage", [packet(b"?"), packet(b"L", b"no value"), b"\xff" * 9])
def test_garbage_ends_that_session_only(worker, postfix, garbage):
    broken, stranger = MilterPeer(worker.milter), Peer(worker.milter)
    broken.send(garbage), stranger.send(b"GET / HTTP/1.0\r\n\r\n")
    assert broken.mail("bob@x", raw=large_mail(500_000)) == [TRY_LATER]
    assert stranger.rest() == b""
    assert postfix.mail("bob@x")[-1] == ACCEPT
