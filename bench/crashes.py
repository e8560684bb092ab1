"""kill -9 under load, behind real Postfix: python -m bench.crashes [sqlite|postgresql] [KILLS] [MODE]

Fails if a message that was answered 250, or a report that was acknowledged, is missing afterwards.
Needs root.
"""

import random
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import cycle, islice

import psutil

from bench.reloads import behind_postfix, print_fates
from tests.daemon.running import Load, address, child, children, is_alive
from tests.daemon.test_spool import Hook
from tests.servers.traffic import Traffic
from tests.store.databases import PostgreSQL
from tests.support import Site, made_up, wait_until

SHARES = {"worker": 8, "helper": 4, "learner": 3, "spool": 2, "web": 1, "supervisor": 1, "all at once": 1}


def kill(site: Site, victim: str) -> None:
    def has_killed_one() -> bool:
        with suppress(psutil.NoSuchProcess, IndexError):
            random.choice(children(site, victim)).kill()
            return True
        return False

    if victim not in ("supervisor", "all at once"):
        wait_until(has_killed_one, 90)
        return
    family = psutil.Process(site.daemon.pid).children(recursive=True)
    site.daemon.kill()
    for process in family if victim == "all at once" else ():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    site.daemon.wait()
    wait_until(lambda: not any(map(is_alive, family)))
    site.start()


def scores(site: Site) -> list[float]:
    return [site.check(made_up(number % 2, 500 + number, 5))["probability"] for number in range(4)]


def run(site: Site, traffic: Traffic, kills: int) -> bool:
    site.env |= {"SPAMD_SPAMC__TELL_NETWORKS": "127.0.0.1", "SPAMD_WEB__LISTEN": str(address(site, "web"))}
    hook, victims = Hook(site), list(islice(cycle(Counter(SHARES).elements()), kills))
    random.shuffle(victims)
    site.start()
    with traffic, Load(site, clients=1, pause=0.2, with_mail=False, hook=hook) as load:
        for victim in victims:
            traffic.wait_for_more()
            time.sleep(random.uniform(0, 0.1))
            kill(site, victim)
        child(site, "learner")
    hook.taught()
    site.run("status")  # waits for the learner
    unlearned = load.unlearned()
    site.stop()
    survived = scores(site)
    site.run("retrain")
    is_exact = survived == scores(site)
    print(f"Kills: {dict(Counter(victims))}")
    print_fates(site, traffic)
    print(f"Reports acknowledged: {len(load.reported):,}; missing from the model: {len(unlearned)}")
    print(f"Scores equal those of a rebuild: {is_exact}")
    return is_exact and not (traffic.lost() or traffic.unfiltered() or unlearned)


def main(database: str = "sqlite", kills: str = "1000", mode: str = "milter") -> None:
    with ExitStack() as cleanup:
        url = cleanup.enter_context(closing(PostgreSQL())).new_database() if database == "postgresql" else ""
        sys.exit(not run(*behind_postfix(cleanup, mode, url), int(kills)))


if __name__ == "__main__":
    main(*sys.argv[1:])
