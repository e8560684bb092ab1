"""The process that takes reports from the spool. It has one of its own, so that no rebuild holds it up."""

import logging
import signal
import time

from spamd import SpamdError
from spamd.learning import spool
from spamd.site import Site

POLL_SECONDS = 0.03
BURST_SECONDS = 0.1  # after a report more are likely, and one commit serves them all
RETRY_SECONDS = 0.5

log = logging.getLogger("spamd")


def take_reports(site: Site) -> None:
    """Returns after SIGTERM."""
    stopping: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopping.append(number))
    folder, failure, is_prepared = spool.place(site.settings), "", False
    assert folder
    while not stopping:
        try:
            if not is_prepared:
                spool.prepare(folder, site.settings.socket_group)
                is_prepared = True
            pause = POLL_SECONDS
            for _ in spool.take(site, folder):
                pause = BURST_SECONDS
                if stopping:
                    return
            if failure:
                log.info("taking reports from the spool again")
            failure = ""
            time.sleep(pause)
        except (SpamdError, OSError) as error:
            if str(error) != failure:
                log.error("cannot take reports from the spool for now: %s", error)
            failure, is_prepared = str(error), False
            time.sleep(RETRY_SECONDS)
