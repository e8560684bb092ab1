"""Who is sent a digest's link, on a site that spamd knows only from Postfix."""

import email
import email.policy
import json
import re
import time
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from spamd.config.snapshot import LOOK_SECONDS
from tests.servers.mail_servers import BOB, CAROL, program, run
from tests.servers.office import DAVE, ERIN, FRED, LIST, OUTSIDER, SHARED
from tests.store.databases import sql
from tests.support import letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers

DIGESTS = """
[digest]
sender = "postmaster@lab.test"
hours = 0.0003

[[rules]]
name = "doubtful"
subject = "doubtful"
class = "quarantine"
"""


def doubtful(seed):
    return mail(letter(seed), f"doubtful {seed}")


def digests(office, user):
    found = [raw for raw in office.dovecot.messages(user) if b"Auto-Submitted" in raw]
    parsed = [email.message_from_bytes(raw, policy=email.policy.default) for raw in found]
    return "".join(message.get_body(("plain",)).get_content() for message in parsed)


def held_for(site):
    return sorted(one["user"] for one in site.held())


def finding(site, check):
    return next(one for one in json.loads(site.attempt("doctor", "--json").stdout) if one["check"] == check)


def test_by_default_only_a_persons_mail_is_held_and_no_link_leaves(site, office):
    office = office()
    office.configure(DIGESTS)
    site.start()
    for seed, address in enumerate((LIST, SHARED, DAVE, "robert+x@shop.test", "any@family.test", FRED)):
        office.send(doubtful(seed), address)
    assert held_for(site) == [BOB, ERIN, FRED]
    for seed, user in enumerate((BOB, ERIN, FRED), start=3):
        assert re.findall(r"doubtful (\d)", wait_until(lambda user=user: digests(office, user))) == [
            str(seed)
        ]
    assert [office.dovecot.counts(user) for user in (CAROL, SHARED, DAVE)] == [(0, 1)] * 3
    assert [b"X-Spam-Flag: YES" in raw for _, raw in office.outside.received] == [True, True]


@pytest.mark.parametrize("mode", ["milter", "proxy"])
def test_an_owner_alone_gets_the_link_and_a_release_reaches_every_member(site, office, mode):
    office = office(mode)
    office.configure(f'{DIGESTS}\n[users.owners]\n"{LIST}" = "robert@shop.test"\n"{SHARED}" = "{CAROL}"')
    site.start()
    office.send(raw := doubtful(1), LIST)
    office.send(doubtful(2), SHARED)
    assert f"to {SHARED} held" in wait_until(lambda: digests(office, CAROL))
    with urlopen(re.search(r"http://127\S+", wait_until(lambda: digests(office, BOB)))[0]) as page:
        assert re.findall(rb"doubtful (\d)", page.read())[:1] == [b"1"]
    assert (office.outside.received, office.dovecot.counts(SHARED)) == ([], (0, 0))

    site.run("quarantine", "release", *(one["id"] for one in site.held() if one["user"] == LIST))
    office.postfix.drain()
    [(recipients, outsiders)] = office.outside.received
    assert recipients == [OUTSIDER] and outsiders.endswith(raw)
    assert all(office.dovecot.messages(user)[-1].endswith(raw) for user in (BOB, CAROL))


@pytest.mark.parametrize("mode", ["lmtp", "content-filter"])
def test_after_the_queue_each_member_of_a_list_is_told_of_their_own_copy(site, office, mode):
    office = office(mode)
    office.configure(DIGESTS)
    site.start()
    office.send(raw := doubtful(1), LIST)
    wait_until(lambda: digests(office, BOB) and digests(office, CAROL))
    assert held_for(site) == [BOB, CAROL]
    assert [copy.endswith(raw) for _, copy in office.outside.received] == [True]


def test_an_explicit_hold_tells_no_list_and_expiry_delivers(site, office):
    office = office()
    office.configure(f'{DIGESTS}\n[actions]\nquarantine = "hold"')
    site.start()
    office.send(doubtful(1), LIST)
    office.send(doubtful(2), FRED)
    wait_until(lambda: digests(office, FRED))
    assert (held_for(site), office.outside.received) == ([LIST, FRED], [])
    assert LIST in finding(site, "held mail")["text"]
    site.stop()
    office.configure("[quarantine]\ndays = 0.00001")
    site.start()
    [(_, raw)] = wait_until(lambda: office.outside.received)
    assert b"X-Spam-Flag: YES" in raw and b"Auto-Submitted" not in raw


