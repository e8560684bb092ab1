"""The site's periodic work. Every node offers to do it, and a lease picks one."""

import ctypes
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from spamd import DAY, SpamdError, StoreError
from spamd.admin.history import update_index
from spamd.config import Settings
from spamd.files import open_private
from spamd.learning import settling
from spamd.learning.learner import catch_up
from spamd.mail.envelope import Envelope
from spamd.protocols.relay import errands
from spamd.protocols.relay.sending import session
from spamd.quarantine import release as quarantine
from spamd.quarantine.hold import complete_older
from spamd.site import Site
from spamd.store import correspondents, decisions, leases, outgoing_spam, tallies, unreported

LONGEST_PAUSE = 60.0
SPARE_BYTES = 16 * 2**20

log = logging.getLogger("spamd")


def run_forever(site: Site) -> None:
    pause = _pause(site.settings)
    while not errands.stopping:
        for job in (_prune, _expire, _send_digests, _settle, _count_decisions, _complete_held):
            _offer(site, job, pause)
        _give_back_memory()
        time.sleep(pause)


def _give_back_memory() -> None:
    """glibc would keep what the largest batch took, about 20 MB."""
    with suppress(AttributeError):  # only glibc has it, and needs it
        ctypes.CDLL(None).malloc_trim(0)


def _pause(settings: Settings) -> float:
    """A small part of the shortest period that is configured."""
    periods = (
        settings.quarantine.days * DAY,
        settings.learning.settle_days * DAY,
        settings.digest.hours * 3600,
    )
    return min(max(min(periods) / 10, 0.2), LONGEST_PAUSE)


def _offer(site: Site, job: Callable[[Site, float], None], pause: float) -> None:
    name, now = job.__name__.lstrip("_"), time.time()
    try:
        # Pruning is harmless twice, and must not depend on a write that a full disk would refuse.
        if job is _prune or leases.take(site.database, name, now, pause):
            job(site, now)
    except InterruptedError:
        log.info("%s will go on in the next process", name)
    except SpamdError as error:
        log.warning("%s will be tried again: %s", name, error)
    except Exception:
        log.exception("%s failed", name)


def _prune(site: Site, now: float) -> None:
    """SQLite needs room even to delete, so some disk is kept back, and given up when the rest is full."""
    state_dir, before = site.settings.state_dir, now - site.settings.history.days * DAY
    spare = state_dir / "reserve"
    try:
        decisions.prune(site.database, before)
    except StoreError:
        if shutil.disk_usage(state_dir).free > SPARE_BYTES or not spare.exists():
            raise
        spare.unlink()
        decisions.prune(site.database, before)
    quarantine.prune(site, now)
    correspondents.prune(site.database, now)
    outgoing_spam.prune(site.database, now)
    site.database.scrub(patience=0)  # of what was deleted during a long read
    if hasattr(os, "posix_fallocate") and shutil.disk_usage(state_dir).free > 4 * SPARE_BYTES:
        with suppress(OSError), os.fdopen(open_private(spare), "wb") as file:
            os.posix_fallocate(file.fileno(), 0, SPARE_BYTES)


def _count_decisions(site: Site, _: float) -> None:
    tallies.update(site.database)
    update_index(site)


@contextmanager
def _sending(site: Site) -> Iterator[Callable[[Envelope, bytes], None]]:
    """Once the process is to stop, the job ends before its next message, which has not failed."""

    def deliver(envelope: Envelope, raw: bytes) -> None:
        if errands.stopping:
            raise InterruptedError
        send(envelope, raw)

    with session(site.settings, site.mailboxes) as send:
        if errands.stopping:
            raise InterruptedError
        yield deliver


def _expire(site: Site, now: float) -> None:
    if site.settings.relay:
        with _sending(site) as deliver:
            quarantine.expire(site, deliver, now)


def _complete_held(site: Site, _: float) -> None:
    complete_older(site, _pause(site.settings) / 10)


def _send_digests(site: Site, now: float) -> None:
    if site.settings.digest.sender:
        from spamd.admin.links import digest_link
        from spamd.quarantine import digest

        with _sending(site) as deliver:
            digest.send_due(site, deliver, partial(digest_link, site), now)


def _settle(site: Site, now: float) -> None:
    while settling.settle_some(site, now):
        catch_up(site)
    unreported.trim_settled(site.database, settling.KEPT, settling.KEPT_SLACK)
