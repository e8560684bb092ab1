import grp
import os
import stat
from pathlib import Path

import pytest

from spamd import SpamdError
from spamd.config import Address, Settings
from spamd.protocols.listeners import bind, bind_listeners, configured
from spamd.protocols.probe import probe
from tests.protocols.peers import (
    MAIL,
    TRY_LATER,
    MilterPeer,
    Peer,
    SmtpPeer,
    exchange,
    large_mail,
    milter_message,
    packet,
    spamc_request,
)
from tests.support import wait_until

NAMES = ("smtp", "lmtp", "milter", "spamc")
HELLO = {"smtp": "EHLO", "lmtp": "LHLO"}


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("s")  # short enough for a socket's name


def test_the_proxies_listen_only_with_a_relay(folder):
    values = {
        "web": {"listen": "off"},
        "milter": {"listen": f"unix:{folder}/m"},
        "spamc": {"listen": "off", "tell_socket": folder / "t"},
    }
    listeners = bind_listeners(Settings.model_validate(values))
    assert [listener.name for listener in listeners] == ["milter", "spamc.tell_socket"]
    for listener in listeners:
        listener.socket.close()


def test_in_front_of_an_lmtp_server_the_smtp_proxy_listens_only_if_asked():
    relay = {"relay": "lmtp://127.0.0.1:24"}
    assert list(configured(Settings.model_validate(relay))) == ["lmtp", "milter", "spamc"]
    assert "smtp" in configured(Settings.model_validate(relay | {"smtp": {"listen": "127.0.0.1:10025"}}))


def test_a_relay_to_ourselves_is_refused():
    with pytest.raises(SpamdError, match=r"relay and smtp\.listen .* circle"):
        bind_listeners(Settings.model_validate({"relay": "smtp://127.0.0.1:10025"}))
    own = {"relay": "smtp://127.0.0.1:10026", "smtp": {"relay": "smtp://127.0.0.1:10025"}}
    with pytest.raises(SpamdError, match=r"smtp\.relay and smtp\.listen .* circle"):
        bind_listeners(Settings.model_validate(own))


def test_a_busy_port_names_its_key():
    with (
        bind("web", Address("127.0.0.1", 0)) as taken,
        pytest.raises(SpamdError, match=r"web\.listen.*in use"),
    ):
        bind("web", Address(*taken.getsockname()))


def test_a_stale_socket_is_replaced_and_a_live_one_is_not(folder):
    address = Address(path=f"{folder}/run/milter")
    with bind("milter", address), pytest.raises(SpamdError, match=r"milter\.listen.*in use"):
        bind("milter", address)
    with bind("milter", address, grp.getgrgid(os.getgid()).gr_name):
        assert stat.S_IMODE(Path(address.path).stat().st_mode) == 0o660


def test_a_bad_path_or_group_is_explained(folder):
    (folder / "notes").write_text("keep")
    for path, group, problem in [
        ("notes", "", "not a socket"),
        ("x" * 200, "", "too long"),
        ("s", "no-such-group", "socket_group"),
    ]:
        with pytest.raises(SpamdError, match=problem):
            bind("spamc.tell_socket", Address(path=f"{folder}/{path}"), group)
    assert (folder / "notes").read_text() == "keep"


@pytest.mark.parametrize("name", NAMES)
def test_a_probe_passes_only_for_its_own_protocol(start, hop, name):
    worker = start(relay=hop.url)
    for other in NAMES:
        if other == name:
            probe(name, getattr(worker, name))
        else:
            with pytest.raises(SpamdError, match=name):
                probe(name, getattr(worker, other), timeout=0.1)
    assert worker.pipeline.scans == []


def test_a_probe_notices_silence_and_absence():
    with bind("milter", Address("127.0.0.1", 0)) as silent:
        address = Address(*silent.getsockname())
        with pytest.raises(SpamdError, match="no answer"):
            probe("milter", address, timeout=0.05)
    with pytest.raises(SpamdError, match="Connection refused"):
        probe("milter", address)


