"""Private copies of Debian's Postfix, Dovecot and Exim, configured by what `spamd setup --into` wrote.

Each adds only what a working installation has already. They listen on loopback and never use DNS.
"""

import imaplib
import os
import re
import shutil
import smtplib
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import free_port, wait_until

BOB, CAROL = USERS = ("bob@lab.test", "carol@lab.test")
CLIENT = "192.0.2.7"
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
EXIM = Path(__file__).parents[2] / "build/exim"
DOVECOT_24 = Path(__file__).parents[2] / "build/dovecot/usr"


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert path, f"{name} is not installed"
    return path


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, timeout=60, **options)
    assert result.returncode == 0, result
    return result.stdout


def listens(port):
    with socket.socket() as visitor:
        return visitor.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def launch(self, *command):
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        try:
            wait_until(lambda: self.process.poll() is not None or listens(self.port))
            assert self.process.poll() is None
        except AssertionError:
            self.stop()
            raise

    def stop(self):
        self.process.terminate()
        self.process.wait(30)
        print(self.log)  # pytest shows it if the test failed

    @property
    def log(self):
        file = self.folder / "log"
        return file.read_text(errors="replace") if file.exists() else ""


POSTFIX_MAIN = """\
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file_prefixes = {folder}
maillog_file = {folder}/log
myhostname = mx.lab.test
mydestination =
alias_maps =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
local_header_rewrite_clients = permit_mynetworks
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
default_transport = discard
in_flow_delay = 0
recipient_delimiter = +
"""
ONE_DOMAIN = """\
virtual_mailbox_domains = lab.test
virtual_mailbox_maps = inline:{bob@lab.test=1, carol@lab.test=1}
virtual_alias_maps = inline:{ {team@lab.test = bob@lab.test, carol@lab.test} }
"""
POSTFIX_SERVICES = """\
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n - 0 flush
proxymap unix - - n - - proxymap
lmtp unix - - n - - lmtp
smtp unix - - n - - smtp
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
discard unix - - n - - discard
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""
LISTENERS = f"""\
smtp inet n - y - - smtpd
submission inet n - y - - smtpd
  -o mynetworks={CLIENT}
