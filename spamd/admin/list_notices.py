"""What a change of the lists stored, and what will follow from it, for the pages and the commands."""

from collections.abc import Iterator, Mapping

from spamd.admin.entries import in_ascii, shown
from spamd.admin.preferences import Change, State, by_state, of
from spamd.mail.domains import is_free_mail, within
from spamd.records import SITE
from spamd.site import Site

MOST_NAMED = 10  # in one sentence
VERBS: dict[State, str] = {True: "allowed", False: "blocked", None: "unlisted"}


def account(site: Site, done: Change, for_whom: str = "") -> list[str]:
    verb, said = VERBS[done.state], []
    if changed := [entry for entry in done.entries if entry in done.earlier]:
        said.append(f"{verb.title()} {_named(changed)}{for_whom}.")
    if same := [entry for entry in done.entries if entry not in done.earlier]:
        said.append(f"Already {verb}{for_whom}: {_named(same)}.")
    if done.state is None:
        return [*said, *_still_listed(site, done)]
    if moved := [in_ascii(entry) for entry, state in done.earlier.items() if state is (not done.state)]:
        said.append(f"No longer {VERBS[not done.state]}: {_named(moved)}.")
    return [*said, *_effect(site, done)]


def states(now: Mapping[str, State]) -> list[str]:
    return [f"{VERBS[state].title()} again: {_named(entries)}." for state, entries in by_state(now).items()]


def warnings(site: Site, done: Change) -> list[str]:
    if not done.state:
        return []
    if site.settings.dns.servers == ():
        return [
            "This has no effect on arriving mail for now: an allowed sender must be authenticated, "
            "and none can be while DNS is off (dns.servers is empty)."
        ]
    free = [*filter(is_free_mail, done.entries)]
    return [f"Anybody can get an address at {_named(free)}, spammers too."] if free else []


def _effect(site: Site, done: Change) -> Iterator[str]:
    if not done.state:
        yield "New mail from there counts as spam."
    elif site.settings.dns.servers != ():
        yield "New mail from there is let through if SPF or DKIM authenticates it and no program is attached."
    if domains := {entry for entry in done.entries if "@" not in entry}:
        yield "A domain includes those below it."
        others = (entry for entry, state in of(site, done.mailbox).lists.items() if state != done.state)
        if exceptions := [entry for entry in others if within(_domain(entry), domains)]:
            yield f"Still {VERBS[not done.state]}, as the more exact entry: {_named(exceptions)}."
    if done.mailbox == SITE:
        yield "A user's own lists come first."
    if any(rule.category for rule in site.settings.rules):
        yield "The administrator's rules come before any list."


def _still_listed(site: Site, done: Change) -> Iterator[str]:
    """One sentence, on the first of the senders that another entry covers."""
    for owner in dict.fromkeys((done.mailbox, SITE)):
        lists = {in_ascii(entry): state for entry, state in of(site, owner).lists.items()}
        for entry in map(in_ascii, done.entries):
            if cover := entry if entry in lists else within(_domain(entry), lists):
                where = "" if owner == done.mailbox else " on the site's list"
                yield f"{shown(entry)} is still {VERBS[lists[cover]]}, by {shown(cover)}{where}."
                return


def _domain(entry: str) -> str:
    return in_ascii(entry).rpartition("@")[2]


def _named(entries: list[str]) -> str:
    names = [*map(shown, entries[:MOST_NAMED])]
    if more := len(entries[MOST_NAMED:]):
        names.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