def test_only_trusted_networks_are_served(start, hop):
    worker = start(relay=hop.url, trusted_networks=["192.0.2.0/24"])
    for name in ("smtp", "lmtp", "spamc"):
        assert b"not in trusted_networks" in Peer(getattr(worker, name)).rest()
    assert Peer(worker.milter).rest() == b""
    probe("spamc.tell_socket", worker.tell)


def test_past_the_connection_limit_clients_are_told_to_come_back(start, hop):
    worker = start(relay=hop.url, limits={"connections": 1})
    first = SmtpPeer(worker.smtp)
    assert Peer(worker.smtp).rest().startswith(b"421 ")
    assert Peer(worker.spamc).rest().startswith(b"SPAMD/1.0 75 ")
    assert MilterPeer(worker.milter).packet() == TRY_LATER
    first.close()
    wait_until(lambda: SmtpPeer(worker.smtp, None).greeting.startswith("220"))


def test_silent_clients_are_dropped_unless_they_wait_for_us(start, hop):
    worker = start(relay=hop.url, limits={"idle_seconds": 0.5})
    hop.may_answer.clear()
    waiting = SmtpPeer(worker.smtp)
    waiting.begin("bob@x")
    waiting.send(MAIL + b".\r\n")
    stalled, milter, spamc = SmtpPeer(worker.smtp), MilterPeer(worker.milter), Peer(worker.spamc)
    stalled.begin("bob@x")
    assert stalled.rest().startswith(b"421 ")
    assert Peer(worker.milter).rest() == spamc.rest() == b""
    assert milter.mail("tag@x")[-1] == (b"a", b""), "the mail server would not connect again"
    hop.may_answer.set()
    assert waiting.reply().startswith("250")


def test_stopping_lets_messages_finish_and_closes_the_rest(start, hop, monkeypatch):
    monkeypatch.setattr("spamd.protocols.listeners.GRACE_SECONDS", 30)
    worker = start(relay=hop.url)
    spamc, milter = Peer(worker.spamc), MilterPeer(worker.milter)
    spamc.send(spamc_request("CHECK")[:-5]), milter.send(milter_message("bob@x")[:-5])
    idle, smtp = SmtpPeer(worker.smtp), SmtpPeer(worker.smtp)
    smtp.begin("bob@x")
    worker.ask_to_stop()
    assert idle.rest().startswith(b"421 ")
    smtp.send(MAIL + b".\r\n"), spamc.send(MAIL[-5:]), milter.send(milter_message("bob@x")[-5:])
    assert smtp.reply().startswith("250")
    assert smtp.say("MAIL FROM:<a@b>").startswith("421")
    assert spamc.rest().startswith(b"SPAMD/1.1 0 ")
    assert milter.answer()[-1] == (b"a", b"")
    worker.thread.join(10)
    assert not worker.thread.is_alive()
    assert Path(worker.tell.path).is_socket(), "other workers still listen on it"


def test_stopping_waits_for_a_milter_sessions_first_message(start, hop, monkeypatch):
    monkeypatch.setattr("spamd.protocols.listeners.GRACE_SECONDS", 30)
    worker = start(relay=hop.url)
    fresh, used = MilterPeer(worker.milter), MilterPeer(worker.milter)
    used.mail("bob@x")
    worker.ask_to_stop()
    assert used.rest() == b""
    assert fresh.mail("bob@x")[-1] == (b"a", b"")


def test_stopping_does_not_wait_for_ever(start, hop):
    worker = start(relay=hop.url)
    stalled = SmtpPeer(worker.smtp)
    stalled.begin("bob@x")
    worker.ask_to_stop()
    assert stalled.rest().startswith(b"421 ")


