"""The site's periodic work. Every node offers to do it, and a lease picks one."""

import logging
import time
from collections.abc import Callable

from spamd import DAY, SpamdError
from spamd.config import Settings
from spamd.daemon import reserve
from spamd.filtering import history, quarantine, settling
from spamd.filtering.node import Node
from spamd.protocols import relay
from spamd.store import decisions, shared, unreported

LONGEST_PAUSE = 60.0

log = logging.getLogger("spamd")


def run_forever(node: Node) -> None:
    pause = _pause(node.settings)
    while True:
        for chore in (_prune, _expire, _send_digests, _settle, _index_history):
            _offer(node, chore, pause)
        time.sleep(pause)


def _pause(settings: Settings) -> float:
    """A small part of the shortest period that is configured."""
    periods = (
        settings.quarantine.days * DAY,
        settings.learning.settle_days * DAY,
        settings.digest.hours * 3600,
    )
    return min(max(min(periods) / 10, 0.2), LONGEST_PAUSE)


def _offer(node: Node, chore: Callable[[Node, float], None], pause: float) -> None:
    name, now = chore.__name__.lstrip("_"), time.time()
    try:
        # Pruning is harmless twice, and must not depend on a write that a full disk would refuse.
        if chore is _prune or shared.take_lease(node.database, name, now, pause):
            chore(node, now)
    except SpamdError as error:
        log.warning("%s will be tried again: %s", name, error)
    except Exception:
        log.exception("%s failed", name)


def _prune(node: Node, now: float) -> None:
    before = now - node.settings.history.days * DAY
    reserve.clean_up(node.settings.state_dir, lambda: decisions.prune(node.database, before))


def _index_history(node: Node, _: float) -> None:
    history.index_new(node)


def _expire(node: Node, now: float) -> None:
    if node.settings.relay:
        quarantine.expire(node, relay.sender(node.settings), now)


def _send_digests(node: Node, now: float) -> None:
    if node.settings.digest.sender:
        from spamd.web import digest

        digest.send_due(node, relay.sender(node.settings), now)


def _settle(node: Node, now: float) -> None:
    while settling.settle_some(node, now):
        node.catch_up()
    unreported.trim_settled(node.database, settling.KEPT, settling.KEPT_SLACK)
