"""Mailing a new link to whoever asks for one.

Anybody may ask, so nothing that they can observe depends on the address. The site's limit counts every
request and is said aloud. The address is looked at only after the answer, and its limits are silent.
"""

import logging
import random
import threading
import time
from email.errors import MessageError

from spamd import DAY, SpamdError
from spamd.admin.links import Visitor, base_url, link_for
from spamd.cache.hashes import name_hash
from spamd.protocols.relay.sending import sender
from spamd.quarantine import own_mail
from spamd.quarantine.seal import sealed
from spamd.site import Site
from spamd.store import leases

REQUESTS_A_MINUTE = 20  # on all nodes together, which also bounds the threads and the leases
MINUTES_APART, LINKS_A_DAY = 10, 5  # for one mailbox
PAUSE_SECONDS = 0.5, 2.0  # so that the work slows neither the answer, nor a request at a known time after it
REST_SECONDS = 5.0  # a flood of requests must not become one of writes

log = logging.getLogger("spamd")


class LinkMailer:
    def __init__(self, site: Site) -> None:
        self._site, settings = site, site.settings
        can_send = settings.relay and settings.digest.sender and base_url(settings)
        self.is_on = bool(can_send and any(map(site.mailboxes.owner, site.mailboxes.known())))
        self._admitting, self._full_until = threading.Lock(), 0.0

    def ask(self, address: str) -> bool:
        """False if too many have asked. Otherwise the link follows, if the address is due one."""
        with self._admitting:
            now = time.time()
            if now < self._full_until <= now + REST_SECONDS:
                return False
            if not self._take("link request", REQUESTS_A_MINUTE, now, 60):
                self._full_until = now + REST_SECONDS
                return False
        later = threading.Timer(random.SystemRandom().uniform(*PAUSE_SECONDS), self._try_to_send, [address])
        later.daemon = True
        later.start()
        return True

    def _try_to_send(self, address: str) -> None:
        try:
            self._send(self._site.mailboxes.name(address), time.time())
        except (SpamdError, MessageError, ValueError) as error:
            log.warning("a link for %r was asked for, and could not be mailed: %s", address, error)

    def _send(self, mailbox: str, now: float) -> None:
        site, name = self._site, f"link {name_hash(mailbox)}"
        if not (owner := site.mailboxes.owner(mailbox)):
            log.info("a link for %r was asked for, but it is no known person's mailbox", mailbox)
            return
        lately = self._take(f"{name} lately", 1, now, MINUTES_APART * 60)
        if not (lately and (today := self._take(f"{name} today", LINKS_A_DAY, now, DAY))):
            log.info("a link for %r was asked for again, too soon", mailbox)
            return
        try:
            values = {"mailbox": mailbox, "link": link_for(site, Visitor(mailbox))}
            subject = "Your link to the spam filter"
            envelope, raw = own_mail.compose(site.settings, owner, subject, "link", values, now)
            sender(site.settings)(envelope, sealed(site, raw))
        except SpamdError:
            for lease in (lately, today):  # a link that never left does not count
                leases.shorten(site.database, lease, now)
            raise
        log.info("mailed a link for %r to %r", mailbox, owner)

    def _take(self, name: str, most: int, now: float, seconds: float) -> str:
        """One of `most` leases, which all nodes share; empty if none is free."""
        names = (f"{name} {number}" for number in range(most))
        return next((one for one in names if leases.take(self._site.database, one, now, seconds)), "")
