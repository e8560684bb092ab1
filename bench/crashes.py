"""kill -9 under load: python -m bench.crashes [sqlite|postgresql] [KILLS]

Fails if a message that was answered 250, or a report that was acknowledged, is missing afterwards.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

from tests.daemon.running import BLOCKED, TO_HOLD_AND_TELL, Load, child, children, is_alive
from tests.store.databases import PostgreSQL, sql
from tests.support import Site, made_up, wait_until

VICTIMS = ["worker"] * 4 + ["learner"] * 4 + ["supervisor", "all at once"]


def kill(site: Site, victim: str) -> None:
    if victim in ("worker", "learner"):
        random.choice(wait_until(lambda: children(site, victim))).kill()
        return
    family = children(site)
    site.daemon.kill()
    for process in family if victim == "all at once" else ():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    site.daemon.wait()
    wait_until(lambda: not any(map(is_alive, family)))
    site.start()


def scores(site: Site) -> list[float]:
    return [site.check(made_up(number % 2, 500 + number, 5))["probability"] for number in range(4)]


def run(site: Site, kills: int) -> bool:
    site.env |= TO_HOLD_AND_TELL | {"SPAMD_WORKERS": "2", "SPAMD_WEB__LISTEN": "off"}
    site.train()
    site.run("block", BLOCKED)
    victims = list(islice(cycle(VICTIMS), kills))
    random.shuffle(victims)
    with Load(site.start(), clients=4) as load:
        for victim in victims:
            child(site, "learner")
            load.wait_for_more()
            time.sleep(random.uniform(0, 0.3))
            kill(site, victim)
        load.wait_for_more()
    site.run("status")  # waits for the learner
    copies, lost, unlearned = load.copies(), load.lost(), load.unlearned()
    site.stop()
    survived = scores(site)
    site.run("retrain")
    is_exact = survived == scores(site)
    [(held,)] = sql(site, "SELECT count(*) FROM held")
    print(f"Kills: {dict(Counter(victims))}")
    print(f"Answered 250: {len(load.accepted):,} ({held:,} held); lost: {len(lost)}")
    print(f"Kept though no 250 was heard, so duplicates on a retry: {len(copies.keys() - load.accepted)}")
    print(f"Failed attempts: {dict(load.refusals)}")
    print(f"Reports acknowledged: {len(load.reported):,}; missing from the model: {len(unlearned)}")
    print(f"Scores equal those of a rebuild: {is_exact}")
    return is_exact and not lost and not unlearned


def main(database: str = "sqlite", kills: str = "100") -> None:
    with ExitStack() as cleanup:
        site = Site(Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
        if database == "postgresql":
            site.env["SPAMD_DATABASE_URL"] = cleanup.enter_context(closing(PostgreSQL())).new_database()
        cleanup.callback(site.stop)
        sys.exit(not run(site, int(kills)))


if __name__ == "__main__":
    main(*sys.argv[1:])
