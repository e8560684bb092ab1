"""What each of the daemon's processes does. Each returns after SIGTERM."""

import asyncio
import ctypes
import logging
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import uvloop

from spamd import SpamdError, StoreError, system
from spamd.admin.status import readiness
from spamd.cache.model_files import MODEL_FAULTS
from spamd.config import Settings
from spamd.daemon import maintenance
from spamd.learning.learner import Learner
from spamd.mail.html import compile_reader
from spamd.model import KERNELS
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.protocols import listeners
from spamd.protocols.listeners import Listener
from spamd.protocols.milter.handover import Handover
from spamd.protocols.relay import errands
from spamd.site import Site

POLL_SECONDS = 0.02
RETRY_SECONDS = 0.5
INSPECT_SECONDS, INSPECT_THOROUGHLY_SECONDS = 0.5, 15
LAST_WRITE_SECONDS = 15
_M_ARENA_MAX = -8

log = logging.getLogger("spamd")


def prepare(settings: Settings) -> Site:
    """Migrates the database and brings the model up to date, so that no mail meets half a model."""
    _spare_address_space()
    compile_reader()
    KERNELS.load()
    site = Site(settings, may_learn=False)
    if settings.digest.sender and not any(map(site.mailboxes.owner, site.mailboxes.known())):
        log.warning("no digests are sent, since no person's mailbox is known; see `spamd doctor`")
    try:
        system.require_seccomp()
    except SpamdError as error:
        log.error("PDFs, pictures, documents and archives are not read: %s", error)
    database = site.database
    if database.is_sqlite:
        system.require_local_disk(Path(str(database.url.database)))
    try:
        if learner := Learner.acquire(site):
            with learner:
                learner.follow_all()
        database.migrate()  # even if another process is the learner, to refuse a newer format
    except (StoreError, *MODEL_FAULTS) as error:
        log.error("starting from the cached model: %s", error)
    finally:
        database.close()
    try:
        log.info("%s", readiness(site))
    except SpamdError as error:
        log.error("mail passes unfiltered for now: %s", error)
    site.close()
    return site


def _spare_address_space() -> None:
    """Each thread would reserve 72 MB, which counts under a limit such as `ulimit -v`."""
    with suppress(AttributeError):  # only glibc has it, and needs it
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    threading.stack_size(2 * 2**20)


def work(site: Site, own: list[Listener], handover: Handover, counters: Counters) -> None:
    uvloop.run(_work(site, own, handover, counters))


async def _work(site: Site, own: list[Listener], handover: Handover, counters: Counters) -> None:
    stop, finished, loop = asyncio.Event(), asyncio.Event(), asyncio.get_running_loop()

    def begin_to_stop() -> None:
        stop.set()
        for listener in own:  # or clients would queue for nobody, and a new daemon could not bind
            listener.socket.close()

    def beat() -> None:
        counters.beat()
        site.refresh()
        loop.call_later(0.25, beat)

    loop.add_signal_handler(signal.SIGTERM, begin_to_stop)
    beat()
    pipeline = Pipeline(site, counters)
    pipeline.resolver.start()
    writing = asyncio.create_task(pipeline.decision_log.keep_writing(finished))
    try:
        await listeners.serve(own, handover, pipeline, stop)
    finally:
        signal.alarm(LAST_WRITE_SECONDS)  # ends the process, if the database is frozen
        pipeline.resolver.close()
        finished.set()
        await writing


def serve_web(site: Site, listener: Listener, counters: Counters) -> None:
    from spamd.web import server  # here, so that only this process holds the web framework

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # the server passes it on, after its requests
    with suppress(SystemExit):
        server.run(site, listener.socket, counters)
    listener.socket.close()
    errands.finish()


def learn(site: Site) -> None:
    signal.signal(signal.SIGTERM, lambda *_: errands.stop())
    threading.Thread(target=maintenance.run_forever, args=(site,), daemon=True).start()
    while not errands.stopping:
        try:
            if learner := Learner.acquire(site):
                with learner:
                    _follow(learner)
            else:
                time.sleep(POLL_SECONDS)  # a command is the learner for now
        except MODEL_FAULTS as error:
            log.error("cannot write the model: %s", error)
            time.sleep(4 * RETRY_SECONDS)
    errands.finish()


def _follow(learner: Learner) -> None:
    inspected = inspected_thoroughly = time.monotonic()
    failure = ""
    while not errands.stopping:
        if (now := time.monotonic()) - inspected > INSPECT_SECONDS:
            inspected, thoroughly = now, now - inspected_thoroughly > INSPECT_THOROUGHLY_SECONDS
            inspected_thoroughly = now if thoroughly else inspected_thoroughly
            learner.inspect(thoroughly=thoroughly)
        try:
            if not learner.step():
                time.sleep(POLL_SECONDS)
            if failure:
                log.info("learning again")
            failure = ""
        except SpamdError as error:
            if str(error) != failure:
                log.error("cannot learn for now: %s", error)
            failure = str(error)
            time.sleep(RETRY_SECONDS)
