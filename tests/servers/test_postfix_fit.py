"""The recipes on a Postfix that has limits, filters and services of its own."""

import json
import re
import smtplib

import pytest

from tests.protocols.next_hop import NextHop
from tests.servers.mail_servers import (
    BOB,
    CAROL,
    GTUBE,
    LISTENERS,
    ONE_DOMAIN,
    apply_recipe,
    postfix_config,
    program,
    run,
    verdict_headers,
    write_old,
    write_table,
)
from tests.support import Site, free_port, letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers
MODES = ["milter", "proxy", "content-filter", "lmtp"]

SMALL = ONE_DOMAIN + "message_size_limit = 20000\n"
POSTSCREEN = """\
smtp inet n - n - 1 postscreen
smtpd pass - - n - - smtpd
  -o smtpd_banner=screened
"""
SETTINGS = (
    "".join(
        f"""\
{client}_bind_address = 192.0.2.1
{client}_bind_address_enforce = yes
{client}_tls_policy_maps = static:encrypt
{client}_sasl_auth_enable = yes
"""
        for client in ("smtp", "lmtp")
    )
    + """\
smtp_header_checks = regexp:{{/^Subject:/ IGNORE}}
smtp_mime_header_checks = regexp:{{/^Content-Type:/ IGNORE}}
smtp_body_checks = regexp:{{/Lunch/ REPLACE Dinner}}
smtp_generic_maps = static:other@example.org
smtp_discard_ehlo_keywords = 8bitmime, dsn
smtp_never_send_ehlo = yes
"""
)


def plain_lmtp(port):
    """The lab's own way to Dovecot, which the settings above must not spoil."""
    options = "-o lmtp_bind_address= -o lmtp_tls_policy_maps= -o lmtp_sasl_auth_enable=no"
    return f"virtual_transport = last:inet:127.0.0.1:{port}\n", f"last unix - - n - - lmtp {options}\n"


