"""What a rebuild and a changed mind cost, by the number of labels: python -m bench.rebuilds [LABELS ...]"""

import itertools
import sys
import time
from collections.abc import Callable

import psutil

from bench.rig import row
from spamd.config import Settings
from spamd.evaluation.replay import scratch_site
from spamd.records import Label, Source
from spamd.store import labels
from tests.evaluation.experiments import BEST_PEER, load

USERS = 300
SOURCES = (Source.TRAIN, Source.TRAIN, Source.TELL)


def cost(work: Callable[[], object]) -> tuple[float, float]:
    """CPU seconds, and the megabytes that are written by call or through the map, whichever is more."""
    before, started = psutil.Process().io_counters(), time.process_time()
    work()
    after = psutil.Process().io_counters()
    written = max(after.write_chars - before.write_chars, after.write_bytes - before.write_bytes)
    return time.process_time() - started, written / 1e6


def measure(count: int) -> tuple[float, ...]:
    mail = [one for together in zip(*map(load, BEST_PEER), strict=False) for one in together]
    with scratch_site(Settings()) as scratch:
        numbered = zip(range(count), itertools.cycle(mail))
        while lot := list(itertools.islice(numbered, 1000)):
            made = [
                Label.of(
                    one._replace(identity=str(at)), f"user{at // 3 % USERS}", spam, SOURCES[at % 3], at * 60
                )
                for at, (spam, one) in lot
            ]
            labels.add(scratch.site.database, made)
        scratch.learn([])
        rebuild = cost(scratch.rebuild)
        flip = cost(lambda: [scratch.report(mail[0].evidence, spam, "user0") for spam in (True, False)])
    return *rebuild, *flip


if __name__ == "__main__":
    row("Labels", "Rebuild: CPU seconds", "MB written", "To Junk and back: CPU seconds", "MB written")
    for count in [*map(int, sys.argv[1:])] or (10_000, 100_000):
        row(f"{count:,}", *(f"{figure:.2f}" for figure in measure(count)))
