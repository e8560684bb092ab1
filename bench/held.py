"""The times of held mail in docs/measurements.md: python -m bench.held [--postgresql]

Holds 100,000 messages, and times the real daemon's pages, and clicks that settle 500 messages.
The relay is the tests' SMTP server on loopback, which keeps mail in memory.
"""

import random
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
from sqlalchemy import insert

import spamd.site
from spamd.config import load_settings
from spamd.quarantine.campaigns import likeness_of
from spamd.records import Held
from spamd.store import tables
from tests.protocols.next_hop import NextHop
from tests.store.databases import PostgreSQL, sql
from tests.support import Site, evidence_of, letter, mail, near_copy
from tests.web.rows import hold

HELD, LOT, SETTLED = 100_000, 1000, 500
PAGE_MS, SETTLING_MS, REPEATS = 200, 2000, 7
BUSY = "sales@example.com"  # gets a tenth of the mail


def any_mailbox(chance: random.Random) -> str:
    return BUSY if chance.random() < 0.1 else f"user{chance.randrange(2000)}@example.com"


def fill_held(node: spamd.site.Site) -> None:
    """A fifth is one campaign, and the rest are 5,000 small ones."""
    chance, now = random.Random(0), time.time()
    raws = [mail(near_copy(letter(number % 300, 300), number)) for number in range(LOT)]
    likenesses = [likeness_of(evidence_of(raw)) for raw in raws]
    messages = [{"raw": raw, "sketch": one and one.sketch} for raw, one in zip(raws, likenesses, strict=True)]
    for start in range(0, HELD, LOT):
        names, rows = [f"{number:016x}" for number in range(start, start + LOT)], []
        about = '["", "", "bob@example.com", ""]', "offers@example.net", letter(start, 6), "quarantine"
        for name in names:
            campaign = f"{0 if chance.random() < 0.2 else chance.randrange(5000):016x}"
            claim = Held(
                0, name, now, any_mailbox(chance), name, *about, chance.uniform(0.9, 0.99), "model", 6
            )
            rows.append(dict(zip(Held._fields[1:], claim._replace(campaign=campaign)[1:], strict=True)))
        with node.database.write() as connection:
            stored = [{"scan_id": name, **message} for name, message in zip(names, messages, strict=True)]
            connection.execute(insert(tables.held_messages), stored)
            connection.execute(insert(tables.held), rows)


def hold_to_settle(node: spamd.site.Site) -> dict[tuple[str, str], list[int]]:
    """By what they are, and the button that settles them."""
    kinds = {
        "a user's campaign": lambda text, n: (near_copy(letter(text, 300), n), BUSY),
        "a campaign to 500 mailboxes": lambda text, n: (near_copy(letter(text, 300), n), f"u{n}@example.com"),
        "a user's unrelated mail": lambda text, n: (letter(f"{text} {n}", 300), BUSY),
    }
    found = {}
    for kind, make in kinds.items():
        for button in ("spam", "release"):
            made = (make(kind + button, number) for number in range(SETTLED))
            found[kind, button] = [hold(node, mail(text), mailbox) for text, mailbox in made]
    return found


def timed(name: str, limit: int, answers: list[httpx.Response]) -> bool:
    """A click counts with the page that follows it."""
    times = [sum(one.elapsed.total_seconds() for one in (*last.history, last)) * 1000 for last in answers]
    print(f"{statistics.median(times):7.0f} {max(times):6.0f}  {name}")
    return statistics.median(times) <= limit and all(answer.is_success for answer in answers)


def measure(site: Site, to_settle: dict[tuple[str, str], list[int]]) -> bool:
    admin, user = (site.run("link", whom).rpartition("/")[0] for whom in ("--admin", BUSY))
    results, own = [], to_settle["a user's campaign", "spam"][0]
    pages = ("held", "held?page=10000", "hidden", "campaigns", "campaigns?page=10000", f"message?id={own}")
    with httpx.Client(timeout=60, trust_env=False, follow_redirects=True) as client:
        print(f"{'median':>7} {'worst':>6}  (ms)")
        for (kind, button), ids in to_settle.items():
            if own in ids:
                ids = ids[1:]
            link = user if "user's" in kind else admin
            done = client.post(f"{link}/{button}", data={"ids": ids})
            assert f" {len(ids)} messages" in done.text
            results.append(timed(f"{button}: {kind}", SETTLING_MS, [done]))
            deed = re.findall(r'name="undo" value="(\w+)"', done.text)[0]
            timed("  and undo", SETTLING_MS, [client.post(f"{link}/revert", data={"undo": deed})])
            time.sleep(2)  # for the rebuild
        for who, link in (("admin", admin), ("user", user)):
            for page in (*pages, f"campaign?campaign={0:016x}&part=9"):
                results.append(
                    timed(f"{who} {page}", PAGE_MS, [client.get(f"{link}/{page}") for _ in range(REPEATS)])
                )
    return all(results)


def main() -> None:
    with ExitStack() as stack:
        site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        site.env["SPAMD_RELAY"] = stack.enter_context(NextHop()).url
        if "--postgresql" in sys.argv:
            site.env["SPAMD_DATABASE_URL"] = stack.enter_context(closing(PostgreSQL())).new_database()
        site.train()
        with closing(spamd.site.Site(load_settings(environment=site.env))) as node:
            fill_held(node)
            to_settle = hold_to_settle(node)
        if "SPAMD_DATABASE_URL" in site.env:
            sql(site, "VACUUM ANALYZE")  # as autovacuum would have done
        stack.callback(site.stop)
        sys.exit(not measure(site.start(), to_settle))


if __name__ == "__main__":
    main()
