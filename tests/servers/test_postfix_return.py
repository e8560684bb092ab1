"""Mail that spamd hands back to Postfix meets each of Postfix's rules once."""

import pytest

from tests.daemon.running import reload
from tests.protocols.next_hop import NextHop
from tests.servers.mail_servers import BOB, CAROL, GTUBE, ONE_DOMAIN, program, run, write_table
from tests.store.databases import sql
from tests.support import letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers
MODES = ["milter", "proxy", "content-filter"]

GONE, INFO = "gone@lab.test", "info@lab.test"
NEXT = mail(near_copy(letter(1)))
ALIASES = f"virtual_alias_maps = inline:{{{INFO}={BOB}}}\n"
DOMAIN = "virtual_mailbox_domains = lab.test\n"
LISTS = {
    "maps": "virtual_mailbox_maps = hash:$config_directory/boxes\n",
    "restrictions": "smtpd_recipient_restrictions = permit_mynetworks, reject_non_fqdn_sender,\n"
    "  check_recipient_access hash:$config_directory/boxes, reject\n",
}


@pytest.fixture
def store(lab):
    with NextHop("lmtp", lab.mailbox_port) as hop:
        yield hop


def delivered(store):
    """Each recipient, and whether their copy is flagged."""
    return sorted((to, b"X-Spam-Flag: YES" in one.raw) for one in store.received for to in one.recipients)


def start_with_bob_against_it(site):
    site.mark("spam", mail(letter(1)), BOB)
    site.start()


@pytest.mark.parametrize("listed_in", LISTS)
@pytest.mark.parametrize("mode", MODES)
def test_held_mail_that_has_nowhere_to_go_stays_held(site, lab, store, mode, listed_in):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    rest = f"{BOB} OK\n{INFO} OK\n"
    postfix = lab.postfix(mode, DOMAIN + ALIASES + LISTS[listed_in], boxes=f"{rest}{GONE} OK\n")
    site.start()
    postfix.send(mail(GTUBE), GONE)
    postfix.drain()
    write_table(postfix.folder / "conf", "boxes", rest)
    sql(site, "UPDATE held SET created = created - 8 * 86400")
    sql(site, "DELETE FROM leases")
    reload(site)
    wait_until(lambda: "has expired but stays held" in site.log)
    [held] = site.held()
    assert site.attempt("quarantine", "deliver", held["id"], "--to", "carl@lab.test").returncode == 1
    site.run("quarantine", "deliver", held["id"], "--to", INFO)
    postfix.drain()
    assert (delivered(store), site.held()) == ([(BOB, True)], [])


def test_filtered_mail_is_neither_refused_nor_forwarded_twice(site, lab, store):
    aliases = f"virtual_alias_maps = inline:{{ {{ {BOB} = {BOB}, unlisted@lab.test }} }}\n"
    postfix = lab.postfix("content-filter", DOMAIN + aliases + LISTS["maps"], boxes=f"{BOB} OK\n")
    site.start()
    postfix.send(mail("Lunch?"), BOB)
    postfix.drain()
    assert delivered(store) == [(BOB, False), ("unlisted@lab.test", False)]


@pytest.mark.parametrize("mode", MODES)
def test_held_mail_is_forwarded_once(site, lab, store, mode):
    (site.folder / "spamd.toml").write_text(f'[[rules]]\nname = "r"\nrecipient = "{BOB}"\nclass = "spam"\n')
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    aliases = f"virtual_alias_maps = inline:{{ {{ {BOB} = {BOB}, {CAROL} }} }}\n"
    postfix = lab.postfix(mode, DOMAIN + aliases + LISTS["maps"], boxes=f"{BOB} OK\n{CAROL} OK\n")
    site.start()
    postfix.send(NEXT, BOB)
    postfix.drain()
    site.run("quarantine", "release", *(one["id"] for one in site.held()))
    postfix.drain()
    assert delivered(store) == [(BOB, False), (CAROL, False)]


@pytest.mark.parametrize("mode", MODES)
def test_the_milters_copy_reaches_an_alias(site, lab, store, mode):
    postfix = lab.postfix(mode, DOMAIN + ALIASES + LISTS["maps"], boxes=f"{BOB} OK\n{CAROL} OK\n")
    start_with_bob_against_it(site)
    postfix.sendmail(NEXT, INFO, CAROL, sender="ann@example.org")
    wait_until(lambda: len(store.received) == 2)
    postfix.drain()
    assert delivered(store) == [(BOB, True), (CAROL, False)]


@pytest.mark.parametrize("way", ["send", "sendmail"])
@pytest.mark.parametrize("mode", ["milter", "content-filter"])
def test_a_divided_message_has_each_bcc_and_each_edit_once(site, lab, store, mode, way):
    main = f"always_bcc = archive@lab.test\nrecipient_bcc_maps = inline:{{{BOB}=deputy@lab.test}}\n"
    main += "header_checks = regexp:{{/^Subject: (.*)/ PREPEND X-Was: $$1}}\n"
    postfix = lab.postfix(mode, ONE_DOMAIN + main)
    start_with_bob_against_it(site)
    getattr(postfix, way)(NEXT, BOB, CAROL, sender="ann@example.org")
    wait_until(lambda: (CAROL, False) in delivered(store))
    postfix.drain()
    assert delivered(store) == [
        ("archive@lab.test", False),
        (BOB, True),
        (CAROL, False),
        ("deputy@lab.test", False),
    ]
    assert {one.raw.count(b"X-Was: Hello") for one in store.received} == {1}


