"""Training a real Dovecot's three domains and shared mailbox, from its mail root and as its master user."""

import imaplib
import json
import os
import pty
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.servers.mail_servers import Server, program, run
from tests.servers.test_stored_mail import cleanup, through  # noqa: F401
from tests.sources.stores import note, write
from tests.support import free_port, made_up

pytestmark = pytest.mark.servers

ANN, BOB, CAROL, TEAM = USERS = ("ann@one.test", "bob@two.test", "carol@three.test", "team@one.test")
PASSWORD = "the master's word"
CONF = """\
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = no
mail_location = {location}
mail_fsync = never
mail_plugins = acl zlib
auth_master_user_separator = *
auth_failure_delay = 0
plugin {{
  acl = vfile
  acl_user = %u
  master_user = %u
  acl_shared_dict = file:{folder}/vmail/shared-mailboxes
  zlib_save = gz
}}
passdb {{
  driver = passwd-file
  master = yes
  args = {folder}/masters
  result_success = continue
}}
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = passwd-file
  args = {folder}/users
  default_fields = uid=nobody gid=nogroup home={folder}/vmail/%d/%n
}}
namespace inbox {{
  inbox = yes
  separator = /
}}
namespace {{
  type = shared
  separator = /
  prefix = Shared/%%u/
  location = {shared}
  list = children
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
"""
FILED = {"INBOX": "ham", "Sent": "ham", "Junk": "spam", "Projects": None, "Trash": None, "Drafts": None}
EXPECTED = {(user, f"{user} {folder}"): label for user in USERS for folder, label in FILED.items() if label}


class Host(Server):
    """Everybody has a message in each folder, and Ann can read the team's."""

    def __init__(self, folder, location):
        self.folder, self.port, self.root = folder, free_port(), folder / "vmail"
        self.url = f"imap://master@127.0.0.1:{self.port}"
        self.root.mkdir()
        shutil.chown(self.root, "nobody", "nogroup")
        (folder / "users").write_text("".join(f"{user}:{{PLAIN}}secret::::::\n" for user in USERS))
        (folder / "masters").write_text(f"master:{{PLAIN}}{PASSWORD}\n")
        shared = location.replace("~", "%%h")
        (folder / "conf").write_text(CONF.format(**vars(self), location=location, shared=shared))
        self.launch(program("dovecot"), "-F", "-c", folder / "conf")

    def fill(self):
        for user in USERS:
            with self.imap(user) as client:
                for folder in FILED:
                    client.create(folder)
                    assert client.append(folder, None, None, note(f"{user} {folder}"))[0] == "OK"
        for folder in "INBOX", "Junk":
            self.doveadm("acl", "set", "-u", TEAM, folder, f"user={ANN}", "lookup", "read")
        assert f"Shared/{TEAM}/Junk" in self.doveadm("mailbox", "list", "-u", ANN).decode()

    def doveadm(self, *arguments):
        return run(program("doveadm"), "-c", self.folder / "conf", *arguments)

    @contextmanager
    def imap(self, user):
        with imaplib.IMAP4("127.0.0.1", self.port, timeout=30) as client:
            client.login(user, "secret")
            yield client


@pytest.fixture
def host(cleanup, site):  # noqa: F811
    def start(location="maildir:~/Maildir"):
        folder = Path(tempfile.mkdtemp(prefix="host", dir="/tmp"))
        folder.chmod(0o755)
        cleanup.callback(shutil.rmtree, folder)
        cleanup.callback((started := Host(folder, location)).stop)
        started.fill()
        return started

    site.env |= {"IMAP_PASSWORD": PASSWORD, "SPAMD_USERS__DOMAINS": "one.test,two.test,three.test"}
    return start


def labels(site):
    rows = json.loads(site.run("feedback", "list", "--json", "--limit", 5000))
    return {(row["user"], row["subject"]): row["label"] for row in rows}


def as_master(site, host, *options, url=None, before=b""):
    logins = before + host.doveadm("user", "*")
    done = site.attempt("train", url or host.url, "--accounts", "-", "--yes", *options, stdin=logins)
    assert site.env["IMAP_PASSWORD"] not in done.stdout + done.stderr
    return done


def from_the_root(site, host, *options):
    return site.attempt("train", host.root, "--yes", *options)