def test_a_digest_passes_a_relay_that_is_filtered(site, office):
    office = office()
    office.configure(DIGESTS + '[[rules]]\nname = "all"\nsubject = "held"\nclass = "spam"')
    site.env["SPAMD_RELAY"] = f"smtp://127.0.0.1:{office.postfix.port}"
    site.start()
    office.send(doubtful(1), BOB)
    assert wait_until(lambda: any(counts := office.dovecot.counts(BOB)) and counts) == (1, 0)


def test_doctor_names_a_change_in_postfix_and_its_fix_reaches_the_daemon(site, office):
    office = office()
    office.configure(DIGESTS)
    site.start()
    assert finding(site, "postfix")["grade"] == "ok"
    office.add_to_table("virtual", f"{CAROL} {CAROL}, {OUTSIDER}")
    found = finding(site, "postfix")
    assert found["grade"] == "failed" and CAROL in found["text"]
    site.run(*found["fix"].split()[1:])
    wait_until(lambda: site.log.count(" is ready (") == 2)
    assert finding(site, "postfix")["grade"] == "ok"
    office.send(doubtful(1), CAROL)
    assert (site.held(), office.dovecot.counts(CAROL)) == ([], (0, 1))


def history(site):
    return sorted(sql(site, "SELECT mailbox, action FROM decisions"))


def test_until_a_change_is_taken_no_mail_or_link_goes_by_the_old_tables(site, office):
    office, gina = office(), "gina@family.test"
    office.configure(DIGESTS)
    site.start()
    office.add_to_table("mailboxes", f"{gina} yes")
    office.add_to_table("virtual", f"{gina} {gina}\n{CAROL} {CAROL}, {OUTSIDER}")
    time.sleep(LOOK_SECONDS)
    office.postfix.send(doubtful(1), gina), office.postfix.send(doubtful(2), CAROL)
    wait_until(lambda: len(history(site)) == 2)
    assert history(site) == [(CAROL, "tag"), (gina, "tag")]
    assert "virtual.db has changed" in site.log and finding(site, "addresses")["grade"] == "failed"

    job = (office.postfix.folder.with_name("postfix-recipe") / "spamd-addresses").read_text()
    run("sh", "-c", job.partition("* root ")[2], env=site.environment | {"SPAMD_CONFIG": ""})
    wait_until(lambda: site.log.count(" is ready (") == 2)
    for seed, address in enumerate((gina, CAROL, "any@family.test"), start=3):
        office.postfix.send(doubtful(seed), address)
    assert held_for(site) == [ERIN, gina]


def test_a_new_table_in_main_cf_is_noticed_and_no_other_setting(site, office):
    conf = office().postfix.folder / "conf"
    for setting, is_doubted in (("smtpd_banner = new", False), ("recipient_bcc_maps = static:boss", True)):
        run(program("postconf"), "-c", conf, "-e", setting)
        assert ("main.cf has changed" in site.attempt("doctor").stdout) == is_doubted


def test_a_catch_all_that_cannot_be_watched_still_goes_by_its_owners_reports(site):
    (site.folder / "aliases").write_text(f"@lab.test {BOB}\n")
    users = f'[users]\ndomains = ["lab.test"]\nmailboxes = ["{BOB}"]\nalias_file = "aliases"\n'
    (site.folder / "spamd.toml").write_text(f"{users}{DIGESTS}\n")
    site.mark("spam", mail(letter(1)), BOB)
    site.start()
    assert b"X-Spam-Flag: YES" in site.send(mail(near_copy(letter(1))), "new@lab.test")
    assert wait_until(lambda: history(site)) == [("new@lab.test", "tag")]


@pytest.mark.parametrize("successor", [CAROL, ""])
def test_a_former_owners_link_opens_nothing(site, office, successor):
    office().configure(f'[users.owners]\n"{LIST}" = "{BOB}"')
    site.start()
    link = site.run("link", LIST).strip()
    urlopen(link).close()
    site.stop()
    (file := site.folder / "spamd.toml").write_text(file.read_text().replace(BOB, successor))
    site.start()
    with pytest.raises(HTTPError, match="40"):
        urlopen(link)