@pytest.mark.parametrize("name", ["smtp", "lmtp"])
def test_stopping_waits_for_the_answer_to_what_was_sent_and_sends_no_more(start, hop, name):
    worker = start(relay=hop.url)
    hop.may_answer.clear()
    stalled, client = SmtpPeer(worker.smtp), SmtpPeer(getattr(worker, name), HELLO[name])
    stalled.begin("bob@x"), client.begin("bob@x", "carol@x")
    client.send(MAIL + b".\r\n")
    wait_until(lambda: hop.is_waiting)
    worker.ask_to_stop()
    assert stalled.rest().startswith(b"421 "), "the grace is over"
    hop.may_answer.set()
    codes = [line[:3] for line in client.rest().splitlines()]
    assert codes == ([b"250", b"421"] if name == "smtp" else [b"250", b"451", b"421"])
    assert len(hop.received) == 1


def test_stopping_serves_a_client_that_has_only_just_connected(start, hop, monkeypatch):
    monkeypatch.setattr("spamd.protocols.listeners.GRACE_SECONDS", 30)
    worker = start(relay=hop.url)
    spamc, idle = Peer(worker.spamc), SmtpPeer(worker.smtp)
    worker.ask_to_stop()
    idle.rest()
    spamc.send(spamc_request("CHECK"))
    assert spamc.rest().startswith(b"SPAMD/1.1 0 ")


@pytest.mark.parametrize("sent", [0, 3, 70, 150, -3], ids="{} bytes".format)
def test_the_next_worker_goes_on_with_a_milter_session_from_any_point(start, sent):
    old, message = start(), milter_message("bob@x")
    session = MilterPeer(old.milter)
    session.send(packet(b"C", b"mx.test\x004\x00\x19192.0.2.7\0") + packet(b"H", b"mx.test\0"))
    session.mail("bob@x")
    session.send(message[:sent])
    old.ask_to_make_way()
    old.thread.join()
    new = start(old.handover)
    session.send(message[sent:])
    assert session.answer()[-1] == (b"a", b"")
    assert new.pipeline.scans == old.pipeline.scans


def test_the_next_worker_goes_on_with_a_large_message_that_is_slow_to_arrive(start):
    old, raw = start(), large_mail(3_000_000)
    session, message = MilterPeer(old.milter), milter_message("bob@x", raw=raw)
    session.send(message[:2_000_000])
    old.ask_to_make_way()
    old.thread.join()
    new = start(old.handover)
    session.send(message[2_000_000:])
    assert session.answer()[-1] == (b"a", b"")
    assert [scan.raw for scan in new.pipeline.scans] == [raw]


def test_a_session_that_cannot_be_handed_over_is_told_to_try_later(start, monkeypatch):
    old = start()
    monkeypatch.setattr(old.handover, "give", lambda *_: False)
    session = MilterPeer(old.milter)
    old.ask_to_make_way()
    assert b"421 4.3.2" in session.rest()


def test_large_messages_take_turns_and_hold_up_no_others(start, hop, monkeypatch):
    monkeypatch.setattr("spamd.protocols.room.LARGE_MAIL_BYTES", 2**21)
    worker, large, medium = start(relay=hop.url), large_mail(1_400_000), large_mail(200_000)
    hop.may_answer.clear()
    senders = [SmtpPeer(worker.smtp) for _ in range(5)]
    for sender, raw in zip(senders, [large] * 4 + [medium], strict=True):
        sender.begin("bob@x")
        sender.send(raw + b".\r\n")
    wait_until(lambda: hop.commands.count("DATA") == 2)
    for raw in MAIL, medium, large:
        assert exchange(worker.spamc, spamc_request("CHECK", raw=raw)).startswith(b"SPAMD/1.1 0 ")
        assert MilterPeer(worker.milter).mail("bob@x", raw=raw)[-1] == (b"a", b"")
    assert hop.commands.count("DATA") == 2
    hop.may_answer.set()
    assert [sender.reply()[:3] for sender in senders] == ["250"] * 5
    assert sum(raw.endswith(large) for _, raw in hop.received) == 4
