"""Long SMTP sessions through Postfix, which remember what became of each message."""

import random
import re
import smtplib
import threading
import time
from collections import Counter
from itertools import count

from tests.daemon.running import BLOCKED
from tests.mail.attachments import files
from tests.protocols.next_hop import NextHop
from tests.servers.mail_servers import BOB, CAROL
from tests.store.databases import sql
from tests.support import HAM_WORDS, mail, wait_until

_FORGED = b"X-Spamd-Verdict: forged\r\n"


def numbered(number):
    """In turn: ham, ham with a PDF, spam to be held, and mail that only Bob has blocked."""
    sender = ("ann@example.org", "ann@example.org", BLOCKED, "rival@example.org")[number % 4]
    about = {"subject": f"number {number}", "sender": sender}
    text = " ".join(random.Random(number).choices(HAM_WORDS, k=60))
    if number % 4 == 1:
        return files.mail_with(("a.pdf", files.pdf(text[:60], link="")), text=text, **about)
    return mail(text, **about)


def _number(raw):
    return int(re.search(rb"Subject: number (\d+)", raw)[1])


class Traffic:
    """It is also the server of the mailboxes. Start the site after making it, and then enter it."""

    def __init__(self, site, lab, dns, mode, sessions=4, pause=0.05):
        dns.add("example.org", "TXT", "v=spf1 ip4:192.0.2.0/24 -all")
        site.env |= {"SPAMD_DNS__SERVERS": dns.address, "SPAMD_ACTIONS__SPAM": "tag"}
        site.env |= {"SPAMD_ACTIONS__QUARANTINE": "hold", "SPAMD_WEB__LISTEN": "off"}
        (site.folder / "spamd.toml").write_text(f'[[rules]]\nsender = "{BLOCKED}"\nclass = "quarantine"')
        self.postfix, self.mailboxes = lab.postfix(mode), NextHop("lmtp", lab.mailbox_port)
        site.run("block", "--user", BOB, "rival@example.org")
        self.accepted, self.refusals, self.sessions = set(), Counter(), 0
        self._site, self._pause, self._numbers, self._stop = site, pause, count(), threading.Event()
        self._threads = [threading.Thread(target=self._keep_sending) for _ in range(sessions)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        with self.mailboxes:
            if not failure:
                # After the queue, nothing slows the senders to the filter's pace.
                wait_until(lambda: b'"active"' not in b"".join(self.postfix.queued()), 600)
                self.postfix.drain()

    def wait_for_more(self):
        accepted = len(self.accepted)
        wait_until(lambda: len(self.accepted) > accepted + 3, 90)

    def copies(self):
        """How often each recipient got each message or has it held, by its number and their address."""
        held = sql(self._site, "SELECT mailbox, raw FROM held JOIN held_messages USING (scan_id)")
        kept = [(to, raw) for [to], raw in self.mailboxes.received] + [(to, bytes(raw)) for to, raw in held]
        return Counter((_number(raw), to) for to, raw in kept)

    def lost(self):
        return {(number, to) for number in self.accepted for to in (BOB, CAROL)} - self.copies().keys()

    def repeated(self):
        """Those that were refused count too, since their sender would try again."""
        return [key for key, copies in self.copies().items() if copies > (key[0] in self.accepted)]

    def unfiltered(self):
        judged = re.compile(rb"X-Spamd-Verdict: \w+; probability=[\d.]+; reason=(?!error)")
        return [raw for _, raw in self.mailboxes.received if _FORGED in raw or not judged.search(raw)]

    def own_copies(self):
        """How many messages were tagged for Bob alone."""
        tagged = {(_number(raw), to) for [to], raw in self.mailboxes.received if b"X-Spam-Flag: YES" in raw}
        return sum((number, CAROL) not in tagged for number, _ in tagged)

    def _keep_sending(self):
        """A session lasts until something is refused."""
        while not self._stop.is_set():
            try:
                with self.postfix.session() as client:
                    self.sessions += 1
                    while not self._stop.wait(self._pause):
                        number = next(self._numbers)
                        client.sendmail("ann@example.org", [BOB, CAROL], _FORGED + numbered(number))
                        self.accepted.add(number)
            except (OSError, smtplib.SMTPException, AssertionError) as error:
                self.refusals[getattr(error, "smtp_code", type(error).__name__)] += 1
                time.sleep(0.1)
