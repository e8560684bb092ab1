"""`spamd doctor` finds what is wrong, and names the fix."""

import json
import os
import socket

import pytest

from spamd.store import held
from tests.protocols.next_hop import NextHop
from tests.store.databases import sql
from tests.store.rows import claim
from tests.support import free_port, letter, mail, wait_until

LISTENERS = {"smtp", "lmtp", "milter", "spamc", "web"}


def problems(site):
    done = site.attempt("doctor", "--json")
    found = {each["check"]: each for each in json.loads(done.stdout) if each["grade"] != "ok"}
    assert all(each["fix"] for each in found.values())
    assert done.returncode == any(each["grade"] == "failed" for each in found.values())
    return found


def test_a_working_site_passes_and_gets_no_mail_from_the_doctor(site, either_database):
    site.env["SPAMD_SPAMC__TELL_SOCKET"] = "tell"
    site.train()
    site.mark("spam", mail(letter(1)), "bob@example.com")
    site.start().send(mail("Hello"))
    wait_until(lambda: not problems(site), 60)
    assert "spamc.tell_socket: answers" in site.run("doctor")
    assert len(site.delivered()) == 1


def test_before_the_first_start_it_says_to_start_and_makes_nothing(site):
    assert problems(site).keys() == LISTENERS | {"state"}
    assert "Fix: start the daemon" in site.attempt("doctor").stdout
    assert not site.state.exists()


def test_an_untrained_site_gets_warnings(site, node):
    found = problems(site)
    assert found.keys() == LISTENERS | {"model", "reports"}
    assert found["model"]["grade"] == "warning" and "50 more ham" in found["model"]["text"]


def test_an_open_port_is_not_taken_for_a_listener(site):
    with socket.create_server(("127.0.0.1", site.ports["milter"])), NextHop("smtp", site.ports["web"]):
        found = problems(site)
    assert "gave no answer" in found["milter"]["text"] and "web" in found


def test_the_relay_is_spoken_to(site):
    with NextHop("lmtp") as hop:
        site.env["SPAMD_RELAY"] = hop.url
        assert "relay" not in problems(site)
    assert "correct relay" in problems(site)["relay"]["fix"]
    site.env["SPAMD_RELAY"] = f"maildir:{site.folder}/spamd.toml/Maildir"
    assert "cannot write in" in problems(site)["relay"]["text"]


def test_silent_hooks_strange_logins_overdue_mail_and_a_lagging_model_are_found(site, node):
    site.mark("spam", mail(letter(1)), "bob")
    held.add(node.database, b"raw", [claim("s")])
    sql(site, "UPDATE labels SET created = created - 20 * 86400")
    sql(site, "UPDATE progress SET preferences = 1")
    found = problems(site)
    assert "20.0 days ago" in found["reports"]["text"]
    assert "for bob," in found["reporters"]["text"] and "default_domain" in found["reporters"]["fix"]
    assert "1 expired" in found["held mail"]["text"]
    assert found["learner"]["grade"] == "failed"


def test_state_that_others_can_read_is_found(site, node):
    site.state.chmod(0o755)
    assert "permissions" not in problems(site)
    (site.state / "spamd.db").chmod(0o644)
    assert problems(site)["permissions"]["fix"] == f"chmod 700 {site.state}"


@pytest.mark.servers
def test_files_that_the_daemons_user_does_not_own_are_found(site, node):
    os.chown(site.state, 65534, -1)
    assert problems(site)["permissions"]["fix"] == f"chown -R 65534 {site.state}"


def test_a_database_that_is_damaged_or_down_is_found_and_its_password_not_shown(site):
    site.state.mkdir()
    (site.state / "spamd.db").write_bytes(b"garbage" * 1000)
    assert "spamd restore" in problems(site)["database"]["fix"]
    site.env["SPAMD_DATABASE_URL"] = f"postgresql://spamd:hidden@127.0.0.1:{free_port()}/spamd"
    found = problems(site)["database"]
    assert "start PostgreSQL" in found["fix"] and "hidden" not in str(found)


@pytest.mark.servers
def test_a_database_in_a_narrow_encoding_is_found(site, postgresql):
    site.env["SPAMD_DATABASE_URL"] = postgresql.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    site.run("status")
    assert "LATIN1" in problems(site)["database"]["text"]


def test_digests_that_reach_nobody_and_owners_who_are_nobody_are_found(site):
    site.env |= {"SPAMD_DIGEST__SENDER": "filter@example.com", "SPAMD_USERS__DEFAULT_DOMAIN": "example.com"}
    assert "users.mailboxes" in problems(site)["digests"]["fix"]
    site.env |= {"SPAMD_USERS__MAILBOXES": "bob", "SPAMD_USERS__OWNERS": '{team = "bob", crew = "team"}'}
    found = problems(site)
    assert found["digests"]["fix"] == "set web.url"
    assert "owner of crew@example.com is not" in found["owners"]["text"]


def test_a_trial_is_not_forgotten(site):
    site.env["SPAMD_TRIAL"] = "true"
    assert "holds and rejects nothing" in problems(site)["trial"]["text"]