"""


def write_old(file, text):
    """Postfix waits for a file that is very new."""
    file.write_text(text)
    os.utime(file, (1e9, 1e9))


def postfix_config(folder, addresses=ONE_DOMAIN, services="", **tables):
    """Writes a main.cf that has no spamd yet, and its `hash:` tables. Returns their folder."""
    (conf := folder / "conf").mkdir(parents=True, exist_ok=True)
    main = POSTFIX_MAIN.replace("mydestination =\n", "") if "mydestination" in addresses else POSTFIX_MAIN
    write_old(conf / "main.cf", main.format(folder=folder) + addresses)
    write_old(conf / "master.cf", POSTFIX_SERVICES + services)
    for name, text in tables.items():
        write_table(conf, name, text)
    return conf


def write_table(conf, name, text):
    write_old(conf / name, text)
    run(program("postalias" if name == "aliases" else "postmap"), "-c", conf, f"hash:{conf / name}")


def apply_recipe(conf, printed):
    """Does with each file what `spamd setup postfix --into` says, as an administrator would."""
    for file, place in re.findall(r"# Wrote (\S+\.regexp) -> (.*)", printed):
        shutil.copy(file, place)
    for file, place in re.findall(r"# Wrote (\S+\.cf) -> (.*)", printed):
        text, name = Path(file).read_text(), Path(file).name
        if name == "main.cf":
            if lines := re.findall(r"(?m)^\w.*", text):
                run(program("postconf"), "-c", conf, "-e", *lines)
            continue
        master = (conf / "master.cf").read_text()
        if name == "master.cf":
            for service in re.findall(r"(?m)^[^#\s]\S* \w+ ", text):
                master = re.sub(rf"(?m)^{re.escape(service)}.*\n( .*\n)*", "", master)
            master += text
        replaced = re.compile(rf"  -o (\{{ )?({'|'.join(re.findall('-o [{ ]*([a-z_]+)', text))}) ?=.*\n")
        for service in re.findall("`(.*?)`", place):
            entry = rf"(?m)^{re.escape(service)} .* smtpd\n( .*\n)*"
            if found := re.search(entry, master):
                master = master.replace(found[0], replaced.sub("", found[0]) + text)
        (conf / "master.cf").write_text(master)
    for name in ("main.cf", "master.cf"):
        write_old(conf / name, (conf / name).read_text())


class Postfix(Server):
    """Runs what `postfix_config` and `apply_recipe` wrote, with free ports for the standard ones."""

    def __init__(self, folder, mailbox_port):
        self.folder, conf = folder, folder / "conf"
        self.port, self.submission_port = free_port(), free_port()
        main, master = ((conf / name).read_text() for name in ("main.cf", "master.cf"))
        if "virtual_transport" not in main:
            main += f"virtual_transport = lmtp:inet:127.0.0.1:{mailbox_port}\nlmtp_line_length_limit = 0\n"
        for name, port in (("smtp", self.port), ("submission", self.submission_port)):
            master = re.sub(rf"(?m)^{name} inet", f"127.0.0.1:{port} inet", master)
        for name in ("queue", "data"):
            (folder / name).mkdir()
        shutil.chown(folder / "data", "postfix")
        write_old(conf / "main.cf", main)
        write_old(conf / "master.cf", master)
        run(program("postfix"), "-c", conf, "check")
        checked = subprocess.run([program("postconf"), "-c", conf, "-n"], capture_output=True, check=True)
        assert not checked.stderr, "a misspelt parameter is only a warning"
        daemons = run(program("postconf"), "-c", conf, "-h", "daemon_directory").decode().strip()
        self.launch(f"{daemons}/master", "-c", conf)

    @contextmanager
    def session(self, login="", address=CLIENT):
        """As a client from the internet, or as a user who has logged in."""
        port = self.submission_port if login else self.port
        with smtplib.SMTP("127.0.0.1", port, "client.test", timeout=60) as client:
            client.ehlo()
            assert client.docmd(f"XCLIENT ADDR={address}" + (login and f" LOGIN={login}"))[0] == 220
            client.ehlo()
            yield client

    def send(self, raw, *recipients, login="", address=CLIENT, sender="ann@example.org"):
        with self.session(login, address) as client:
            options = {"mail_options": ["BODY=8BITMIME", "ENVID=e1"], "rcpt_options": ["NOTIFY=FAILURE"]}
            assert client.sendmail(sender, recipients, raw, **options) == {}

    def sendmail(self, raw, *recipients, sender=CAROL):
        """As a program on the same machine."""
        run(program("sendmail"), "-C", self.folder / "conf", "-i", "-f", sender, *recipients, input=raw)

    def queued(self):
        return run(program("postqueue"), "-c", self.folder / "conf", "-j").splitlines()

    def drain(self):
        """Waits until nothing is queued, and checks that nothing bounced."""

        def is_empty():
            # A delivery that was under way during one flush may be deferred after it.
            if b'"deferred"' in (queued := b"".join(self.queued())):
                run(program("postqueue"), "-c", self.folder / "conf", "-f")
            return not queued

        wait_until(is_empty, 90)
        assert "status=bounced" not in self.log


DOVECOT_USERS = {
    "2.3": """\
