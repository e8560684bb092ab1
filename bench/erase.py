"""How long `spamd erase` takes on SQLite, and for how long it keeps other writers waiting."""

import random
import tempfile
import time
from pathlib import Path
from unittest import mock

from spamd.admin import erase, history
from spamd.admin.mentions import Person
from spamd.config import Settings
from spamd.learning.labels import ask_for_retrain
from spamd.learning.learner import catch_up
from spamd.records import Label, Source
from spamd.site import Site
from spamd.store import decisions, labels
from tests.support import evidence_of, made_up
from tests.web.rows import decision

LABELS, DECISIONS = 10_000, 200_000
USERS = [f"user{number}@example.com" for number in range(100)]


def timed(name, function):
    def run(*arguments):
        started, used = time.perf_counter(), time.process_time()
        result = function(*arguments)
        print(f"{name}: {time.perf_counter() - started:.1f} s, {time.process_time() - used:.1f} s of CPU")
        return result

    return run


def rebuild(site):
    ask_for_retrain(site)
    catch_up(site)


def fill(site):
    for start in range(0, LABELS, 1000):
        kinds = [(number, number % 3 == 0) for number in range(start, start + 1000)]
        made = [(evidence_of(made_up(spam, number, 300)), spam) for number, spam in kinds]
        labels.add(
            site.database, [Label.of(one, random.choice(USERS), spam, Source.TRAIN, 0) for one, spam in made]
        )
    for _ in range(DECISIONS // 1000):
        decisions.add(site.database, [decision(mailbox=one) for one in random.choices(USERS, k=1000)])
    history.update_index(site)


def main():
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Settings(state_dir=Path(folder)))
        fill(site)
        site.database.scrub()
        print(f"{(Path(folder) / 'spamd.db').stat().st_size / 1e6:.0f} MB")
        site.database.vacuum = timed("  of it, with writers waiting", site.database.vacuum)
        with mock.patch.object(erase, "survey", timed("  of it, searching", erase.survey)):
            timed("erase", erase.erase)(
                site, Person(USERS[0], site.mailboxes), timed("  of it, rebuilding", rebuild)
            )
        site.close()


if __name__ == "__main__":
    main()
