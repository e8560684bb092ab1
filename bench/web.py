"""The figures of docs/web.md: python -m bench.web [--postgresql]

Fills a site with a million decisions and 100,000 held messages, and times the real daemon's answers.
"""

import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path

import httpx
import psutil
from sqlalchemy import insert

import spamd.site
from spamd.config import load_settings
from spamd.quarantine import campaigns
from spamd.records import Decision, Held
from spamd.store import decisions, tables, tallies
from tests.store.databases import PostgreSQL, sql
from tests.support import HAM_WORDS, Site, evidence_of, letter, mail, near_copy

DECISIONS, HELD, LOT = 1_007_000, 100_000, 1000  # the last 7,000 decisions are not indexed yet
LIMIT_MS, REPEATS = 200, 7
BUSY = "sales@example.com"  # gets a tenth of the mail
# The oldest decision, so that finding it takes the whole search.
SOUGHT = Decision(
    scan_id="5f0c2a9be1d47733",
    created=time.time() - 29 * 86400,
    mailbox=BUSY,
    sender="billing@harbour-print.example",
    subject="Invoice 482913 for Müller GmbH",
    message_id="<20261204101112.4f9a77c1e2@mail.harbour-print.example>",
    queue_id="4Xk2Lp0QzWz9s",
    verdict="ham",
    probability=0.01,
    reason="model",
    action="deliver",
)
SEARCHES = (
    *(SOUGHT.sender, "müller", "invoice 482913", SOUGHT.message_id, SOUGHT.queue_id, f"id={SOUGHT.scan_id}"),
    *("", "user77@example.com", "invoice", "user77@example.com invoice", "nowhere", "qzx", "zq", "qzxj"),
)


def fill_decisions(node: spamd.site.Site) -> None:
    chance = random.Random(0)
    words = [*HAM_WORDS, "invoice", *letter("subjects", 20_000).split()]
    frequency = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    decisions.add(node.database, [SOUGHT])
    for start in range(0, DECISIONS, LOT):
        rows = []
        for number in range(start, start + LOT):
            name, domain, *subject = chance.choices(words, cum_weights=frequency, k=chance.randint(5, 11))
            score = chance.random() ** 4
            rows.append(
                SOUGHT._replace(
                    scan_id=f"{chance.getrandbits(64):016x}",
                    created=SOUGHT.created + 29 * 86400 * number / DECISIONS,
                    mailbox=_mailbox(chance),
                    sender=f"{name}@{domain}.example",
                    subject=f"{' '.join(subject)} {chance.randrange(10**5)}",
                    message_id=f"<{chance.getrandbits(96):x}@mail.{domain}.example>",
                    queue_id=f"{chance.getrandbits(44):X}",
                    verdict="ham" if score < 0.9 else "quarantine" if score < 0.99 else "spam",
                    probability=score,
                )
            )
        decisions.add(node.database, rows)


def fill_held(node: spamd.site.Site) -> None:
    chance, now = random.Random(0), time.time()
    raws = [mail(near_copy(letter(number % 300, 300), number)) for number in range(LOT)]
    messages = [{"raw": raw, "sketch": campaigns.sketch(evidence_of(raw))} for raw in raws]
    for start in range(0, HELD, LOT):
        names = [f"{number:016x}" for number in range(start, start + LOT)]
        about = '["", "", "bob@example.com", ""]', "offers@example.net", letter(start, 6), "quarantine"
        claims = [
            Held(0, name, now, _mailbox(chance), name, *about, chance.uniform(0.9, 0.99), "model", 6)
            for name in names
        ]
        with node.database.write() as connection:
            stored = [{"scan_id": name, **message} for name, message in zip(names, messages, strict=True)]
            connection.execute(insert(tables.held_messages), stored)
            rows = [dict(zip(Held._fields[1:], claim[1:], strict=True)) for claim in claims]
            connection.execute(insert(tables.held), rows)


def _mailbox(chance: random.Random) -> str:
    return BUSY if chance.random() < 0.1 else f"user{chance.randrange(2000)}@example.com"


def fill(site: Site) -> None:
    site.train()
    with closing(spamd.site.Site(load_settings(environment=site.env))) as node:
        fill_held(node)
        fill_decisions(node)
        tallies.update(node.database)
    if "SPAMD_DATABASE_URL" in site.env:
        sql(site, "VACUUM ANALYZE")  # as autovacuum would have done over those 29 days


def measure(site: Site) -> float:
    """Returns the slowest median, in milliseconds."""
    origin = f"http://127.0.0.1:{site.ports['web']}"
    admin, user = (site.run("link", whom).rpartition("/")[0] for whom in ("--admin", BUSY))
    common = ("held", "held?page=10000", "campaigns", "history", "reports", "settings")
    requests = [
        *((f"admin {page}", f"{admin}/{page}", None) for page in (*common, "overview", "message?id=5")),
        *((f"user {page}", f"{user}/{page}", None) for page in common),
        *((f"admin search {words!r}", f"{admin}/history", {"q": words}) for words in SEARCHES),
        *((f"user search {words!r}", f"{user}/history", {"q": words}) for words in ("müller", "nowhere")),
        *((path, origin + path, None) for path in ("/api/quarantine", "/api/history", "/metrics")),
    ]
    token, medians = site.run("token").strip(), []
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False) as client:
        assert SOUGHT.subject in client.get(f"{admin}/history", params={"q": SOUGHT.queue_id}).text
        server = max(psutil.Process(site.daemon.pid).children(), key=lambda child: child.pid)
        print(f"{'median':>7} {'worst':>6} {'CPU':>5}  (ms; the CPU time is the web process's)")
        for name, address, parameters in requests:
            times, cpu = [], sum(server.cpu_times()[:2])
            for _ in range(REPEATS):
                answer = client.get(address, params=parameters).raise_for_status()
                times.append(answer.elapsed.total_seconds() * 1000)
            cpu = (sum(server.cpu_times()[:2]) - cpu) / REPEATS * 1000
            medians.append(statistics.median(times))
            print(f"{medians[-1]:7.0f} {max(times):6.0f} {cpu:5.0f}  {name}")
    print(f"The web process has {server.memory_full_info().uss / 2**20:.0f} MB of its own.")
    return max(medians)


def main() -> None:
    with ExitStack() as stack:
        site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if "--postgresql" in sys.argv:
            site.env["SPAMD_DATABASE_URL"] = stack.enter_context(closing(PostgreSQL())).new_database()
        fill(site)
        stack.callback(site.stop)
        slowest = measure(site.start())
    print(f"The slowest median is {slowest:.0f} ms; the limit is {LIMIT_MS}.")
    sys.exit(slowest > LIMIT_MS)


if __name__ == "__main__":
    main()
