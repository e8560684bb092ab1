"""`spamd explain id=ID` and `spamd trial`, on mail that went through the daemon."""

import json
import re
import signal

from spamd.mail.excerpt import GTUBE
from tests.support import letter, mail, wait_until

BOB, CAROL = "bob@example.com", "carol@example.com"
WAVE = '[[rules]]\nname = "parcel wave"\nsubject = "parcel"\nrecipient = "bob@"\nclass = "spam"\n'


def recorded(site, number):
    return wait_until(lambda: len(rows := json.loads(site.run("history", "--json"))) == number and rows)


def reload(site, text):
    (site.folder / "spamd.toml").write_text(text)
    answers = len(re.findall("is ready \\(|keeping the old", site.log))
    site.daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: len(re.findall("is ready \\(|keeping the old", site.log)) > answers)


def test_a_reload_applies_rules_and_a_past_verdict_is_shown_as_it_was_made(site):
    site.start()
    reload(site, WAVE)
    raw = mail("See http://0xc0000209/pay", "Your parcel \x1b[2J", "Post <post@example.net>")
    wait_until(lambda: b"reason=rule" in site.send(raw))
    reload(site, WAVE + "points = 1\n")
    assert "keeping the old configuration" in site.log and "rule 1 ('parcel wave')" in site.log
    stamp = re.search(rb"X-Spamd-Verdict: .*reason=rule.*id=(\w+)", site.send(raw))
    site.stop()
    (site.folder / "spamd.toml").write_text("[thresholds]\nquarantine = 0.5\n")

    shown = site.run("explain", f"id={stamp[1].decode()}")
    assert "spam, probability 0.9900, reason rule" in shown and 'rule "parcel wave"' in shown
    assert "Quarantine starts at 0.9 " in shown and re.search(r"link\.disguised +\+4\.5", shown)
    assert f"For {BOB}, with the action tag" in shown and "Post <post@example.net>" in shown
    assert "\x1b" not in shown
    assert site.run("explain", stamp[0].decode()) == shown
    assert "no decision" in site.attempt("explain", "--user", CAROL, f"id={stamp[1].decode()}").stderr
    assert "expected an id" in site.attempt("explain", "id=7").stderr


def test_a_trial_changes_no_delivery_and_shows_who_was_right(site):
    assert "set `trial = true`" in site.attempt("trial").stderr
    (site.folder / "spamd.toml").write_text(f'trial = true\n[actions]\nspam = "reject"\n{WAVE}')
    site.mark("spam", mail(letter(9)), BOB)
    site.start()
    flagged = {"X_Rspamd_Action": "no action", "X_Spam_Flag": "YES", "Authentication_Results": "mx; none"}
    missed, junked = mail(letter(1), "parcel"), mail(letter(2), "Lunch", **flagged)
    wanted, both = mail(letter(3), "Your parcel"), mail(GTUBE, **flagged)
    for raw in (missed, junked, wanted, both):
        first, _, rest = site.send(raw, BOB, CAROL).partition(b"X-Spamd-Verdict: ")
        assert rest.partition(b"\n")[2] == raw and b"X-Spam" not in first
    assert len(site.delivered()) == 4
    assert {row["action"] for row in recorded(site, 8)} == {"deliver"}

    site.mark("spam", missed, BOB)
    site.mark("ham", junked, BOB)
    site.mark("spam", junked, CAROL)
    found = json.loads(site.run("trial", "--json"))
    assert [[*group.values()] for group in found["groups"]] == [
        ["spamd", 2, 1, 0],
        ["other", 2, 1, 1],
        ["both", 2, 0, 0],
        ["neither", 2, 0, 0],
    ]
    assert sorted((one["subject"], one["user"], one["right"] or "") for one in found["disagreements"]) == [
        ("Lunch", BOB, "spamd"),
        ("Lunch", CAROL, "other"),
        ("Your parcel", BOB, ""),
        ("parcel", BOB, "spamd"),
    ]
    assert "spamd was right 2 of 2 times" in site.run("trial", "--user", BOB, "--since", "1h")