mail_location = maildir:~/Maildir
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/mail/%u
}}
""",
    "2.4": """\
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passdb passwd-file {{
  passwd_file_path = {folder}/users
}}
userdb static {{
  fields {{
    uid = nobody
    gid = nogroup
    home = {folder}/mail/%{{user}}
  }}
}}
""",
}
DOVECOT_CONF = """\
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
recipient_delimiter = +
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
namespace {namespace} {{
  inbox = yes
  mailbox Oubliette {{
    auto = create
    special_use = \\Trash
  }}
}}
"""


class Dovecot(Server):
    """Configured without spamd, until `start`. `conf` is more of the site's own configuration."""

    def __init__(self, folder, lmtp_port, users=USERS, release="2.3", conf="", namespace="inbox"):
        self.folder, self.port, self.lmtp_port = folder, free_port(), lmtp_port
        self._release, self._conf = release, folder / "dovecot.conf"
        (folder / "mail").mkdir(parents=True)
        shutil.chown(folder / "mail", "nobody")
        (folder / "users").write_text("".join(f"{user}:{{PLAIN}}secret\n" for user in users))
        text = DOVECOT_USERS[release] + DOVECOT_CONF + conf
        self._conf.write_text(
            text.format(folder=folder, port=self.port, lmtp_port=lmtp_port, namespace=namespace)
        )

    def _command(self, name, *arguments):
        command = [program(name), "-c", self._conf, *arguments]
        if self._release == "2.3":
            return command
        assert DOVECOT_24.exists(), "run .ci/install-dovecot"
        return ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /usr && exec "$@"', DOVECOT_24, *command]

    def doveconf(self):
        """A file of what `doveconf -n` prints."""
        (file := self.folder / "doveconf").write_bytes(run(*self._command("doveconf", "-n")))
        return file

    def include(self, path):
        with self._conf.open("a") as file:
            file.write(f"!include {path}\n")

    def start(self, recipe):
        self.include(recipe / "99-spamd.conf")
        run(*self._command("sievec", recipe))
        self.launch(*self._command("dovecot", "-F"))

    @contextmanager
    def imap(self, user, folder="INBOX"):
        with imaplib.IMAP4("127.0.0.1", self.port, timeout=30) as client:
            client.login(user, "secret")
            assert client.select(f'"{folder}"')[0] == "OK"
            yield client

    def messages(self, user, folder="INBOX"):
        with self.imap(user, folder) as client:
            numbers = client.search(None, "ALL")[1][0].split()
            return [client.fetch(number, "BODY.PEEK[]")[1][0][1] for number in numbers]

    def counts(self, user):
        """Of the messages in the inbox and in Junk."""
        return len(self.messages(user)), len(self.messages(user, "Junk"))

    def move_newest(self, user, source, target):
        with self.imap(user, source) as client:
            client.create(f'"{target}"')
            assert client.uid("MOVE", "*", f'"{target}"')[0] == "OK"

    def append(self, user, folder, raw):
        with self.imap(user) as client:
            assert client.append(folder, None, None, raw)[0] == "OK"


# Exim would look up DKIM keys by itself.
EXIM_CONF = """\
exim_user = nobody
exim_group = nogroup
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
primary_hostname = mx.lab.test
keep_environment =
host_lookup =
tls_advertise_hosts =
queue_only
acl_smtp_rcpt = accept control = dkim_disable_verify
acl_smtp_data = acl_check_data
{main}
begin acl
acl_check_data:
{acl}
accept
"""
# Exim does not start without its account, so it runs where the account files have one more line.
WITH_ACCOUNT = 'mount --bind "$0/passwd" /etc/passwd && mount --bind "$0/group" /etc/group && exec "$@"'


class Exim:
    def __init__(self, folder, recipe):
        assert (EXIM / "usr/sbin/exim4").exists(), "run .ci/install-exim"
        self.folder = folder
        (folder / "spool").mkdir(parents=True)
        shutil.chown(folder / "spool", "nobody", "nogroup")
        for name, line in ("passwd", "x:64999:64999::/:/bin/false"), ("group", "x:64999:"):
            (folder / name).write_text(Path("/etc", name).read_text() + f"Debian-exim:{line}\n")
        main, acl = ((recipe / name).read_text() for name in ("main.conf", "data.acl"))
        (folder / "exim.conf").write_text(EXIM_CONF.format(folder=folder, main=main, acl=acl))

    def _run(self, *arguments, **options):
        exim = [EXIM / "usr/sbin/exim4", "-C", self.folder / "exim.conf", *arguments]
        environment = os.environ | {"LD_LIBRARY_PATH": str(EXIM / "libraries")}
        return run("unshare", "-m", "sh", "-c", WITH_ACCOUNT, self.folder, *exim, env=environment, **options)

    def receive(self, raw, *recipients, login="", address=CLIENT, sender="ann@example.org"):
        """Exim's reply to the message, and what it queued."""
        commands = [
            "EHLO client.test",
            f"MAIL FROM:<{sender}>",
            *(f"RCPT TO:<{to}>" for to in recipients),
        ]
        dialogue = "\r\n".join([*commands, "DATA", ""]).encode() + raw + b".\r\nQUIT\r\n"
        logged_in = ["-oMaa", "plain", "-oMai", login, "-oMr", "esmtpa"] if login else []
        client = ["-oMa", address, "-oMs", "host.test"]  # with no name, the rspamd variant asks DNS for one
        reply = self._run("-bs", *client, *logged_in, input=dialogue).decode().splitlines()[-2]
        return reply, self._run("-Mvc", reply.partition("id=")[2]) if reply.startswith("250") else b""


def verdict_headers(raw):
    """Every X-Spam header of a stored message, as a sorted list of lower-case lines."""
    head = re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[0].decode(errors="replace").lower()
    return sorted(line for line in head.splitlines() if line.startswith("x-spam"))
