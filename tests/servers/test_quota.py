"""Held mail for a full mailbox stays held, though Postfix stands between spamd and Dovecot."""

import json
import os

import pytest

from tests.servers.mail_servers import BOB, CAROL, GTUBE, Dovecot
from tests.servers.test_postfix_fit import files  # noqa: F401
from tests.support import mail

pytestmark = pytest.mark.servers

ROB = "rob@lab.test"
MAIN = f"""\
virtual_mailbox_domains = lab.test
virtual_mailbox_maps = inline:{{{BOB}=1, {CAROL}=1}}
virtual_alias_maps = inline:{{{ROB}={BOB}, {{ {CAROL} = {CAROL}, c@outside.test }} }}
"""
QUOTA = {
    "2.3": """\
mail_plugins = zlib
protocol !indexer-worker {{
  mail_plugins = $mail_plugins quota
}}
plugin {{
  quota = maildir
  quota_rule = *:storage=20k
  quota_grace = 0
}}
""",
    "2.4": """\
mail_plugins {{
  quota = yes
}}
quota_storage_size = 20k
quota_storage_grace = 0
quota user {{
}}
""",
}
BULK = (b"x" * 78 + b"\r\n") * 150  # two of these do not fit


def show_to_spamd(site, dovecot):
    """As the Dovecot of this machine."""
    (command := site.folder / "bin/doveconf").parent.mkdir(exist_ok=True)
    command.write_text(f"#!/bin/sh\ncat {dovecot.doveconf()}\n")
    command.chmod(0o755)
    site.env["PATH"] = f"{command.parent}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("mode", "release"), [("milter", "2.3"), ("milter", "2.4"), ("proxy", "2.3"), ("content-filter", "2.3")]
)
def test_held_mail_waits_until_there_is_room(site, lab, mode, release):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    dovecot = Dovecot(lab.folder / "dovecot", lab.mailbox_port, release=release, conf=QUOTA[release])
    show_to_spamd(site, dovecot)
    postfix = lab.postfix(mode, MAIN)
    dovecot.include(lab.folder / "postfix-recipe/99-spamd-quota.conf")
    lab.start(dovecot)
    site.start()
    for address in (BOB, ROB, CAROL):
        postfix.send(mail(GTUBE) + BULK, address)
    postfix.drain()
    for user in (BOB, CAROL):
        dovecot.append(user, "INBOX", mail("Old") + BULK)
    ids = [one["id"] for one in site.held() if one["user"] in (BOB, CAROL)]
    refused = site.attempt("quarantine", "release", *ids)
    assert refused.stderr.count("5.2.2") == 3, refused.stderr
    assert len(json.loads(site.run("quarantine", "list", "--undeliverable", "--json"))) == 3

    with dovecot.imap(BOB) as client:
        client.store("1", "+FLAGS", r"\Deleted")
        client.expunge()
    site.run("quarantine", "release", max(one["id"] for one in site.held() if one["user"] == BOB))
    postfix.drain()
    assert [one.endswith(mail(GTUBE) + BULK) for one in dovecot.messages(BOB)] == [True]


def test_while_dovecot_is_down_each_recipient_keeps_their_verdict(site, lab):
    dovecot = Dovecot(lab.folder / "dovecot", lab.mailbox_port, conf=QUOTA["2.3"])
    show_to_spamd(site, dovecot)
    postfix = lab.postfix("milter", MAIN)
    site.run("block", "--user", BOB, "ann@example.org")
    site.start()
    postfix.send(mail("Lunch?"), BOB, CAROL)
    lab.start(dovecot)
    postfix.drain()
    [bobs], [carols] = dovecot.messages(BOB), dovecot.messages(CAROL)
    assert b"X-Spam-Flag: YES" in bobs and b"X-Spam-Flag: YES" not in carols


def test_doctor_names_a_quota_that_is_not_asked_about(site, lab, files):  # noqa: F811
    site.env["SPAMD_MILTER__RELAY"] = "smtp://127.0.0.1:10030"
    files.write()
    files.apply("milter")
    dovecot = Dovecot(lab.folder / "dovecot", lab.mailbox_port, conf=QUOTA["2.3"])
    show_to_spamd(site, dovecot)
    assert "`127.0.0.1:10026 inet` lacks smtpd_sender_restrictions" in files.finding()
    files.apply("milter")
    assert files.finding() == "failed: Dovecot lacks 99-spamd-quota.conf, so no held mail gets out"
    dovecot.include(files.conf.parent / "2/99-spamd-quota.conf")
    show_to_spamd(site, dovecot)
    assert files.finding().startswith("ok")
    (site.folder / "bin/doveconf").write_text("#!/bin/sh\nexit 89\n")  # as for a user who cannot read a key
    assert files.finding().startswith("ok")


@pytest.mark.parametrize("service", ["inet:store:12340", "{ unix:private/quota-status, timeout=9s }"])
def test_of_the_sites_policy_services_only_that_for_quota_is_asked(site, files, service):  # noqa: F811
    site.env["SPAMD_MILTER__RELAY"] = "smtp://127.0.0.1:10030"
    rules = f"check_policy_service inet:127.0.0.1:10023, check_policy_service {service}"
    files.write(f"smtpd_recipient_restrictions = permit_mynetworks, {rules}\n")
    files.apply("proxy")
    asked = [
        files.postconf("-Ph", f"127.0.0.1:{port}/inet/smtpd_sender_restrictions") for port in (10026, 10029)
    ]
    assert asked == [f"check_policy_service {service}", ""] and files.finding().startswith("ok")
    files.postconf("-e", "smtpd_recipient_restrictions = permit_mynetworks")
    assert "lacks smtpd_sender_restrictions" in files.finding()
    files.apply("proxy")
    assert files.postconf("-Ph", "127.0.0.1:10026/inet/smtpd_sender_restrictions") == ""
