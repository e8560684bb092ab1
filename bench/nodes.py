"""How soon a report on one node decides mail on another, over PostgreSQL: python -m bench.nodes"""

import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.daemon.running import TO_HOLD_AND_TELL, is_known_spam, tell
from tests.store.databases import PostgreSQL
from tests.support import Site, letter, mail, wait_until

REPORTS = 200


def delay(first: Site, second: Site, raw: bytes) -> float:
    started = time.perf_counter()
    assert tell(first, raw)
    wait_until(lambda: is_known_spam(second, raw))
    return time.perf_counter() - started


def main() -> None:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        url = cleanup.enter_context(closing(PostgreSQL())).new_database()
        nodes = [Site(folder / name) for name in ("first", "second")]
        for node in nodes:
            node.env |= TO_HOLD_AND_TELL | {"SPAMD_DATABASE_URL": url, "SPAMD_WEB__LISTEN": "off"}
            cleanup.callback(node.stop)
            node.start()
        delays = [delay(*nodes, mail(letter(seed))) * 1000 for seed in range(REPORTS)]
    print(f"{REPORTS} reports: median {statistics.median(delays):.0f} ms, slowest {max(delays):.0f} ms")


if __name__ == "__main__":
    main()
