"""Reloads under load, behind real Postfix: python -m bench.reloads [MODE] [RELOADS]

Fails unless every message is judged and delivered exactly once, and no session is disturbed. Needs root.
"""

import io
import random
import sys
import time
from contextlib import ExitStack, redirect_stdout

from bench.rig import scratch_folder
from tests.daemon.running import children, reload
from tests.dns import DnsServer
from tests.servers.conftest import Lab
from tests.servers.traffic import Traffic
from tests.support import Site


def behind_postfix(cleanup: ExitStack, mode: str, database_url: str = "") -> tuple[Site, Traffic]:
    """A trained site with two workers, which is yet to be started."""
    folder = cleanup.enter_context(scratch_folder())
    site, servers = Site(folder / "site"), ExitStack()

    def stop() -> None:
        with redirect_stdout(io.StringIO()):  # they print their logs
            servers.close()
        site.stop()

    cleanup.callback(stop)
    site.env |= {"SPAMD_WORKERS": "2"} | ({"SPAMD_DATABASE_URL": database_url} if database_url else {})
    site.train()
    return site, Traffic(
        site, Lab(site, folder, servers), cleanup.enter_context(DnsServer()), mode, pause=0.1
    )


def print_fates(site: Site, traffic: Traffic) -> None:
    print(f"Answered 250: {len(traffic.accepted):,} messages for two, in {traffic.sessions} sessions")
    print(f"Held copies: {len(site.held()):,}; tagged for one of the two: {traffic.own_copies():,}")
    print(f"Refused: {dict(traffic.refusals)}")
    print(f"Lost: {len(traffic.lost())}; unfiltered: {len(traffic.unfiltered())}")
    print(f"Copies that came twice, or would on a retry: {len(traffic.repeated())}")


def main(mode: str = "milter", reloads: str = "100") -> None:
    with ExitStack() as cleanup:
        site, traffic = behind_postfix(cleanup, mode)
        site.start()
        most_workers = 0
        with traffic:
            for _ in range(int(reloads)):
                traffic.wait_for_more()
                time.sleep(random.uniform(0, 0.3))
                reload(site)
                most_workers = max(most_workers, len(children(site, "worker")))
        print_fates(site, traffic)
        print(f"Most workers at a time: {most_workers}; tracebacks: {site.log.count('Traceback')}")
        sys.exit(bool(traffic.lost() or traffic.unfiltered() or traffic.repeated() or traffic.refusals))


if __name__ == "__main__":
    main(*sys.argv[1:])
