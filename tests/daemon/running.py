"""Watching a running daemon, and keeping it busy."""

import re
import signal
import smtplib
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import psutil

from spamd.config import Address
from tests.protocols.peers import exchange, spamc_request
from tests.store.databases import sql
from tests.support import letter, mail, wait_until

BOB = "bob@example.com"
TO_HOLD_AND_TELL = {"SPAMD_ACTIONS__SPAM": "hold", "SPAMD_SPAMC__TELL_NETWORKS": "127.0.0.1"}
BLOCKED = "seller@blocked.example"


def shorten(site, module, constant, seconds):
    """Makes the site's daemon less patient, so that a test need not wait."""
    program = f"import {module} as m; m.{constant} = {seconds}; from spamd.cli import main; main()"
    site.command = [sys.executable, "-c", program]


def reload(site, configuration=None):
    """Returns once the new processes have started."""
    if configuration is not None:
        (site.folder / "spamd.toml").write_text(configuration)
    starts = site.log.count(" is ready (")
    site.daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: site.log.count(" is ready (") > starts)


def children(site, role=""):
    """Those of a "helper" are the supervisor's grandchildren."""
    found = []
    for child in psutil.Process(site.daemon.pid).children(recursive=role == "helper"):
        with suppress(psutil.NoSuchProcess):
            is_helper = child.ppid() != site.daemon.pid
            if (is_helper if role == "helper" else child.name().startswith(f"spamd-{role}")) and is_alive(
                child
            ):
                found.append(child)
    return found


def child(site, role):
    return wait_until(lambda: children(site, role))[0]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def address(site, listener):
    return Address("127.0.0.1", site.ports[listener])


def tell(site, raw, user=BOB, label="spam"):
    """True if the daemon acknowledged the report."""
    request = spamc_request("TELL", f"Message-class: {label}", "Set: local", f"User: {user}", raw=raw)
    return b" 0 EX_OK" in exchange(address(site, "spamc"), request)


def judged(site, raw, user=BOB):
    """The daemon's verdict and its reason, or None if it gave none."""
    reply = exchange(address(site, "spamc"), spamc_request("HEADERS", f"User: {user}", raw=raw))
    found = re.search(r"X-Spamd-Verdict: (\w+);.* reason=([\w-]+)", reply.decode(errors="replace"))
    return found and found.groups()


def is_known_spam(site, raw, user=BOB):
    return judged(site, raw, user) == ("spam", "near-copy")


class Load:
    """Sends mail, half of it to be held, and reports, and remembers what the daemon acknowledged."""

    def __init__(self, site, clients=2, pause=0.01, with_mail=True, hook=None):
        """Given Dovecot's hook, every other report goes through that."""
        self._hook = hook
        self.accepted, self.reported, self.refusals = set(), {}, Counter()
        self._site, self._pause, self._numbers, self._stop = site, pause, count(), threading.Event()
        steps = ([self._send] * with_mail + [self._report]) * clients
        self._threads = [threading.Thread(target=self._repeat, args=(step,)) for step in steps]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self):
        accepted, reported = len(self.accepted), len(self.reported)
        wait_until(lambda: len(self.accepted) > accepted + 3 and len(self.reported) > reported, 90)

    def copies(self):
        """How often each message was delivered or is held, whole."""
        kept = self._site.delivered() + [
            bytes(raw)
            for (raw,) in sql(self._site, "SELECT raw FROM held JOIN held_messages USING (scan_id)")
        ]
        numbered = ((int(re.search(rb"Subject: number (\d+)", raw)[1]), raw) for raw in kept)
        return Counter(number for number, raw in numbered if raw.endswith(_numbered_mail(number)))

    def lost(self):
        return self.accepted - self.copies().keys()

    def unlearned(self):
        return [raw for raw, user in self.reported.items() if not is_known_spam(self._site, raw, user)]

    def _repeat(self, step):
        while not self._stop.wait(self._pause):
            try:
                step(next(self._numbers))
            except (OSError, smtplib.SMTPException) as error:
                self.refusals[getattr(error, "smtp_code", "no answer")] += 1
                time.sleep(0.05)

    def _send(self, number):
        with self._site.smtp() as client:
            client.sendmail("ann@example.org", [BOB], _numbered_mail(number))
            self.accepted.add(number)

    def _report(self, number):
        raw, user = mail(letter(f"report {number}")), f"user{number % 50}@example.com"
        if self._hook and number % 2:
            self._hook("", user=user, raw=raw)
        elif not tell(self._site, raw, user):
            return
        self.reported[raw] = user


def _numbered_mail(number):
    sender = BLOCKED if number % 2 else "ann@example.org"
    return f"From: {sender}\r\nSubject: number {number}\r\n\r\n{letter(number)}\r\n".encode()
