import os
import re

import pytest

RECIPES = [
    *(["postfix", "--mode", mode] for mode in ("milter", "proxy", "content-filter", "lmtp")),
    *(["dovecot", "--syntax", syntax] for syntax in ("2.3", "2.4")),
    *(["exim", "--variant", variant] for variant in ("rspamd", "spamassassin")),
]


@pytest.mark.parametrize("recipe", RECIPES, ids=" ".join)
def test_every_recipe_is_filled_in_with_this_sites_addresses(site, recipe):
    site.env["SPAMD_SPAMC__TELL_NETWORKS"] = "127.0.0.1"
    listener = {"proxy": "smtp", "content-filter": "smtp", "milter": "milter", "lmtp": "lmtp"}
    printed = site.run("setup", *recipe)
    assert str(site.ports[listener.get(recipe[-1], "spamc")]) in printed
    assert not re.search(r"@[A-Z_]+@", printed)
    assert not site.state.exists()


def test_the_default_is_the_milter_with_a_way_back_that_has_none(site):
    site.env |= {"SPAMD_MILTER__LISTEN": "0.0.0.0:7001", "SPAMD_RELAY": "smtp://127.0.0.1:7002"}
    printed = site.run("setup", "postfix")
    assert "smtpd_milters = { inet:127.0.0.1:7001, protocol=6, default_action=$spamd_down }" in printed
    assert "\n127.0.0.1:7002 inet" in printed and "-o smtpd_milters=\n" in printed
    assert "relay =" not in printed


@pytest.mark.parametrize(
    ("mode", "domain", "shows_submission", "shows_sendmail"),
    [
        ("milter", "", False, False),
        ("milter", "example.com", False, True),
        ("proxy", "example.com", True, True),
        ("lmtp", "example.com", True, False),
    ],
)
def test_outgoing_mail_is_shown_where_that_is_safe(site, mode, domain, shows_submission, shows_sendmail):
    site.env["SPAMD_USERS__DEFAULT_DOMAIN"] = domain
    printed = site.run("setup", "postfix", "--mode", mode)
    assert ("-o { smtpd_milters" in printed) == shows_submission
    assert ("non_smtpd_milters" in printed) == shows_sendmail


@pytest.mark.parametrize("relay", ["maildir:Maildir", "smtp://127.0.0.1:25", "smtp://mx.example.org:2525"])
def test_a_relay_that_cannot_be_the_way_back_is_replaced(site, relay):
    site.env["SPAMD_RELAY"] = relay
    printed = site.run("setup", "postfix", "--mode", "proxy")
    assert 'relay = "smtp://127.0.0.1:10026"' in printed and "\n127.0.0.1:10026 inet" in printed


def test_dovecots_recipe_says_how_to_allow_teaching(site):
    printed = site.run("setup", "dovecot")
    socket = re.search(r'tell_socket = "(.*)"', printed)[1]
    assert f"--socket={socket}" in printed


@pytest.mark.parametrize(
    ("variable", "value", "arguments", "complaint"),
    [
        ("SPAMD_MILTER__LISTEN", "off", ["postfix"], "milter.listen"),
        ("SPAMD_SMTP__LISTEN", "unix:/run/s", ["postfix", "--mode", "content-filter"], "host:port"),
        ("SPAMD_SPAMC__LISTEN", "off", ["exim"], "spamc.listen"),
        ("SPAMD_SPAMC__TELL_SOCKET", "{state}/tell", ["dovecot"], "in state_dir"),
        ("SPAMD_WORKERS", "1", ["dovecot", "--junk-folder", 'a"; discard; "'], "--junk-folder"),
    ],
)
def test_what_cannot_work_is_refused(site, variable, value, arguments, complaint):
    site.env[variable] = value.format(state=site.state)
    done = site.attempt("setup", *arguments)
    assert done.returncode == 1 and complaint in done.stderr and not done.stdout


def test_into_writes_files_and_overwrites_none(site):
    folder = site.folder / "recipe"
    site.run("setup", "dovecot", "--into", folder)
    site.run("setup", "dovecot", "--into", folder)
    assert os.access(folder / "spamd-report", os.X_OK)
    assert f"{folder}/report.sieve" in (folder / "99-spamd.conf").read_text()
    (folder / "report.sieve").write_text("mine")
    assert "exists and differs" in site.attempt("setup", "dovecot", "--into", folder).stderr
    assert (folder / "report.sieve").read_text() == "mine"


def test_with_no_postfix_to_ask_the_recipe_is_still_printed(site):
    done = site.attempt("setup", "postfix")
    assert "smtpd_milters" in done.stdout and "no domains or addresses were taken" in done.stderr
    assert site.attempt("setup", "postfix", "--refresh").returncode == 1
    assert not (site.folder / "postfix.addresses").exists()


@pytest.mark.parametrize("mode", ["milter", "proxy"])
def test_a_trial_says_where_mail_would_wait(site, mode):
    site.env["SPAMD_TRIAL"] = "true"
    assert ("mail waits while" in site.run("setup", "postfix", "--mode", mode)) == (mode != "milter")


@pytest.mark.parametrize("mode", ["content-filter", "lmtp"])
def test_postfix_does_not_call_from_its_public_address(site, mode):
    """Only a machine that has one shows the fault: Postfix never binds to a loopback address by itself."""
    printed = site.run("setup", "postfix", "--mode", mode)
    assert re.findall(r"_bind_address6?=(.*)", printed) == ["0.0.0.0", "::"]
