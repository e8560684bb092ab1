"""One timed round of one filter, and the proof that it did the work.

No round gains from an earlier one. spamd remembers senders, links and header lines, so each of its rounds has
a new daemon on a new copy of the trained state. Rspamd remembers only what DNS said, and signed mail comes
from new domains in each round. Before the clock starts, either filter gets a warm-up of other mail.

A round's time runs from the first request to the last answer, plus the processor time that the filter uses
just after that, as for its log. Work that it does once a minute falls outside a round; the `memory` row of
`bench.speed` is long enough to count it.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from itertools import islice
from typing import NamedTuple

from bench import peer, rig
from bench.clients import CLIENTS, Mail, Protocol, Spamc, deliver
from spamd.config import load_settings
from spamd.evidence import read_arrival
from spamd.judging.verdict import Reason
from spamd.store import decisions
from spamd.store.database import Database
from tests.mail.attachments.files import mail_with, pdf
from tests.support import Site, letter

AFTERMATH_SECONDS = 0.5  # spamd writes its log every 0.2 s
OUR_PASSES = {"spf.pass", "dkim.pass", "dmarc.pass"}
THEIR_PASSES = {"R_SPF_ALLOW", "R_DKIM_ALLOW", "DMARC_POLICY_ALLOW"}


class Load(NamedTuple):
    warm_up: list[Mail]
    timed: list[Mail]
    is_signed: bool = False
    clients: int = CLIENTS


class Round(NamedTuple):
    rate: float  # messages a second
    cpu: float  # seconds a message, of all the filter's processes


@cache
def warm_up() -> list[Mail]:
    """Mail that is in no load. The PDFs start spamd's helpers."""
    files = [Mail(mail_with((f"{number}.pdf", pdf(letter(number))))) for number in range(2 * CLIENTS)]
    return files + rig.mail("junk", "templates")


def of_spamd(trained: Site, protocol: Protocol, load: Load, env: dict[str, str]) -> Round:
    with rig.copy_of(trained) as site:
        site.env |= env
        with rig.serving(site) as pid:
            measured, _ = _measure(pid, protocol, site.ports[protocol.__name__.lower()], load)
        check_decisions(site, len(load.timed), len(load.warm_up), is_signed=load.is_signed)
    return measured


def of_rspamd(rspamd: peer.Rspamd, protocol: Protocol, load: Load) -> Round:
    measured, replies = _measure(rspamd.pid, protocol, peer.PORTS[protocol], load)
    if load.is_signed:
        told = (set(re.findall(r"\w+", reply.decode())) for reply in replies)
        _check_passes("Rspamd", THEIR_PASSES, told if protocol is Spamc else peer.latest_symbols())
    return measured


def check_decisions(site: Site, last: int, earlier: int = 0, *, is_signed: bool) -> None:
    """A daemon that has stopped has recorded every message, and judged the last so many in full."""
    with closing(Database(load_settings(environment=site.env))) as database:
        with database.read() as connection:
            ids = decisions.extent(connection)
        made = [one for _, one in islice(decisions.newest(database, None, ids), last)]
    if len(ids) != last + earlier:
        raise SystemExit(f"spamd recorded {len(ids):,} of {last + earlier:,} messages")
    if failed := sum(one.reason == Reason.ERROR for one in made):
        raise SystemExit(f"spamd let {failed:,} of {last:,} messages pass unfiltered")
    if is_signed:
        signals = (read_arrival(json.loads(one.arrival))[1] for one in made)
        _check_passes("spamd", OUR_PASSES, ({signal.name for signal in some} for some in signals))


def _check_passes(name: str, passes: set[str], results: Iterable[set[str]]) -> None:
    missing = Counter(", ".join(sorted(passes - found)) for found in results)
    if set(missing) != {""}:
        faults = "; ".join(f"{number:,} lack {names}" for names, number in missing.items() if names)
        raise SystemExit(f"{name} did not verify the signed mail: of {missing.total():,} messages, {faults}")


def _measure(pid: int, protocol: Protocol, port: int, load: Load) -> tuple[Round, list[bytes | None]]:
    with rig.on_cores(rig.LOAD_CORE):
        deliver(protocol, port, load.warm_up)
        time.sleep(AFTERMATH_SECONDS)
        at_start = rig.cpu_seconds(pid)
        seconds, replies = deliver(protocol, port, load.timed, load.clients)
        at_end = rig.cpu_seconds(pid)
        time.sleep(AFTERMATH_SECONDS)
        at_rest = rig.cpu_seconds(pid)
    number = len(load.timed)
    return Round(number / (seconds + at_rest - at_end), (at_rest - at_start) / number), replies