@pytest.mark.parametrize("held_for", [BOB, "lab.test"], ids=["one", "all"])
@pytest.mark.parametrize("mode", ["milter", "content-filter"])
def test_each_bcc_gets_held_mail_at_once_and_not_again(site, lab, store, mode, held_for):
    (site.folder / "spamd.toml").write_text(f'[[rules]]\nname="r"\nrecipient="{held_for}"\nclass="spam"\n')
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    main = "always_bcc = all@bcc.test\nsender_bcc_maps = static:from@bcc.test\n"
    main += (
        f"recipient_bcc_maps = inline:{{{BOB}=to@bcc.test}}\nvirtual_mailbox_domains = lab.test, bcc.test\n"
    )
    postfix = lab.postfix(mode, f"{main}virtual_mailbox_maps = static:1\n")
    site.start()
    postfix.send(NEXT, BOB, CAROL)
    postfix.drain()
    blind = ["all@bcc.test", "from@bcc.test", "to@bcc.test"]
    assert [to for to, _ in delivered(store)] == sorted(blind + [CAROL] * (held_for == BOB))
    site.run("quarantine", "release", *(one["id"] for one in site.held()))
    postfix.drain()
    assert [to for to, _ in delivered(store)] == sorted([*blind, BOB, CAROL])


@pytest.mark.parametrize("action", ["tag", "hold"])
@pytest.mark.parametrize("checks", ["header_checks", "body_checks"])
def test_what_postfix_puts_on_hold_does_not_get_out_through_spamd(site, lab, store, checks, action):
    site.env["SPAMD_ACTIONS__SPAM"] = action
    tables = "regexp:{{/^Never/ REJECT}}, regexp:$config_directory/checks"
    postfix = lab.postfix("milter", f"{ONE_DOMAIN}{checks} = {tables}\n")
    (postfix.folder / "conf/checks").write_text("/^X-Risk: (.*)/ HOLD risk $1\n")
    start_with_bob_against_it(site)
    postfix.send(b"X-Risk: high\r\n" + NEXT + b"X-Risk: high\r\n", BOB, CAROL)
    for held in site.held():
        site.run("quarantine", "release", held["id"])
    assert [b'"hold"' in one for one in postfix.queued()] == [True, True] and not store.received
    run(program("postsuper"), "-c", postfix.folder / "conf", "-H", "ALL")
    postfix.drain()
    assert delivered(store) == [(BOB, action == "tag"), (CAROL, False)]


def test_an_old_milter_protocol_alters_no_copy(site, lab, store):
    postfix = lab.postfix("milter", f"{ONE_DOMAIN}milter_protocol = 2\n")
    start_with_bob_against_it(site)
    postfix.send(raw := b"X-Odd:tight\r\nX-Two:  two\r\n" + NEXT, BOB, CAROL)
    postfix.drain()
    assert [one.raw.endswith(raw) for one in store.received] == [True, True]


@pytest.mark.parametrize(
    ("mode", "main"),
    [
        ("proxy", "header_checks = regexp:{{/^Subject:/ REDIRECT a@lab.test}}"),
        ("lmtp", "header_checks = regexp:{{/^Subject:/ REDIRECT a@lab.test}}"),
        ("lmtp", "smtpd_sender_restrictions = check_sender_access static:{REDIRECT a@lab.test}"),
    ],
)
def test_redirected_mail_is_filtered_in_the_modes_that_allow_it(site, lab, store, mode, main):
    postfix = lab.postfix(
        mode, f"{ONE_DOMAIN}virtual_transport = lmtp:127.0.0.1:{lab.mailbox_port}\n{main}\n"
    )
    site.start()
    postfix.send(mail(GTUBE), BOB)
    postfix.drain()
    assert delivered(store) == [("a@lab.test", True)]


def test_what_an_access_table_holds_waits_in_front_of_the_content_filter(site, lab, store):
    postfix = lab.postfix("content-filter", ONE_DOMAIN + "smtpd_sender_restrictions = static:HOLD\n")
    start_with_bob_against_it(site)
    postfix.send(NEXT, BOB, CAROL)
    assert [b'"hold"' in one for one in postfix.queued()] == [True] and not store.received
    run(program("postsuper"), "-c", postfix.folder / "conf", "-H", "ALL")
    postfix.drain()
    assert delivered(store) == [(BOB, True), (CAROL, False)]


def test_the_milters_copy_passes_the_filter_that_a_check_chose(site, lab, store):
    with NextHop() as theirs:
        rule = f"/^Subject:/ FILTER smtp:[127.0.0.1]:{theirs.port}"
        postfix = lab.postfix("milter", ONE_DOMAIN + "header_checks = regexp:{{" + rule + "}}\n")
        start_with_bob_against_it(site)
        postfix.send(NEXT, BOB, CAROL)
        postfix.drain()
    assert (delivered(theirs), delivered(store)) == ([(BOB, True), (CAROL, False)], [])
