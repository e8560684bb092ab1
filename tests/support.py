"""Made-up mail, and a site that is driven as its administrator would drive it."""

import itertools
import json
import os
import random
import re
import signal
import smtplib
import socket
import subprocess
import sys
import time
from email.message import EmailMessage
from email.policy import SMTP
from pathlib import Path

import spamd.site
from spamd.checks.recall import read_stored
from spamd.config import Settings
from spamd.evidence import Evidence
from spamd.mail.envelope import Envelope

COMMON = re.findall(r"\w+", "the and you your for with this that have will from about please our can not it")
HAM_WORDS = re.findall(
    r"\w+",
    """meeting project agenda minutes review draft budget schedule report team lunch notes server patch
    release question answer thanks tomorrow friday office client design test build plan quarter summary
    slides call garden dinner weekend photos birthday school train ticket recipe holiday""",
)
SPAM_WORDS = re.findall(
    r"\w+",
    """winner prize cash bonus casino pills cheap offer discount lottery claim free guarantee credit loan
    click unsubscribe limited exclusive miracle luxury replica profit investment bitcoin jackpot deal
    lowest pharmacy dating singles refinance earn income instantly risk selected congratulations act""",
)


def mail(text, subject="Hello", sender="ann@example.org", to="bob@example.com", **headers):
    message = EmailMessage(policy=SMTP)
    message["From"], message["To"], message["Subject"] = sender, to, subject
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(text)
    return message.as_bytes()


def with_file(name, text="Please see the file.", data=b"nothing much", **headers):
    message = EmailMessage()
    for key, value in {"From": "ann@example.org", "Subject": "File", **headers}.items():
        message[key] = value
    message.set_content(text)
    message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def made_up(spam, seed, length=60):
    """A message whose words say what it is. No two are near-copies."""
    chance = random.Random(f"{spam} {seed}")
    words = chance.choices((SPAM_WORDS if spam else HAM_WORDS) + COMMON, k=length)
    sender = f"{words[0]}{seed}@{'offers.example.net' if spam else 'example.org'}"
    return mail(" ".join(words), " ".join(words[-3:]), sender, Message_ID=f"<{seed}.{spam}@example.org>")


def letter(seed, length=80):
    """The text of a message in words that no model has seen."""
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("bcdfgklmnprstaeiou", k=6)) for _ in range(length))


def near_copy(text, seed=0):
    """With a new greeting and link, and a tenth of the words changed."""
    words = text.split()
    for place in random.Random(seed).sample(range(len(words)), len(words) // 10):
        words[place] = f"changed{seed}x{place}"
    return f"Dear friend {seed},\n{' '.join(words)}\nhttps://site{seed}.example.net/offer"


def write_corpus(folder, ham=60, spam=40):
    """Returns the index of made-up mail, in a mixed order."""
    folder.mkdir(parents=True, exist_ok=True)
    kinds = [False] * ham + [True] * spam
    random.Random(0).shuffle(kinds)
    for number, is_spam in enumerate(kinds):
        (folder / f"{number:04}.eml").write_bytes(made_up(is_spam, number))
    lines = (f"{'spam' if is_spam else 'ham'} {number:04}.eml\n" for number, is_spam in enumerate(kinds))
    (folder / "index").write_text("".join(lines))
    return folder / "index"


def corpus(name):
    """The folder of a public corpus. Tests that call this carry the `corpora` mark."""
    folder = Path(os.environ.get("CORPORA", "build/corpora")).absolute() / name
    assert folder.is_dir(), f"{folder} is missing: run `make corpora`"
    return folder


def _own_ports():
    """Below those that the system gives to outgoing connections, and shared with no other test process."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = list(range(22000 + worker, 32000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))))
    random.SystemRandom().shuffle(ports)
    return itertools.cycle(ports)


_PORTS = _own_ports()


def free_port():
    while True:
        port = next(_PORTS)
        with socket.socket() as trial:
            if trial.connect_ex(("127.0.0.1", port)):
                return port


def wait_until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {condition}"
        time.sleep(0.02)
    return value


class Site:
    """The real commands and the real daemon, on loopback. Change `env` before `start` to configure it."""

    def __init__(self, folder, command=(sys.executable, "-m", "spamd")):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command, self.daemon = folder, list(command), None
        self.state, self.maildir, self.log_file = folder / "state", folder / "Maildir", folder / "spamd.log"
        self.ports = {name: free_port() for name in ("smtp", "lmtp", "milter", "spamc", "web")}
        (folder / "spamd.toml").touch()
        self.env = {
            "SPAMD_CONFIG": str(folder / "spamd.toml"),
            "SPAMD_STATE_DIR": str(self.state),
            "SPAMD_RELAY": f"maildir:{self.maildir}",
            "SPAMD_WORKERS": "1",
            "MAIL_CONFIG": str(folder),  # or `setup` and `doctor` would read this machine's Postfix
            "SPAMD_DNS__SERVERS": "[]",
            **{f"SPAMD_{name.upper()}__LISTEN": f"127.0.0.1:{port}" for name, port in self.ports.items()},
        }

    @property
    def environment(self):
        return {name: value for name, value in os.environ.items() if not name.startswith("SPAMD_")} | self.env

    def attempt(self, *arguments, stdin=b""):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, env=self.environment, cwd=self.folder, capture_output=True
        )
        done.raw, done.stdout, done.stderr = (
            done.stdout,
            done.stdout.decode(errors="replace"),
            done.stderr.decode(),
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def run(self, *arguments, stdin=b""):
        done = self.attempt(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def train(self):
        """Makes the model ready, on made-up mail."""
        self.run("train", "--index", write_corpus(self.folder / "corpus"))

    def mark(self, label, raw, user=""):
        return self.run("mark", label, *(["--user", user] if user else []), "-", stdin=raw)

    def check(self, raw, user=""):
        return json.loads(self.run("check", "--json", *(["--user", user] if user else []), "-", stdin=raw))

    def held(self):
        return json.loads(self.run("quarantine", "list", "--json"))

    def start(self):
        starts = self.log.count(" is ready (")
        with self.log_file.open("ab") as log:
            self.daemon = subprocess.Popen(
                [*self.command, "serve"], env=self.environment, cwd=self.folder, stderr=log
            )
        wait_until(lambda: self.log.count(" is ready (") > starts or self.daemon.poll() is not None, 120)
        assert self.daemon.poll() is None, self.log
        return self

    def stop(self):
        if self.daemon:
            daemon, self.daemon = self.daemon, None
            daemon.send_signal(signal.SIGTERM)
            daemon.wait(30)

    @property
    def log(self):
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def smtp(self):
        return smtplib.SMTP("127.0.0.1", self.ports["smtp"], local_hostname="client.example.org", timeout=60)

    def send(self, raw, *recipients, sender="ann@example.org"):
        """Returns the copy that reached the Maildir, or None if none did."""
        before = set(self.maildir.glob("new/*"))
        with self.smtp() as client:
            client.sendmail(sender, recipients or ["bob@example.com"], raw)
        new = set(self.maildir.glob("new/*")) - before
        return new.pop().read_bytes() if new else None

    def delivered(self):
        return [path.read_bytes() for path in sorted(self.maildir.glob("new/*"))]


def evidence_of(raw):
    """With no envelope and no signals."""
    return Evidence.of(read_stored(raw), Envelope(), ())


def nowhere(**settings):
    """A site that has stored nothing."""
    return spamd.site.Site(Settings(**{"state_dir": os.devnull, "dns": {"servers": []}} | settings))