def send_largest(postfix, text, *recipients):
    for length in range(20000, 18000, -50):
        raw = mail(text) + (b"x" * 48 + b"\r\n") * (length // 50)
        with postfix.session() as client:
            client.mail("ann@example.org")  # with no SIZE
            for recipient in recipients:
                client.rcpt(recipient)
            if client.data(raw)[0] == 250:
                break
    assert 18050 < length < 20000
    postfix.drain()
    return raw


@pytest.mark.parametrize("mode", MODES)
def test_the_largest_message_that_postfix_takes_is_delivered_and_released(site, lab, mode):
    postfix, dovecot = lab.postfix(mode, SMALL), lab.dovecot()
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    site.start()
    passed, held = send_largest(postfix, "Lunch?", BOB), send_largest(postfix, GTUBE, BOB)
    site.run("quarantine", "release", *(one["id"] for one in site.held()))
    postfix.drain()
    first, *released = dovecot.messages(BOB)  # the longer attempts left copies too, which arrive in any order
    assert first.endswith(passed) and any(one.endswith(held) for one in released)


def test_the_milters_copy_may_outgrow_the_limit(site, lab):
    postfix, dovecot = lab.postfix("milter", SMALL), lab.dovecot()
    (site.folder / "spamd.toml").write_text(f'[[rules]]\nname = "r"\nrecipient = "{CAROL}"\nclass = "spam"\n')
    site.start()
    raw = send_largest(postfix, "Lunch?", BOB, CAROL)
    assert dovecot.messages(BOB)[0].endswith(raw)
    # The longer attempts left her copies too, which arrive in any order.
    assert any(one.endswith(raw) for one in dovecot.messages(CAROL, "Junk"))


@pytest.mark.parametrize("mode", ["content-filter", "lmtp"])
def test_settings_for_other_machines_neither_defer_nor_alter_mail(site, lab, mode):
    transport, service = plain_lmtp(lab.mailbox_port)
    postfix = lab.postfix(mode, ONE_DOMAIN + SETTINGS + transport, services=LISTENERS + service)
    dovecot = lab.dovecot()
    site.start()
    postfix.send(raw := mail("Lunch? Grüße"), BOB)
    postfix.drain()
    [stored] = dovecot.messages(BOB)
    assert stored.endswith(raw) and verdict_headers(stored) and b"Return-Path: <ann@example.org>" in stored


def test_while_spamd_is_down_a_fallback_relay_gets_nothing(lab):
    with NextHop() as fallback:
        main = f"{ONE_DOMAIN}smtp_fallback_relay = [127.0.0.1]:{fallback.port}\n"
        postfix = lab.postfix("content-filter", main)
        postfix.send(mail("Lunch?"), BOB)
        wait_until(lambda: "status=" in postfix.log)
        assert "status=deferred" in postfix.log and not fallback.connections


def test_in_a_trial_mail_passes_while_spamd_is_down(site, lab):
    site.env["SPAMD_TRIAL"] = "true"
    postfix, dovecot = lab.postfix("milter", ONE_DOMAIN), lab.dovecot()
    postfix.send(mail("Lunch?"), BOB)
    postfix.drain()
    assert dovecot.counts(BOB) == (1, 0)


def test_the_return_listener_takes_no_rule_for_strangers(site, lab):
    main = """\
smtpd_upstream_proxy_protocol = haproxy
smtpd_reject_unlisted_sender = yes
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_milter_maps = static:inet:127.0.0.1:1
always_add_missing_headers = yes
"""
    postfix, dovecot = lab.postfix("proxy", ONE_DOMAIN + main), lab.dovecot()
    site.start()
    site.send(raw := mail("Lunch?"), BOB, sender="nobody@lab.test")
    postfix.drain()
    assert dovecot.messages(BOB)[0].endswith(raw)


@pytest.mark.parametrize("addresses", [[], [ONE_DOMAIN]], ids=["unread", "read"])
@pytest.mark.parametrize("mode", ["proxy", "content-filter"])
def test_postscreen_stays_in_front(site, lab, mode, addresses):
    postfix, dovecot = lab.postfix(mode, *addresses, services=POSTSCREEN), lab.dovecot()
    site.start()
    with smtplib.SMTP(local_hostname="client.test") as client:
        assert client.connect("127.0.0.1", postfix.port) == (220, b"screened")
        client.sendmail("ann@example.org", [BOB], mail(GTUBE))
    postfix.drain()
    assert dovecot.counts(BOB) == (0, 1) and "postscreen" in postfix.log


@pytest.mark.parametrize("where", ["main.cf", "master.cf"])
@pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter"])
def test_the_sites_content_filter_sees_every_copy_once(site, lab, mode, where):
    """Their filter is a second smtpd, as Amavis's way back is. It alone expands aliases."""
    theirs = {"content_filter": f"smtp:[127.0.0.1]:{(port := free_port())}"}
    theirs["receive_override_options"] = "no_address_mappings"
    lines = "".join(f"{'  -o ' * (where == 'master.cf')}{key}={value}\n" for key, value in theirs.items())
    main = ONE_DOMAIN.replace("team@lab.test = bob@lab.test", f"{CAROL} = {CAROL}.copy")
    main += lines * (where == "main.cf")
    services = f"smtp inet n - n - - smtpd\n{lines * (where == 'master.cf')}"
    services += (
        f"127.0.0.1:{port} inet n - n - - smtpd\n  -o content_filter=\n  -o receive_override_options=\n"
    )
    postfix, dovecot = (
        lab.postfix(mode, main, services=f"{services}  -o myhostname=theirs.test\n"),
        lab.dovecot(),
    )
    site.mark("spam", mail(letter(1)), CAROL)
    site.start()
    postfix.send(mail(near_copy(letter(1))), BOB, CAROL)
    postfix.drain()
    [bobs], [carols] = dovecot.messages(BOB), dovecot.messages(CAROL, "Junk")
    assert (bobs.count(b"by theirs.test"), carols.count(b"by theirs.test")) == (1, 1)
    assert postfix.log.count(f"to=<{CAROL}.copy>") == 1


def test_the_sites_milter_still_runs(site, lab, tmp_path, request):
    theirs = Site(tmp_path / "theirs")
    theirs.env["SPAMD_ACTIONS__SPAM"] = "reject"
    theirs.mark("spam", mail(letter(1)))
    request.addfinalizer(theirs.start().stop)
    postfix = lab.postfix("milter", f"{ONE_DOMAIN}smtpd_milters = inet:127.0.0.1:{theirs.ports['milter']}\n")
    dovecot = lab.dovecot()
    site.mark("spam", mail(letter(2)))
    site.start()
    with pytest.raises(smtplib.SMTPDataError):
        postfix.send(mail(letter(1)), BOB)
    postfix.send(mail(letter(2)), BOB)
    postfix.drain()
    assert dovecot.counts(BOB) == (0, 1)


class Files:
    """A Postfix that is only configured."""

    def __init__(self, site, folder):
        self._site, self._folder, self._runs = site, folder, 0
        site.env |= {"SPAMD_RELAY": "smtp://127.0.0.1:10026", "SPAMD_SMTP__RELAY": "smtp://127.0.0.1:10029"}

    def write(self, main="", services=LISTENERS):
        self.conf = postfix_config(self._folder, ONE_DOMAIN + main, services)
        self._site.env["MAIL_CONFIG"] = str(self.conf)

    def apply(self, mode):
        self._runs += 1
        printed = self._site.run("setup", "postfix", "--mode", mode, "--into", self._folder / str(self._runs))
        apply_recipe(self.conf, printed)

    def postconf(self, *arguments):
        return run(program("postconf"), "-c", self.conf, *arguments).decode().strip()

    def finding(self):
        found = json.loads(self._site.attempt("doctor", "--json").stdout)
        return next(f"{one['grade']}: {one['text']}" for one in found if one["check"] == "recipe")


@pytest.fixture
def files(site, tmp_path):
    return Files(site, tmp_path / "postfix")


def test_another_mode_replaces_the_last_and_keeps_the_sites_filter(site, files):
    services = LISTENERS.replace("smtpd\n", "smtpd\n  -o content_filter=scan:x\n", 1)
    files.write("virtual_transport = lmtp:inet:127.0.0.1:24\n", services)
    for mode in ("milter", "content-filter", "content-filter", "proxy", "milter", "lmtp"):
        files.apply(mode)
        assert files.finding() == f"ok: Postfix has that of the {mode} mode"
        assert files.postconf("-Ph", "127.0.0.1:10026/inet/content_filter") == "scan:x"
    assert files.postconf("-Ph", "smtp/inet/content_filter") == "scan:x"
    assert "virtual_transport leads to spamd" in site.attempt("setup", "postfix").stderr


def test_the_return_listener_leaves_another_filter_its_ports(site, files):
    theirs = "127.0.0.1:10026 inet n - n - - smtpd\n  -o content_filter=\n"
    files.write("content_filter = scan:[127.0.0.1]:10126\n", LISTENERS + theirs)
    printed = site.run("setup", "postfix")
    assert 'relay = "smtp://127.0.0.1:10226"' in printed and "\n127.0.0.1:10226 inet" in printed


def test_a_service_on_spamds_own_port_is_named(site, files):
    files.write("", f"{LISTENERS}127.0.0.1:{site.ports['smtp']} inet n - n - - smtpd\n")
    assert "set smtp.listen to another port" in site.attempt("setup", "postfix").stderr


def test_doctor_notices_that_the_recipe_was_never_applied(site, files):
    files.write()
    site.run("setup", "postfix", "--refresh")
    assert files.finding() == "warning: Postfix names none of spamd's listeners"


def test_spamd_joins_each_list_of_milters_at_its_end(site, files):
    ours = f"{{ inet:127.0.0.1:{site.ports['milter']}, protocol=6, default_action=$spamd_down }}"
    main = "smtpd_milters = unix:dkim, { unix:av, default_action=tempfail }\n"
    main += "non_smtpd_milters = $smtpd_milters\n"
    files.write(main, f"{LISTENERS}  -o smtpd_milters=unix:sign\n")
    files.apply("milter"), files.apply("milter")
    both = f"unix:dkim, {{ unix:av, default_action=tempfail }}, {ours}"
    assert files.postconf("-h", "smtpd_milters", "non_smtpd_milters").splitlines() == [
        both,
        both.replace("$spamd_down", "accept"),
    ]
    assert files.postconf("-Ph", "submission/inet/smtpd_milters") == f"unix:sign, {ours}"


@pytest.mark.parametrize(
    ("mode", "main"), [("proxy", "smtpd_milters = unix:av"), ("milter", "smtpd_proxy_filter = 127.0.0.1:1")]
)
def test_a_mode_that_would_blind_a_filter_is_refused(site, files, mode, main):
    files.write(f"{main}\n")
    done = site.attempt("setup", "postfix", "--mode", mode)
    assert (done.returncode, done.stdout) == (1, "") and main.split()[-1] in done.stderr


@pytest.mark.parametrize("mode", ["milter", "content-filter"])
def test_what_a_removed_filter_leaves_behind_bounces_no_alias(site, files, mode):
    files.write("receive_override_options = no_address_mappings\n")
    assert "take no_address_mappings" in site.attempt("setup", "postfix", "--mode", mode).stderr
    files.postconf("content_filter = scan:x")
    files.apply(mode)
    assert files.finding().startswith("ok")
    files.postconf("content_filter =")
    assert files.finding().startswith("failed: mail to aliases would bounce")


def test_spamds_size_limit_is_kept_above_postfixs(site, files):
    files.write("message_size_limit = 100000000\n")
    assert "message_bytes = 101048576" in site.run("setup", "postfix", "--mode", "content-filter")
    files.apply("content-filter")
    assert files.finding().startswith("failed: Postfix's message_size_limit")
    files.postconf("message_size_limit = 0")
    files.apply("content-filter")
    assert files.finding().startswith("ok")


def test_doctor_names_what_has_gone_wrong_since(site, files):
    files.write()
    files.apply("milter")
    files.postconf("-MX", "spamd-cleanup/unix")
    files.postconf("-PX", "127.0.0.1:10026/inet/message_size_limit")
    assert "lacks message_size_limit; master.cf lacks `spamd-cleanup unix`" in files.finding()
    files.postconf(f"smtpd_milters = inet:localhost:{site.ports['milter']}, unix:av")
    assert files.finding().startswith("failed: spamd is not the last milter")
    files.postconf(f"content_filter = smtp:[127.0.0.1]:{site.ports['smtp']}")
    assert files.finding().startswith("failed: mail is judged twice")


def test_mail_passes_a_stopped_spamd_only_until_the_trial_ends(site, files):
    files.write()
    files.apply("milter")
    for trial, complaint, down in ("true", "is not accept", "accept"), ("false", "is still", "tempfail"):
        site.env["SPAMD_TRIAL"] = trial
        assert files.finding().startswith(f"warning: spamd_down {complaint}")
        files.apply("milter")
        assert files.postconf("-xh", "spamd_down") == down and files.finding().startswith("ok")


def test_the_administrators_accept_outlasts_a_trial(site, files):
    files.write()
    files.apply("milter")
    files.postconf("spamd_down = accept")
    for trial in ("true", "false"):
        site.env["SPAMD_TRIAL"] = trial
        files.apply("milter")
    assert files.postconf("-h", "spamd_down") == "accept" and files.finding().startswith("ok")


@pytest.mark.parametrize(
    ("main", "relay"),
    [
        ("virtual_transport = lmtp:inet:store:2424", "store:2424"),
        ("virtual_transport = lmtp:[::1]", "[::1]:24"),
        ("virtual_transport = lmtp:unix:private/dovecot-lmtp", "unix:/run/dovecot/lmtp"),
        (
            "mydestination = mx.lab.test\nmailbox_transport = lmtp:unix:/run/cyrus/lmtp",
            "unix:/run/cyrus/lmtp",
        ),
    ],
)
def test_spamd_delivers_where_postfix_did(site, files, main, relay):
    files.write()
    files.postconf(*main.splitlines())
    printed = site.run("setup", "postfix", "--mode", "lmtp")
    assert f'relay = "lmtp://{relay}"' in printed
    assert re.findall(r"(\w+) = spamd-lmtp:", printed) == re.findall(r"\w+_transport", main)


@pytest.mark.parametrize(
    ("main", "complaint"),
    [
        ("virtual_transport = virtual", "no domain by LMTP"),
        ("virtual_transport = lmtp", "set relay"),
        ("virtual_transport = lmtp:a\nmydestination = mx.lab.test\nmailbox_transport = lmtp:b", "one relay"),
    ],
)
def test_lmtp_is_refused_without_one_store_to_deliver_to(site, files, main, complaint):
    files.write()
    files.postconf(*main.splitlines())
    done = site.attempt("setup", "postfix", "--mode", "lmtp")
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr


def test_lmtp_cannot_filter_local_delivery(site, files):
    site.env["SPAMD_RELAY"] = f"lmtp://127.0.0.1:{free_port()}"
    files.write()
    files.apply("lmtp")
    files.postconf("mydestination = lab.test", "virtual_mailbox_domains =")
    assert files.finding().startswith("failed: no domain goes by")
    assert "no domain by LMTP" in site.attempt("setup", "postfix", "--mode", "lmtp").stderr


def test_what_takes_mail_past_the_milter_is_named(site, files):
    files.write()
    files.apply("milter")
    files.postconf("smtpd_milter_maps = static:DISABLE")
    assert files.finding().startswith("warning: clients in the smtpd_milter_maps of `smtp inet`")
    assert "smtpd_milter_maps of `smtp inet`" in site.run("setup", "postfix")
    files.postconf("-P", "smtp/inet/receive_override_options=no_milters")
    assert files.finding().startswith("failed: `smtp inet` would pass mail unfiltered")
    done = site.attempt("setup", "postfix")
    assert (done.returncode, done.stdout) == (1, "") and "no_milters" in done.stderr


def test_a_chrooted_smtpd_reaches_a_socket_in_the_queue_folder(site, lab):
    socket = lab.tell_socket.with_name("postfix") / "queue/spamd/milter"
    site.env |= {"SPAMD_MILTER__LISTEN": f"unix:{socket}", "SPAMD_SOCKET_GROUP": "postfix"}
    postfix, dovecot = lab.postfix("milter", ONE_DOMAIN), lab.dovecot()
    site.start()
    postfix.send(mail(GTUBE), BOB)
    postfix.drain()
    assert dovecot.counts(BOB) == (0, 1)


def test_a_socket_that_a_chroot_hides_is_refused(site, files):
    site.env["SPAMD_MILTER__LISTEN"] = f"unix:{site.folder}/milter"
    files.write()
    done = site.attempt("setup", "postfix")
    assert (done.returncode, done.stdout) == (1, "") and "`smtp inet` is chrooted" in done.stderr
    files.postconf("-F", "*/*/chroot = n")
    printed = site.run("setup", "postfix")
    assert f"{{ unix:{site.folder}/milter," in printed and 'socket_group = "postfix"' in printed


def test_a_full_path_into_the_queue_folder_is_mended(site, files):
    files.write()
    site.env["SPAMD_MILTER__LISTEN"] = socket = f"unix:{files.postconf('-h', 'queue_directory')}/m"
    files.postconf(f"smtpd_milters = {socket}")
    assert files.finding() == "failed: `smtp inet` is chrooted, and finds the milter only as unix:m"
    files.apply("milter")
    assert files.finding().startswith("ok")


@pytest.mark.parametrize("mode", ["milter", "proxy", "content-filter"])
def test_a_second_public_port_is_filtered(site, lab, mode):
    services = f"{LISTENERS}{(port := free_port())} inet n - n - - smtpd\n  -o smtpd_milters=\n"
    postfix, dovecot = lab.postfix(mode, ONE_DOMAIN, services=services), lab.dovecot()
    site.start()
    postfix.port = port
    postfix.send(mail(GTUBE), BOB)
    postfix.drain()
    assert dovecot.counts(BOB) == (0, 1)


@pytest.mark.parametrize("mode", ["proxy", "content-filter"])
def test_doctor_finds_a_new_public_port_and_no_other(files, mode):
    others = """\
2587 inet n - n - - smtpd -o smtpd_relay_restrictions=permit_sasl_authenticated,reject
2526 inet n - n - - smtpd -o smtpd_client_restrictions=permit_mynetworks,reject
[::1]:2527 inet n - n - - smtpd
2528 inet n - n - - smtpd -o receive_override_options=no_unknown_recipient_checks
"""
    files.write("", LISTENERS + others.replace(" -o", "\n  -o"))
    files.apply(mode)
    assert files.finding().startswith("ok")
    assert re.findall(r"(?m)^(25\d\d|\[::1).*/(\w+(?:filter|milters)) ", files.postconf("-P")) == [
        ("2587", "smtpd_milters")
    ]
    master = files.conf / "master.cf"
    write_old(master, f"{master.read_text()}2525 inet n - n - - smtpd\n")
    assert files.finding() == "failed: `2525 inet` passes mail unfiltered"
    files.apply(mode)
    assert files.finding().startswith("ok")


SENDERS = "smtpd_sender_restrictions = check_sender_access"


@pytest.mark.parametrize(
    ("mode", "main", "action", "others"),
    [
        ("milter", SENDERS + " regexp:{{/a b/ OK}, { /^/ FILTER scan:x }}", "FILTER", "lmtp"),
        ("milter", SENDERS + " hash:$config_directory/access", "HOLD", "lmtp or content-filter"),
        ("milter", SENDERS + " cidr:{{192.0.2.0/24 REDIRECT a@lab.test}}", "REDIRECT", "lmtp"),
        ("milter", "header_checks = regexp:$config_directory/checks", "REDIRECT", "lmtp or proxy"),
        ("milter", "body_checks = regexp:{{/a/!/b/ PASS}}", "PASS", "lmtp or content-filter or proxy"),
        ("content-filter", "header_checks = regexp:{{/^/ FILTER scan:x}}", "FILTER", "milter or lmtp"),
        ("content-filter", "header_checks = regexp:$config_directory/checks", "REDIRECT", "lmtp or proxy"),
        ("proxy", SENDERS + " static:{DISCARD it}", "DISCARD", "milter or lmtp or content-filter"),
    ],
)
def test_an_action_that_a_mode_cannot_keep_is_refused(site, files, mode, main, action, others):
    files.write("virtual_transport = lmtp:inet:127.0.0.1:24\n")
    files.apply(mode)
    write_table(files.conf, "access", "example.org hold\n")
    write_old(files.conf / "checks", "if /^X/\n!~a\\~ b~i\n# why\n  REDIRECT a@lab.test\nendif\n")
    files.postconf(main)
    assert files.finding().startswith(f"failed: the {action} action in")
    done = site.attempt("setup", "postfix", "--mode", mode)
    assert (done.returncode, done.stdout) == (1, "") and done.stderr.endswith(f"choose --mode {others}\n")
    assert site.run("setup", "postfix", "--mode", others.split()[-1])


def test_the_name_of_an_action_elsewhere_in_a_table_is_no_action(files):
    files.write(f"{SENDERS} regexp:$config_directory/access\n")
    write_old(files.conf / "access", "/on HOLD now/ REJECT no FILTER a:b\n# /a/ HOLD\n/a\\/ HOLD / OK\n")
    files.apply("milter")
    assert files.finding().startswith("ok")


@pytest.mark.parametrize(
    ("mode", "main"),
    [("proxy", ""), ("milter", "content_filter = scan:x\nreceive_override_options = no_address_mappings\n")],
)
def test_a_bcc_that_would_be_added_to_each_copy_is_refused(site, files, mode, main):
    files.write(main)
    files.apply(mode)
    files.postconf("always_bcc = archive@lab.test")
    assert re.match("failed: .*always_bcc would get some mail twice", files.finding())
    done = site.attempt("setup", "postfix", "--mode", mode)
    assert (done.returncode, done.stdout) == (1, "") and "always_bcc" in done.stderr


def test_a_second_ports_own_filter_is_not_replaced(site, files):
    files.write("", f"{LISTENERS}2525 inet n - n - - smtpd\n  -o content_filter=scan:x\n")
    done = site.attempt("setup", "postfix", "--mode", "content-filter")
    assert (done.returncode, done.stdout) == (1, "") and "scan:x" in done.stderr


def test_mail_that_a_filter_hands_back_by_sendmail_is_judged_once(site, lab):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    with NextHop() as theirs:
        services = f"smtp inet n - y - - smtpd\n  -o content_filter=smtp:[127.0.0.1]:{theirs.port}\n"
        postfix = lab.postfix(
            "milter", f"{ONE_DOMAIN}non_smtpd_milters = $smtpd_milters\n", services=services
        )
        dovecot = lab.dovecot()
        site.start()
        postfix.send(mail(GTUBE), BOB)
        site.run("quarantine", "release", *(one["id"] for one in site.held()))
        [filtered] = wait_until(lambda: theirs.received)
    postfix.sendmail(filtered.raw.replace(b"\r\n", b"\n"), BOB, sender="ann@example.org")
    assert wait_until(lambda: sum(dovecot.counts(BOB))) and dovecot.counts(BOB) == (1, 0)


def test_doctor_finds_a_filter_program_that_was_added_since(files):
    files.write("", f"{LISTENERS}127.0.0.1:10035 inet n - n - - smtpd\n")
    files.apply("milter")
    files.postconf("-M", "sa/unix = sa unix - n n - - pipe user=nobody argv=/usr/bin/spamc -e sendmail")
    files.postconf("-P", "smtp/inet/content_filter=sa:")
    assert files.finding().startswith("failed: mail that your content filter hands back is judged again")
    files.apply("milter")
    assert files.finding().startswith("ok") and not files.postconf("-h", "non_smtpd_milters")
    assert files.postconf("-P", "127.0.0.1:10035/inet/smtpd_milters").endswith("=")


def test_doctor_finds_return_listeners_that_no_longer_fit(site, files):
    files.write()
    files.apply("proxy")
    files.postconf("header_checks = regexp:{{/^Subject: (.*)/ HOLD $$1}}")
    assert files.finding().startswith(f"failed: {files.conf}/spamd-routing.regexp is missing")
    files.apply("proxy")
    assert files.finding() == "warning: milter.relay is not smtp://127.0.0.1:10030"
    assert '[milter]\nrelay = "smtp://127.0.0.1:10030"' in site.run("setup", "postfix", "--mode", "proxy")
    site.env["SPAMD_MILTER__RELAY"] = "smtp://127.0.0.1:10030"
    assert files.finding().startswith("ok")
    files.postconf("-P", "127.0.0.1:10026/inet/receive_override_options=no_unknown_recipient_checks")
    assert files.finding() == "warning: `127.0.0.1:10026 inet` lacks receive_override_options"
