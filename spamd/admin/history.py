"""Searching the log of verdicts: "where is my invoice?"

The index is made later and off the mail's path, so the newest decisions are read one by one.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spamd.admin.terms import Findable, Term, keys_of, only_mailbox, read_query
from spamd.records import Decision
from spamd.site import Site
from spamd.store import decision_words, decisions, held

NEWEST = 2**62

_ROWS_AT_ONCE = 1000


class Found(NamedTuple):
    position: int  # pass the last one as `before`, to go on
    decision: Decision
    held_id: int | None  # while it is still held


def search(site: Site, query: str, mailbox: str | None, limit: int, before: int = NEWEST) -> list[Found]:
    """The newest decisions that hold every term of the query. None stands for every mailbox."""
    terms, looser = read_query(query), read_query(query, site.mailboxes)
    if query.strip() and not terms:
        return []
    # A mail server may have resolved an alias before spamd saw it.
    if looser != terms and not any(_matching(site, terms, mailbox, NEWEST)):
        terms = looser
    matching, found = islice(_matching(site, terms, mailbox, before), limit), []
    while rows := list(islice(matching, _ROWS_AT_ONCE)):
        held_ids = held.ids_by_scan(
            site.database, [made.scan_id for _, made in rows if made.action == "hold"]
        )
        found += [Found(number, made, held_ids.get((made.scan_id, made.mailbox))) for number, made in rows]
    return found


def update_index(site: Site) -> None:
    decision_words.update(site.database, keys_of)


def _matching(
    site: Site, terms: Sequence[Term], mailbox: str | None, before: int
) -> Iterator[tuple[int, Decision]]:
    database = site.database
    if not terms:
        return decisions.newest(database, mailbox, range(before))
    indexed = min(decision_words.end(database), before)
    # Addresses and long words are the likeliest to be rare.
    wanted = [term.choices() for term in sorted(terms, key=lambda term: -len(term.wholes[0]))]
    wanted += [] if mailbox is None else [only_mailbox(mailbox)]
    older = (
        decisions.get(database, mailbox, ids) for ids in decision_words.likely(database, wanted, indexed)
    )
    rows = chain(decisions.newest(database, mailbox, range(indexed, before)), chain.from_iterable(older))
    return (row for row in rows if Findable(row[1]).matches(terms))
