"""The times of the pages in docs/measurements.md: python -m bench.web [--postgresql]

Fills a site with a million decisions, 100,000 held messages and 50,000 reports, and times the real daemon.
"""

import json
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
from sqlalchemy import func, select

import spamd.site
from bench.held import BUSY, any_mailbox, fill_held
from spamd.admin.history import update_index
from spamd.config import load_settings
from spamd.learning.learner import catch_up
from spamd.records import Decision, Label, Source
from spamd.store import decisions, labels, tables, tallies
from tests.store.databases import PostgreSQL, sql
from tests.support import HAM_WORDS, Site, evidence_of, letter, made_up

DECISIONS, REPORTS, LOT = 1_007_000, 50_000, 1000  # the last 3,500 decisions are not indexed yet
LIMIT_MS, REPEATS = 200, 7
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
    recipient="sales+bills@example.com",
    sender_name="Maria Okonkwo",
)
SIGNALS = [
    [f"{name}.pass", f"{name.upper()} shows that the domain sent it.", "example.net"]
    for name in ("spf", "dkim", "dmarc", "auth")
]
SEARCHES = (
    *(SOUGHT.sender, "müller", "invoice 482913", SOUGHT.message_id, SOUGHT.queue_id, f"id={SOUGHT.scan_id}"),
    *("", "user77@example.com", "invoice", "user77@example.com invoice", "nowhere", "qzx", "zq", "qzxj"),
    *(f"From: {SOUGHT.sender_name} <{SOUGHT.sender}>", "okonkwo", SOUGHT.recipient, "2001:db8::7", "q"),
    *(
        "nobody+tag@example.com",
        "example.com nowhere",
        "com.example",
        " ".join(HAM_WORDS[:12]),
        "mail example",
        "example.mail",
        "meeting.example.com",
        "example.example",
        "e",
        " ".join(HAM_WORDS),
        "-".join(HAM_WORDS),
    ),
)


def fill_decisions(node: spamd.site.Site) -> None:
    chance = random.Random(0)
    words = [*HAM_WORDS, "invoice", *letter("subjects", 20_000).split()]
    frequency = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    decisions.add(node.database, [SOUGHT._replace(arrival=_arrival(SOUGHT.sender, "2001:db8::7"))])
    for start in range(0, DECISIONS, LOT):
        rows = []
        for number in range(start, start + LOT):
            name, domain, *subject = chance.choices(words, cum_weights=frequency, k=chance.randint(5, 11))
            score, client = chance.random() ** 4, f"10.{chance.randrange(256)}.{chance.randrange(256)}.7"
            rows.append(
                SOUGHT._replace(
                    scan_id=f"{chance.getrandbits(64):016x}",
                    created=SOUGHT.created + 29 * 86400 * number / DECISIONS,
                    mailbox=any_mailbox(chance),
                    sender=f"{name}@{domain}.example",
                    subject=f"{' '.join(subject)} {chance.randrange(10**5)}",
                    message_id=f"<{chance.getrandbits(96):x}@mail.{domain}.example>",
                    queue_id=f"{chance.getrandbits(44):X}",
                    verdict="ham" if score < 0.9 else "quarantine" if score < 0.99 else "spam",
                    probability=score,
                    identity=f"{chance.getrandbits(128):032x}",
                    recipient="",
                    sender_name=f"{name} {domain}".title(),
                    arrival=_arrival(f"bounce-{chance.getrandbits(32):x}@{domain}.example", client),
                )
            )
        decisions.add(node.database, rows)


def _arrival(sender: str, client: str) -> str:
    envelope = {"sender": sender, "client": client, "helo": f"mail.{sender.partition('@')[2]}"}
    return json.dumps({"envelope": envelope, "signals": SIGNALS})


def fill_reports(node: spamd.site.Site) -> None:
    chance, now = random.Random(0), time.time()
    messages = [evidence_of(made_up(number % 2 == 1, number, 300)) for number in range(LOT)]
    made = [Label.of(one, "", number % 2 == 1, Source.TELL, now) for number, one in enumerate(messages)]
    for start in range(0, REPORTS, LOT):
        created = now - (REPORTS - start) * 60
        lot = [
            one._replace(
                mailbox=any_mailbox(chance),
                identity=f"{chance.getrandbits(128):032x}",
                created=created,
                disputed=chance.random() < 0.02,
            )
            for one in made
        ]
        labels.add(node.database, lot)


def fill(site: Site) -> None:
    site.train()
    with closing(spamd.site.Site(load_settings(environment=site.env))) as node:
        fill_held(node)
        fill_reports(node)
        catch_up(node, patience=None)
        fill_decisions(node)
        tallies.update(node.database)
        started = time.process_time()
        update_index(node)
        [size] = node.database.column(select(func.sum(func.length(tables.decision_words.c.postings))))
        print(f"The index took {time.process_time() - started:.0f} s of CPU, and has {size / 2**20:.0f} MB.")
    if "SPAMD_DATABASE_URL" in site.env:
        sql(site, "VACUUM ANALYZE")  # as autovacuum would have done over those 29 days


def measure(site: Site) -> float:
    """Returns the slowest median, in milliseconds."""
    origin = f"http://127.0.0.1:{site.ports['web']}"
    admin, user = (site.run("link", whom).rpartition("/")[0] for whom in ("--admin", BUSY))
    common = ("history", "why?at=1", "reports", "undo-all", "settings")
    filters = ("user=user77@example.com", "source=web", "disputed=true", "until=2020-01-01", "label=ham")
    admins = (*common, "overview", "explain?id=5", *(f"reports?{one}" for one in filters))
    requests = [
        *((f"admin {page}", f"{admin}/{page}", None) for page in admins),
        *((f"user {page}", f"{user}/{page}", None) for page in common),
        *((f"admin search {words!r}", f"{admin}/history", {"q": words}) for words in SEARCHES),
        *((f"user search {words!r}", f"{user}/history", {"q": words}) for words in ("müller", "nowhere")),
        *(
            (path, origin + path, None)
            for path in ("/api/history", "/api/reports", "/api/dissenters", "/metrics")
        ),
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
