"""How the costs grow with labels and with users, on mail derived from the corpora: python -m bench.growth"""

import random
import statistics
import sys
import time
from pathlib import Path

from bench import rig
from bench.clients import Spamc, throughput
from spamd.config import load_settings
from spamd.records import SITE, Label, Source
from spamd.store import labels
from spamd.store.database import Database
from tests.evaluation import experiments
from tests.support import Site

CASES = ((10_000, 0), (100_000, 0), (100_000, 100), (100_000, 50_000))  # labels, and the users who gave them


def fill(site: Site, count: int, users: int) -> None:
    """Reworded copies of the mail that the speed benchmark trains on, and of the Enron mailboxes."""
    chance, settings = random.Random(0), load_settings(environment=site.env)
    mail = experiments.load("spamassassin")[: rig.TRAINED] + [
        one for name in experiments.ENRON for one in experiments.load(name)
    ]
    vocabulary = " ".join(one.evidence.excerpt.text for one in mail[::20]).split()
    database = Database(settings)
    for start in range(0, count, 1000):
        lot = []
        for number in range(start, start + 1000):
            spam, original = chance.choice(mail)
            message = experiments.variant(original, vocabulary, chance)
            message = message._replace(excerpt=original.excerpt._replace(text=message.excerpt.text))
            who = (f"user{number % users}@example.com", Source.TELL) if users else (SITE, Source.TRAIN)
            lot.append(Label.of(message, who[0], spam, who[1], time.time() - 300 * (count - number)))
        labels.add(database, lot)
    database.close()


def measure(folder: Path, count: int, users: int) -> None:
    site = Site(folder, [Path(sys.executable).with_name("spamd")])
    fill(site, count, users)
    retrain = rig.timed(*site.command, "retrain", env=site.environment)
    chance, mail, client = random.Random(0), rig.load("spamassassin"), Spamc(site.ports["spamc"])

    started = time.perf_counter()
    try:
        site.start()
        client.send(Spamc.prepare(mail[0]))
        start_up = time.perf_counter() - started
    finally:
        site.stop()

    def requests() -> list[bytes]:
        return [Spamc.prepare(raw, f"user{chance.randrange(users or 1)}@example.com") for raw in mail]

    with rig.on_cores(rig.LOAD_CORE), rig.serving(site) as pid:
        scan = 1e6 / statistics.median(throughput([client.send] * 4, requests()) for _ in range(7))
        memory = rig.megabytes(pid)
    rig.row(
        f"{count:,}",
        f"{users:,}",
        f"{scan:.0f} µs",
        f"{retrain:.1f} s",
        f"{start_up:.1f} s",
        f"{memory:.0f} MB",
    )


if __name__ == "__main__":
    rig.row(
        "Labels", "Users who gave them", "A message by SPAMC", "`retrain`", "Start to first answer", "PSS"
    )
    for case in CASES:
        with rig.scratch_folder() as scratch:
            measure(scratch, *case)
