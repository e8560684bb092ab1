"""Starts spamd for a benchmark, measures its processes, and stops it.

A filter gets one core, for all of its processes, and the load comes from another.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

import spamd.site
from bench.clients import USER, Mail
from spamd.config import load_settings
from spamd.learning import labels
from spamd.records import Source
from spamd.sources.files import read_index
from spamd.sources.stored import Stored
from tests.support import Site, corpus, wait_until

CORES = sorted(os.sched_getaffinity(0))
FILTER_CORE, LOAD_CORE = CORES[:1], CORES[-1:]
COMMAND = [Path(sys.executable).with_name("spamd")]
TRAINED = 3000  # the first messages of `spamassassin`; the rest are the load


def entries(name: str) -> list[tuple[bool, Stored]]:
    return read_index(corpus(name) / "index", any_text=True)


def load(name: str) -> list[bytes]:
    return [stored.read() for _, stored in entries(name)[TRAINED if name == "spamassassin" else 0 :]]


def mail(*names: str) -> list[Mail]:
    return [Mail(raw) for name in names for raw in load(name)]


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
    """Of a process and all below it, with those that have ended."""
    seconds = 0.0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess, OSError):
            times = process.cpu_times()
            # What clock_getcpuclockid(3) gives on Linux. psutil counts in steps of 10 ms.
            seconds += time.clock_gettime(~process.pid << 3 | 2) + times.children_user + times.children_system
    return seconds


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
def running(*command: object, env: dict[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([*map(str, command)], env=env, stdout=quiet, stderr=quiet)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def trained_site(folder: Path) -> Site:
    site = Site(folder, COMMAND)
    lines = (
        f"{'spam' if spam else 'ham'} {stored.path}\n" for spam, stored in entries("spamassassin")[:TRAINED]
    )
    (folder / "index").write_text("".join(lines))
    site.run("train", "--index", "index")
    return site


def with_reports(site: Site) -> Site:
    """The load's recipient has a filter of their own, as a real user has."""
    with closing(spamd.site.Site(load_settings(environment=site.env))) as opened:
        for spam, stored in entries("spamassassin")[TRAINED - 20 : TRAINED]:
            labels.report(opened, stored.read(), USER, spam=spam, source=Source.MARK)
    return site


@contextmanager
def copy_of(site: Site) -> Iterator[Site]:
    """What the copy sees leaves no trace in the original."""
    with scratch_folder() as folder:
        copy = Site(folder, site.command)
        shutil.copytree(site.state, copy.state)
        yield copy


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
