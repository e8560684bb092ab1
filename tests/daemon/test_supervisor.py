"""Starting, restarting, reloading and stopping."""

import json
import signal
import socket

from tests.daemon.running import (
    BLOCKED,
    BOB,
    Load,
    address,
    child,
    children,
    is_alive,
    judged,
    reload,
    shorten,
)
from tests.protocols.peers import MAIL, SmtpPeer
from tests.support import wait_until


def is_listening(site):
    with socket.socket() as visitor:
        return visitor.connect_ex(("127.0.0.1", site.ports["smtp"])) == 0


def test_killed_processes_are_replaced_and_nothing_acknowledged_is_lost(site, either_database):
    site.env["SPAMD_WEB__LISTEN"] = str(address(site, "web"))
    site.run("block", BLOCKED)
    with Load(site.start()) as load:
        for role in ("worker", "learner", "web", "worker"):
            load.wait_for_more()
            (victim := child(site, role)).kill()
            wait_until(lambda role=role, victim=victim: child(site, role) != victim)
        load.wait_for_more()
    assert site.held() and not load.lost()
    wait_until(lambda: not load.unlearned())
    assert site.log.count("ended with status -9; starting another") == 4


def test_a_hung_worker_is_replaced(site):
    shorten(site, "spamd.daemon.supervisor", "HUNG_SECONDS", 3)
    child(site.start(), "worker").suspend()
    assert site.send(MAIL).endswith(MAIL)
    assert "does not respond" in site.log


def test_nothing_outlives_a_killed_supervisor_and_the_next_one_starts(site):
    assert site.start().send(MAIL)
    family = [child(site, "worker"), child(site, "learner")]
    site.daemon.kill()
    wait_until(lambda: not any(map(is_alive, family)))
    assert site.start().send(MAIL)


def test_stopping_finishes_the_message_in_progress_and_takes_no_more(site):
    client = SmtpPeer(address(site.start(), "smtp"))
    client.begin(BOB)
    site.daemon.terminate()
    wait_until(lambda: not is_listening(site), 5)
    client.send(MAIL + b".\r\n")
    assert client.reply().startswith("250")
    assert site.daemon.wait(30) == 0
    assert site.delivered()[0].endswith(MAIL)
    assert f"to='{BOB}' ham" in site.log and site.log.endswith("stopped\n")


def test_a_clean_restart_needs_no_rebuild(site):
    site.train()
    site.start().send(MAIL)
    site.stop()
    model = (site.state / "model/current").resolve()
    site.run("status")
    assert (site.state / "model/current").resolve() == model


def test_a_reload_applies_the_new_configuration_and_loses_nothing(site):
    del site.env["SPAMD_WORKERS"], site.env["SPAMD_ACTIONS__SPAM"]
    (site.folder / "spamd.toml").write_text("workers = 1")
    site.run("block", BLOCKED)
    with Load(site.start()) as load:
        load.wait_for_more()
        old = child(site, "worker")
        reload(site, "workers = 2\nactions.spam = 'hold'")
        wait_until(lambda: not is_alive(old) and len(children(site, "worker")) == 2)
        load.wait_for_more()
    assert site.held() and not load.lost()
    wait_until(lambda: not load.unlearned())


def test_a_reload_of_a_bad_configuration_keeps_the_old(site):
    worker = child(site.start(), "worker")
    mistakes = ["not toml", "wrokers = 2", "database_url = 'mysql://localhost/x'"]
    mistakes += ["users.alias_file = '~nosuchuser/a'", 'users.postfix_file = "a\\u0000"']
    for number, bad in enumerate(mistakes, start=1):
        (site.folder / "spamd.toml").write_text(bad)
        site.daemon.send_signal(signal.SIGHUP)
        wait_until(lambda number=number: site.log.count("keeping the old configuration") == number)
    assert site.send(MAIL) and children(site, "worker") == [worker]
    assert "Traceback" not in site.log


def smtp_grade(site):
    findings = json.loads(site.attempt("doctor", "--json").stdout)
    return next(one["grade"] for one in findings if one["check"] == "smtp")


def test_a_reload_moves_a_listener_to_other_addresses_on_its_port(site):
    del site.env["SPAMD_SMTP__LISTEN"]
    file, line = site.folder / "spamd.toml", f"smtp.listen = '{{}}:{site.ports['smtp']}'"
    file.write_text(line.format("127.0.0.1"))
    site.start()
    file.write_text(line.format("0.0.0.0"))
    assert smtp_grade(site) == "failed"
    for host in ("0.0.0.0", "127.0.0.1"):
        old = children(site)
        reload(site, line.format(host))
        wait_until(lambda old=old: not any(map(is_alive, old)))
        assert site.send(MAIL) and smtp_grade(site) == "ok"
        assert f"{site.ports['smtp']} (smtp.listen): it is in use" in site.attempt("serve").stderr


def test_a_reload_onto_a_new_state_folder_builds_its_model_first(site):
    del site.env["SPAMD_STATE_DIR"]
    site.env["SPAMD_DATABASE_URL"] = f"sqlite:///{site.folder}/shared.db"
    (site.folder / "spamd.toml").write_text("state_dir = 'old'")
    site.mark("spam", MAIL, BOB)
    old = child(site.start(), "worker")
    reload(site, "state_dir = 'new'")
    while is_alive(old):
        assert judged(site, MAIL) in (("spam", "near-copy"), None)
    assert judged(site, MAIL) == ("spam", "near-copy") and (site.folder / "new/model").exists()


def test_a_second_daemon_says_that_the_first_runs(site):
    done = site.start().attempt("serve")
    assert done.returncode == 1 and "already running" in done.stderr
    assert site.send(MAIL)


def test_each_message_gets_one_log_line_with_its_queue_id(site):
    client = SmtpPeer(address(site.start(), "smtp"))
    assert client.say("XFORWARD IDENT=4F2A91").startswith("250")
    assert client.mail(BOB, "carol@example.com").startswith("250")
    site.stop()
    [line] = [line for line in site.log.splitlines() if line.startswith("id=")]
    assert "queue='4F2A91'" in line and BOB in line and "carol@example.com" in line


def test_doctor_tells_every_ipv6_address_from_loopback_alone(site):
    del site.env["SPAMD_SMTP__LISTEN"]
    line = f"smtp.listen = '[{{}}]:{site.ports['smtp']}'"
    (file := site.folder / "spamd.toml").write_text(line.format("::1"))
    site.start()
    file.write_text(line.format("::"))
    assert smtp_grade(site) == "failed"
    old = children(site)
    reload(site)
    wait_until(lambda: not any(map(is_alive, old)))
    assert smtp_grade(site) == "ok"