@pytest.mark.parametrize(
    ("train", "location"),
    [
        (from_the_root, "maildir:~/Maildir"),
        (from_the_root, "maildir:~/mail:LAYOUT=fs"),
        (as_master, "mdbox:~/mdbox"),
    ],
)
def test_each_account_is_learned_as_its_owners_and_then_only_what_has_changed(site, host, train, location):
    dovecot = host(location)
    done = train(site, dovecot)
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr
    assert labels(site) == EXPECTED
    assert site.check(note(f"{TEAM} Junk"), "Team+list@One.test")["verdict"] == "spam"
    assert site.check(note(f"{TEAM} Junk"), ANN)["verdict"] == "ham"

    site.mark("spam", note(f"{CAROL} INBOX"), CAROL)
    dovecot.doveadm("move", "-u", BOB, "Junk", "mailbox", "INBOX", "all")
    done = train(site, dovecot, "--own-folders")
    assert ["Total", "11", "5", "8", "5"] in [line.split() for line in done.stdout.splitlines()]
    changed = {(BOB, f"{BOB} INBOX"): "spam", (CAROL, f"{CAROL} INBOX"): "spam"}
    assert labels(site) == EXPECTED | changed | {(user, f"{user} Projects"): "ham" for user in USERS}


def test_the_two_ways_make_the_same_labels_and_nothing_is_learned_unasked(site, host):
    dovecot = host()
    asked = site.attempt("train", dovecot.root, stdin=b"n\n")
    assert all(user in asked.stdout for user in USERS) and "Projects" in asked.stdout
    assert labels(site) == {}
    from_the_root(site, dovecot)
    assert "Learned 0 ham and 0 spam; 12 were known" in as_master(site, dovecot).stdout


@pytest.mark.parametrize("location", ["mdbox:~/mdbox", "sdbox:~/mail"])
def test_a_root_of_dboxes_is_refused_with_the_way_that_works(site, host, location):
    done = from_the_root(site, host(location))
    assert done.returncode == 1 and "as a master user, with --accounts" in done.stderr


def test_a_server_without_sasl_plain_gets_the_separator(site, host, through):  # noqa: F811
    dovecot = host()
    url = through(dovecot, lambda data: data.replace(b"AUTH=PLAIN", b"AUTH=OTHER"))
    assert as_master(site, dovecot, url=url).returncode == 0
    assert labels(site) == EXPECTED


def test_an_account_that_is_refused_is_named_and_the_others_are_learned(site, host):
    done = as_master(site, host(), before=b"\xef\xbb\xbfgone@two.test\r\n\r\n")
    assert done.returncode == 1 and "these accounts were not read: gone@two.test" in done.stderr
    assert labels(site) == EXPECTED


def test_a_wrong_password_is_not_tried_for_every_account(site, host):
    dovecot = host()
    site.env["IMAP_PASSWORD"] = "not the word"
    done = as_master(site, dovecot)
    assert done.returncode == 1 and "cannot log in as a master user" in done.stderr
    assert TEAM not in dovecot.log.partition("auth failed")[2]


def test_many_messages_come_over_several_connections_while_the_daemon_learns(site, host):
    dovecot = host()
    for at, user in enumerate(USERS):
        maildir = dovecot.root.joinpath(*reversed(user.split("@")), "Maildir")
        for spam, folder, count in (False, "cur", 200), (True, ".Junk/cur", 30):
            write(maildir / folder, {f"{n}.x:2,": made_up(spam, 1000 * at + n) for n in range(count)})
    site.start()
    done = as_master(site, dovecot)
    assert "Learned 808 ham and 124 spam" in done.stdout and "The model is ready" in done.stdout
    assert site.check(made_up(True, 9999), BOB)["verdict"] == "spam"


def test_with_the_logins_on_a_pipe_the_terminal_is_asked_and_shows_a_bar(site, host):
    dovecot, (ours, theirs), shown = host(), pty.openpty(), b""
    command = ["setsid", "--ctty", "sh", "-c", 'printf "%s\\n" $0 | "$@"', " ".join(USERS), *site.command]
    command += ["train", dovecot.url, "--accounts", "-"]
    with subprocess.Popen(command, env=site.environment, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        os.write(ours, b"y\n")
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert b"Learn these?" in shown and b"12/12" in shown
    assert labels(site) == EXPECTED
