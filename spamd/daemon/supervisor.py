"""Binds the sockets, starts the other processes, and starts again any that dies or hangs.

SIGTERM and SIGINT stop the daemon, after the messages in progress. SIGHUP reads the configuration again
and replaces the processes, without closing a socket, as a change of `users.postfix_file` does. If the
supervisor is killed, the others stop.
"""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from spamd import SpamdError, __version__
from spamd.config import Settings
from spamd.daemon import reports, roles, systemd
from spamd.learning import spool
from spamd.pipeline.counters import Counters
from spamd.protocols.listeners import WEB, Listener, bind_listeners, stop_seconds
from spamd.protocols.milter.handover import Handover

HUNG_SECONDS = 60  # a worker whose event loop has not turned for this long is killed
RESTART_SECONDS = 1.0  # between two starts of one role, so that a broken one does not spin
MOST_LEAVING = 3  # sets of old processes; the next reload waits for one to finish
_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}

log = logging.getLogger("spamd")


class Role(NamedTuple):
    name: str  # "worker", "learner", "spool" or "web"
    number: int = 0


class Supervisor:
    def __init__(self, load_settings: Callable[[], Settings]) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # building a model can take a while
        self._load_settings = load_settings
        settings = load_settings()
        self._addresses_written = _addresses_written(settings)
        self._site = roles.prepare(settings)
        self._listeners = bind_listeners(self._site.settings)
        self._counters, self._handover = Counters(), Handover()
        self._children: dict[int, Role] = {}
        self._leaving: dict[int, float] = {}  # asked to stop, with the time at which they are killed
        self._started: dict[Role, float] = {}
        self._lifeline, self._lifeline_end = os.pipe()

    def run(self) -> None:
        received: set[int] = set()
        for number in _SIGNALS:
            signal.signal(number, lambda which, _: received.add(which))
        self._start_missing()
        self._announce()
        while not received - {signal.SIGHUP}:
            written = _addresses_written(self._site.settings)
            is_asked = signal.SIGHUP in received or written != self._addresses_written
            if is_asked and len(self._leaving) < MOST_LEAVING * len(self._roles()):
                self._addresses_written = written
                received.discard(signal.SIGHUP)
                self._reload()
            self._reap()
            self._start_missing()
            time.sleep(0.05)
        self._stop()

    def _stop(self) -> None:
        systemd.stopping(stop_seconds(self._site.settings))
        self._handover.close()
        self._dismiss_all()
        for listener in self._listeners:
            listener.socket.close()
        while self._leaving:
            time.sleep(0.01)
            self._reap()
        log.info("stopped")

    def _announce(self) -> None:
        places = ", ".join(f"{listener.name} on {listener.address}" for listener in self._listeners)
        log.info("spamd %s is ready (process %d): %s", __version__, os.getpid(), places or "no listeners")
        systemd.ready(places)

    def _reload(self) -> None:
        systemd.reloading()
        try:
            site = roles.prepare(self._load_settings())
            listeners = bind_listeners(site.settings, reuse=self._listeners)
        except Exception as error:  # whatever it is, the old processes still serve
            is_unforeseen = not isinstance(error, SpamdError | OSError)
            log.error("keeping the old configuration: %s", error, exc_info=is_unforeseen)
            systemd.ready(f"keeping the old configuration: {error}")
            return
        for unused in {old.socket for old in self._listeners} - {new.socket for new in listeners}:
            unused.close()
        self._dismiss_all()
        self._site, self._listeners = site, listeners
        self._started.clear()
        self._start_missing()
        self._announce()

    def _dismiss_all(self) -> None:
        for pid in self._children:
            os.kill(pid, signal.SIGTERM)
            self._leaving[pid] = time.monotonic() + stop_seconds(self._site.settings)
        self._children.clear()

    def _reap(self) -> None:
        now = time.monotonic()
        for pid in (*self._children, *self._leaving):
            ended, status = os.waitpid(pid, os.WNOHANG)
            role = self._children.get(pid)
            if ended:
                self._children.pop(pid, None)
                self._leaving.pop(pid, None)
                if role:
                    code = os.waitstatus_to_exitcode(status)
                    log.error(
                        "the %s (process %d) ended with status %d; starting another", role.name, pid, code
                    )
            elif self._is_hung(role, now) if role else now > self._leaving[pid]:
                log.error("killing process %d, which does not respond", pid)
                os.kill(pid, signal.SIGKILL)

    def _is_hung(self, role: Role, now: float) -> bool:
        last_sign = max(self._counters.last_beat(role.number), self._started[role])
        return role.name == "worker" and now - last_sign > HUNG_SECONDS

    def _roles(self) -> list[Role]:
        wanted = [Role("worker", number) for number in range(self._site.settings.workers)] + [Role("learner")]
        wanted += [Role("spool")] if spool.place(self._site.settings) else []
        return wanted + ([Role("web")] if self._site.settings.web.listen else [])

    def _start_missing(self) -> None:
        for role in self._roles():
            is_due = time.monotonic() - self._started.get(role, -RESTART_SECONDS) >= RESTART_SECONDS
            if role not in self._children.values() and is_due:
                self._started[role] = time.monotonic()
                self._start(role)

    def _start(self, role: Role) -> None:
        gc.freeze()  # or the collector would touch, and so copy, every page that the processes share
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # until the child has handlers of its own
        try:
            if not (pid := os.fork()):
                self._become(role)
            self._children[pid] = role
        except OSError as error:
            log.error("cannot start a %s: %s", role.name, error.strerror)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

    def _become(self, role: Role) -> NoReturn:
        status = 1
        try:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            os.close(self._lifeline_end)
            with suppress(OSError):
                Path("/proc/self/comm").write_text(f"spamd-{role.name}")  # for `top` and `ps -e`
            threading.Thread(target=self._stop_with_supervisor, daemon=True).start()
            own = self._keep_own_listeners(role)
            self._counters.worker = role.number
            if role.name == "worker":
                roles.work(self._site, own, self._handover, self._counters)
            elif role.name == "web":
                roles.serve_web(self._site, own[0], self._counters)
            elif role.name == "spool":
                reports.take_reports(self._site)
            else:
                roles.learn(self._site)
            status = 0
        except BaseException:
            log.exception("the %s failed", role.name)
        finally:
            os._exit(status)

    def _stop_with_supervisor(self) -> None:
        os.read(self._lifeline, 1)  # returns when the other end closes
        self._handover.close()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(stop_seconds(self._site.settings))
        os._exit(1)

    def _keep_own_listeners(self, role: Role) -> list[Listener]:
        own = []
        for listener in self._listeners:
            if role.name == ("web" if listener.name == WEB else "worker"):
                own.append(listener)
            else:
                listener.socket.close()
        return own


def _addresses_written(settings: Settings) -> int:
    with suppress(OSError):
        return settings.users.postfix_file.stat().st_mtime_ns if settings.users.postfix_file else 0
    return 0
