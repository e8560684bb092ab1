"""The real listeners on uvloop, in a thread, in front of a service whose verdicts a test can foresee."""

import asyncio
import logging
import threading

import pytest
import uvloop

from spamd.config import Address, Settings
from spamd.judging.verdict import Action, Category, Reason, Verdict
from spamd.mail.envelope import Recipient
from spamd.pipeline.scan import Outcome, Scan
from spamd.protocols.listeners import TELL_SOCKET, Listener, bind, serve
from tests.protocols.next_hop import NextHop

HAM = Verdict(Category.HAM, 0.01, Reason.MODEL, -1.8)
SPAM = Verdict(Category.SPAM, 0.999, Reason.MODEL, 9.7)


class FakeService:
    """Mail to tag@, hold@ and reject@ is spam, with that action where it is possible. The rest is ham."""

    def __init__(self, settings):
        self.settings = settings
        self.scans, self.recorded, self.held, self.lessons = [], [], [], []
        self.fault = None
        self.can_store = True
        self.may_finish_holding = threading.Event()
        self.may_finish_holding.set()

    def scan(self, raw, envelope, *, can_hold=False, can_reject=False):
        if self.fault:
            raise self.fault
        possible = {"tag": True, "hold": can_hold, "reject": can_reject}
        outcomes = []
        for recipient in envelope.recipients or [Recipient("")]:
            wish = recipient.address.partition("@")[0].lower()
            action = Action.DELIVER if wish not in possible else Action(wish if possible[wish] else "tag")
            outcomes.append(Outcome(recipient, recipient.address, SPAM if wish in possible else HAM, action))
        self.scans.append(Scan("ID", raw, envelope, tuple(outcomes)))
        return self.scans[-1]

    async def hold(self, scan):
        if not self.can_store:
            return self.scan(scan.raw, scan.envelope)
        self.held += [(outcome.mailbox, scan.raw) for outcome in scan.held]
        await asyncio.to_thread(self.may_finish_holding.wait)
        return scan

    async def withdraw(self, scan, outcomes=None):
        for outcome in outcomes or scan.held:
            self.held.remove((outcome.mailbox, scan.raw))

    def record(self, scan):
        self.recorded.append(scan)

    async def report(self, raw, user, *, spam):
        return self._learn(("spam" if spam else "ham", user, raw))

    async def forget(self, raw, user):
        return self._learn(("forget", user, raw))

    def _learn(self, lesson):
        if self.fault:
            raise self.fault
        self.lessons.append(lesson)
        return self.lessons.count(lesson) == 1


class Worker:
    def __init__(self, settings, tell_path):
        self.service = FakeService(settings)
        self.tell = Address(path=str(tell_path))
        self._listeners = [Listener(TELL_SOCKET, self.tell, bind(TELL_SOCKET, self.tell))]
        for name in ["milter", "spamc"] + (["smtp", "lmtp"] if settings.relay else []):
            wanted = getattr(settings, name).listen
            listening = bind(name, wanted if wanted.path else Address("127.0.0.1", 0))
            setattr(self, name, wanted if wanted.path else Address(*listening.getsockname()))
            self._listeners.append(Listener(name, getattr(self, name), listening))
        self._loop, self._stop = uvloop.new_event_loop(), asyncio.Event()
        work = serve(self._listeners, self.service, self._stop)
        self.thread = threading.Thread(target=self._loop.run_until_complete, args=(work,), daemon=True)
        self.thread.start()

    def ask_to_stop(self):
        self._loop.call_soon_threadsafe(self._stop.set)

    def close(self):
        self.service.may_finish_holding.set()
        self.ask_to_stop()
        self.thread.join()
        self._loop.run_until_complete(asyncio.sleep(0.01))
        self._loop.close()
        for listener in self._listeners:
            listener.socket.close()


@pytest.fixture
def start(tmp_path_factory, monkeypatch, caplog):
    """Starts a worker with the given settings."""
    monkeypatch.setattr("spamd.protocols.listeners.GRACE_SECONDS", 0.05)
    workers = []

    def start(**values):
        folder = tmp_path_factory.mktemp("w")
        settings = Settings.model_validate({"state_dir": folder, "hostname": "filter.test"} | values)
        workers.append(Worker(settings, folder / "tell"))
        return workers[-1]

    yield start
    for worker in workers:
        worker.close()
    records = caplog.get_records("call") + caplog.records
    assert not [each for each in records if each.name == "asyncio" and each.levelno >= logging.ERROR]


@pytest.fixture
def hop():
    with NextHop() as server:
        yield server


@pytest.fixture
def lmtp_hop():
    with NextHop("lmtp") as server:
        yield server
