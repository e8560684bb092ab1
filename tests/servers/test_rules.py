"""The manual's rules, programs, past verdicts and the trial, on a site of three domains."""

import json
import re
import signal
from pathlib import Path

import pytest

from tests.servers.mail_servers import BOB, CAROL, GTUBE
from tests.servers.office import ERIN, LIST, SHARED
from tests.support import letter, mail, wait_until, with_file

pytestmark = pytest.mark.servers


def manual(page, number=0):
    return re.findall(r"```toml\n(.*?)```", Path("docs", page).read_text("utf-8"), re.DOTALL)[number]


def subjects(office, user, folder):
    return [
        re.search(rb"\nSubject: (.*?)\r", raw)[1].decode() for raw in office.dovecot.messages(user, folder)
    ]


def test_the_manuals_rules_after_a_reload(site, office):
    office = office()
    site.start()
    office.configure(manual("rules.md"))
    site.daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: site.log.count(" is ready (") == 2)

    office.send(mail(GTUBE, "Complaint"), "postmaster@lab.test", CAROL)
    office.send(mail(GTUBE, "Scan", "scanner@example.org"), BOB, address="192.168.1.20")
    office.send(mail(GTUBE, "Forged scan", "scanner@example.org"), BOB)
    office.send(mail("Pay at https://www.parcel-fees.example/1", "Your parcel is on hold"), "any@family.test")
    office.send(mail("It is on its way", "Your parcel is no longer on hold"), "any@family.test")
    office.send(mail("Hello", "High", X_Upstream_Score="7.5"), SHARED)
    office.send(mail("Hello", "Low", X_Upstream_Score="2"), SHARED)
    for name in ("disk.iso", "invoice.pdf.exe", "fix.patch"):
        office.send(with_file(name, Subject=name), LIST)

    assert subjects(office, BOB, "INBOX") == ["Complaint", "Scan", "fix.patch"]
    assert subjects(office, BOB, "Junk") == ["Forged scan", "disk.iso", "invoice.pdf.exe"]
    assert subjects(office, CAROL, "Junk") == ["Complaint", "disk.iso", "invoice.pdf.exe"]
    assert subjects(office, ERIN, "Junk") == ["Your parcel is on hold"]
    assert (subjects(office, SHARED, "Junk"), subjects(office, SHARED, "INBOX")) == (["High"], ["Low"])

    stamp = re.search(rb"id=\w{16}", office.dovecot.messages(ERIN, "Junk")[0])[0].decode()
    shown = wait_until(lambda: site.attempt("explain", stamp).stdout)
    assert f"For {ERIN} (sent to any@family.test)" in shown and 'rule "parcel campaign"' in shown


def test_a_trial_leaves_the_filing_to_the_other_filter_and_moves_say_who_was_right(site, office):
    office, config = office(), site.folder / "spamd.toml"
    config.write_text(manual("moving.md") + config.read_text())
    site.start()
    office.send(mail(f"{letter(1)} {GTUBE}", "Missed"), BOB)
    office.send(mail(letter(2), "Wanted", X_Spam_Flag="YES"), BOB)
    assert (subjects(office, BOB, "INBOX"), subjects(office, BOB, "Junk")) == (["Missed"], ["Wanted"])

    office.dovecot.move_newest(BOB, "Junk", "INBOX")
    wait_until(
        lambda: json.loads(site.attempt("trial", "--json").stdout or "{}").get("right", {}).get("spamd")
    )
    found = json.loads(site.run("trial", "--json"))["disagreements"]
    assert [(one["subject"], one["right"]) for one in found] == [("Wanted", "spamd"), ("Missed", None)]
