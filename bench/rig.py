"""Starts spamd and its peers for a benchmark, and stops them.

A filter gets one core, for all of its processes, and the load comes from another.
"""

import http.client
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil

from bench.clients import Spamc
from spamd.sources.files import read_index
from spamd.sources.stored import Stored
from tests.support import Site, corpus, wait_until

CORES = sorted(os.sched_getaffinity(0))
FILTER_CORE, LOAD_CORE = CORES[:1], CORES[-1:]
TRAINED = 3000  # the first messages of `spamassassin`; the rest are the load
RSPAMD_SPAMC, RSPAMD_LEARN, RSPAMD_MILTER = 21333, 21334, 21332


def entries(name: str) -> list[tuple[bool, Stored]]:
    return read_index(corpus(name) / "index", any_text=True)


def load(name: str) -> list[bytes]:
    return [stored.read() for _, stored in entries(name)[TRAINED if name == "spamassassin" else 0 :]]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


@contextmanager
def on_cores(cores: list[int]) -> Iterator[None]:
    """What is started inside stays on them."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))


def megabytes(pid: int) -> float:
    return sum(process.memory_full_info().pss for process in family(pid)) / 1e6


def timed(*command: object, stdin: bytes = b"", env: dict[str, str] | None = None) -> float:
    started = time.perf_counter()
    done = subprocess.run([*map(str, command)], input=stdin, env=env, capture_output=True)
    assert done.returncode in (0, 1, 2) if command[0] == "bogofilter" else done.returncode == 0, command
    return time.perf_counter() - started


def wait_for_port(port: int) -> None:
    def is_open() -> bool:
        with socket.socket() as trial:
            return trial.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_open, 120)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        Path(folder).chmod(0o755)  # Rspamd drops root
        yield Path(folder)


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def trained_site(folder: Path) -> Site:
    site = Site(folder, [Path(sys.executable).with_name("spamd")])
    lines = (
        f"{'spam' if spam else 'ham'} {stored.path}\n" for spam, stored in entries("spamassassin")[:TRAINED]
    )
    (folder / "index").write_text("".join(lines))
    site.run("train", "--index", "index")
    return site


@contextmanager
def serving(site: Site, cores: list[int] = FILTER_CORE, workers: int = 1) -> Iterator[int]:
    """Gives the supervisor's process id, once every process has finished starting."""
    site.env["SPAMD_WORKERS"] = str(workers)
    with on_cores(cores):
        site.start()
    try:
        time.sleep(2)
        yield site.daemon.pid
    finally:
        site.stop()


@contextmanager
def rspamd(start_script: Path, folder: Path) -> Iterator[int]:
    """Its fastest set-up, the Bayes classifier alone, trained on the same mail as spamd."""
    with ExitStack() as stack:
        with on_cores(FILTER_CORE):
            process = stack.enter_context(running(start_script, "rspamd-bayes", folder))
        wait_for_port(RSPAMD_LEARN)
        time.sleep(30)  # it compiles its patterns in the background
        for spam, stored in entries("spamassassin")[:TRAINED]:
            with closing(http.client.HTTPConnection("127.0.0.1", RSPAMD_LEARN, timeout=60)) as controller:
                controller.request("POST", "/learnspam" if spam else "/learnham", stored.read())
                controller.getresponse().read()  # it declines what it already classes correctly
        samples = (Spamc.prepare(raw, verb="SYMBOLS") for raw in load("spamassassin")[:20])
        assert any(b"BAYES_" in Spamc(RSPAMD_SPAMC).send(request) for request in samples), (
            "Rspamd is untrained"
        )
        yield process.pid
