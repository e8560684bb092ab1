"""Rspamd, on the filter's core, trained on the same mail as spamd.

The start script runs the release that is unpacked in RSPAMD_ROOT, in one of two set-ups. `rspamd-bayes` is
its fastest, the Bayes classifier alone. `rspamd-checks` adds SPF, DKIM, DMARC and ARC, and no other rule.
"""

import http.client
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from bench import rig
from bench.clients import Milter, Spamc
from tests.support import wait_until

BAYES, CHECKS = "rspamd-bayes", "rspamd-checks"
PORTS = {Spamc: 21333, Milter: 21332}
CONTROLLER_PORT, DNS_PORT = 21334, 21353
COMPILING_SECONDS = 30  # at least; it compiles its patterns in the background, and is slower until then
IDLE_SHARE = 0.02  # of a core


class Rspamd(NamedTuple):
    pid: int
    title: str  # with the release that the running peer states


@contextmanager
def rspamd(start_script: Path, root: Path, setup: str) -> Iterator[Rspamd]:
    environment = os.environ | {"RSPAMD_ROOT": str(root.resolve())}
    with rig.scratch_folder() as folder, ExitStack() as stack:
        with rig.on_cores(rig.FILTER_CORE):
            process = stack.enter_context(rig.running(start_script, setup, folder / "peer", env=environment))
        rig.wait_for_port(CONTROLLER_PORT)
        compiled_at = time.monotonic() + COMPILING_SECONDS
        _train()
        time.sleep(max(compiled_at - time.monotonic(), 0))
        wait_until(lambda: _is_idle(process.pid), 300)
        yield Rspamd(process.pid, f"Rspamd {json.loads(_ask('/stat'))['version']}, `{setup}`")


def latest_symbols() -> list[set[str]]:
    """Of the messages that it remembers, which are the last 200. Its milter does not tell them."""
    return [set(one["symbols"]) for one in json.loads(_ask("/history"))]


def _is_idle(pid: int, seconds: float = 2) -> bool:
    before = rig.cpu_seconds(pid)
    time.sleep(seconds)
    return rig.cpu_seconds(pid) - before < IDLE_SHARE * seconds


def _train() -> None:
    for spam, stored in rig.entries("spamassassin")[: rig.TRAINED]:
        _ask("/learnspam" if spam else "/learnham", stored.read())  # it declines what it classes correctly
    samples = (Spamc.prepare(raw, verb="SYMBOLS") for raw in rig.load("spamassassin")[:20])
    assert any(b"BAYES_" in Spamc(PORTS[Spamc]).send(request) for request in samples), "Rspamd is untrained"


def _ask(path: str, body: bytes | None = None) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", CONTROLLER_PORT, timeout=60)) as controller:
        controller.request("GET" if body is None else "POST", path, body)
        return controller.getresponse().read()
