"""Held mail and digests that the next hop has not taken."""

from collections.abc import Sequence

from sqlalchemy import bindparam, case, func, select, update

from spamd.records import Held
from spamd.store.campaigns import is_shown
from spamd.store.database import Database
from spamd.store.tables import held

# A time further ahead was set by a wrong clock.
HORIZON_SECONDS = 2 * 86400

_NOTED = ("refusals", "retry_at", "refusal")


def expired_in_turn(database: Database, before: float, now: float) -> Sequence[int]:
    """Without those that have to wait. What was never tried comes first."""
    is_waiting = (held.c.retry_at > now) & (held.c.retry_at <= now + HORIZON_SECONDS)
    query = select(held.c.id).where(held.c.created < before, is_shown, ~is_waiting)
    return database.column(query.order_by(held.c.retry_at, held.c.created))


def note(database: Database, claims: Sequence[Held]) -> None:
    """Stores what they say of their refusals."""
    rows = [{"claim": one.id} | {name: getattr(one, name) for name in _NOTED} for one in sorted(claims)]
    if rows:
        database.change(update(held).where(held.c.id == bindparam("claim")), rows)


def note_digest(database: Database, mailbox: str, refusal: str) -> None:
    is_news = held.c.mailbox == mailbox, ~held.c.told, held.c.digest_refusal != refusal
    database.change(update(held).where(*is_news).values(digest_refusal=refusal))


def counts(database: Database, before: float) -> tuple[int, int]:
    """Of those that came before this time, and of those that were refused."""
    kinds = held.c.created < before, held.c.refusals > 0
    return database.rows(select(*(func.count(case((kind, 1))) for kind in kinds)).where(is_shown))[0]


def a_refusal(database: Database) -> str:
    """Of the message that was refused most often, or else the last failure. Empty if there was none."""
    query = select(held.c.refusal).where(held.c.refusal != "", is_shown)
    return "".join(database.column(query.order_by(held.c.refusals.desc(), held.c.retry_at.desc()).limit(1)))


def digests(database: Database) -> dict[str, str]:
    """By mailbox, why its last digest failed, for as long as that mail is untold."""
    query = select(held.c.mailbox, func.max(held.c.digest_refusal)).group_by(held.c.mailbox)
    return dict(database.rows(query.where(held.c.digest_refusal != "", ~held.c.told, is_shown)))
