"""Changing a mailbox's lists and thresholds, or the site's."""

import re

from spamd import SpamdError
from spamd.judging.judge import thresholds_of
from spamd.learning.learner import catch_up
from spamd.records import SITE, Preferences
from spamd.site import Site
from spamd.store import preferences

MAX_ENTRIES = 10_000  # on one mailbox's lists

_PATTERN = re.compile(r"(?:[^\s@<>*]+@)?[\w-]+(?:\.[\w-]+)*")


def clean_pattern(text: str, place: str = "") -> str:
    """An address, or a domain with those below it. `@example.org` and `*@example.org` name the domain."""
    pattern = re.sub(r"^\*?[@.]", "", text.strip().strip("<>").lower()).rstrip(".")
    if not (_PATTERN.fullmatch(pattern) and pattern.isprintable() and len(pattern) <= 250):
        raise SpamdError(f"{place}expected an address or a domain, not {text[:100]!r}")
    return pattern


def set_listed(site: Site, mailbox: str, patterns: list[str], allow: bool | None) -> None:
    """Allows (True) or blocks (False) these senders, or takes them off the lists (None)."""
    cleaned = [clean_pattern(pattern) for pattern in patterns]
    if allow is not None and len(of(site, mailbox).lists.keys() | cleaned) > MAX_ENTRIES:
        raise SpamdError(f"the lists hold at most {MAX_ENTRIES:,} entries")
    preferences.set_list_entries(site.database, mailbox, cleaned, allow)
    catch_up(site)


def set_thresholds(site: Site, mailbox: str, values: tuple[float, float] | None) -> None:
    """Quarantine and spam; None goes back to the site's, or for the site to the configuration's."""
    if values and not (0 < values[0] < 1 and values[0] <= values[1] <= 1):
        raise SpamdError(
            f"expected probabilities with quarantine at most spam, not {values[0]} and {values[1]}"
        )
    preferences.set_thresholds(site.database, mailbox, values)
    catch_up(site)


def thresholds_in_force(site: Site, mailbox: str) -> tuple[float, float]:
    return thresholds_of(site.settings, of(site, mailbox), of(site, SITE))


def of(site: Site, mailbox: str) -> Preferences:
    return everyones(site, mailbox).get(mailbox, Preferences({}, None))


def everyones(site: Site, only: str | None = None) -> dict[str, Preferences]:
    return preferences.everyones(site.database, only)
