"""Changing a mailbox's lists and thresholds, or the site's."""

from collections.abc import Mapping
from typing import NamedTuple

from spamd import SpamdError
from spamd.admin.entries import in_unicode, read_entries
from spamd.judging.judge import thresholds_of
from spamd.learning.learner import catch_up
from spamd.records import SITE, Preferences
from spamd.site import Site
from spamd.store import preferences

MAX_ENTRIES = 10_000  # on one mailbox's lists

State = bool | None  # allowed, blocked, or on neither list


class Change(NamedTuple):
    mailbox: str
    entries: list[str]
    state: State
    earlier: dict[str, State]  # of each entry that it changed; `apply` these to undo it


def set_listed(site: Site, mailbox: str, senders: list[str], allow: State) -> Change:
    """Each text may name several senders, as `read_entries` takes them."""
    lists = of(site, mailbox).lists if allow is None else {}
    return set_entries(site, mailbox, [one for text in senders for one in entries_in(text, lists)], allow)


def set_entries(site: Site, mailbox: str, entries: list[str], allow: State) -> Change:
    if not (entries := [*dict.fromkeys(entries)]):
        raise SpamdError("name a sender: an address or a domain")
    other_spellings: dict[str, State] = dict.fromkeys(map(in_unicode, entries))  # or they might contradict
    earlier = apply(site, mailbox, other_spellings | dict.fromkeys(entries, allow))
    return Change(mailbox, entries, allow, earlier)


def apply(site: Site, mailbox: str, states: Mapping[str, State]) -> dict[str, State]:
    """Returns the earlier state of each entry that it changed."""
    lists = of(site, mailbox).lists
    changed = {entry: state for entry, state in states.items() if lists.get(entry) != state}
    after = sum(state is not None for state in (lists | changed).values())
    if after > max(MAX_ENTRIES, len(lists)):
        raise SpamdError(f"the lists hold at most {MAX_ENTRIES:,} entries")
    for state, entries in by_state(changed).items():
        preferences.set_list_entries(site.database, mailbox, entries, state)
    if changed:
        catch_up(site)
    return {entry: lists.get(entry) for entry in changed}


def by_state(states: Mapping[str, State]) -> dict[State, list[str]]:
    groups = {state: [entry for entry in states if states[entry] is state] for state in (True, False, None)}
    return {state: entries for state, entries in groups.items() if entries}


def entries_in(text: str, lists: Mapping[str, bool]) -> list[str]:
    """What is on these lists can be named, even if it would be refused today."""
    for plain in (text.strip(), text.strip().lower().lstrip("*@.")):
        if plain in lists:
            return [plain]
    return [in_unicode(entry) if in_unicode(entry) in lists else entry for entry in read_entries(text)]


def set_thresholds(site: Site, mailbox: str, values: tuple[float, float] | None) -> None:
    """Quarantine and spam; None goes back to the site's, or for the site to the configuration's."""
    if values:
        quarantine, spam = values
        if not (0 < quarantine < 1 and 0 < spam <= 1):
            wrong = spam if 0 < quarantine < 1 else quarantine
            raise SpamdError(f"expected a probability between 0 and 1, such as 0.95, not {wrong:g}")
        if quarantine > spam:
            raise SpamdError(f"expected quarantine at most spam, not {quarantine} and {spam}")
    preferences.set_thresholds(site.database, mailbox, values)
    catch_up(site)


def thresholds_in_force(site: Site, mailbox: str) -> tuple[float, float]:
    return thresholds_of(site.settings, of(site, mailbox), of(site, SITE))


def of(site: Site, mailbox: str) -> Preferences:
    return everyones(site, mailbox).get(mailbox, Preferences({}, None))


def everyones(site: Site, only: str | None = None) -> dict[str, Preferences]:
    return preferences.everyones(site.database, only)
