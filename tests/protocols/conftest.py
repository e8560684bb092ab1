"""The real listeners on uvloop, in a thread, in front of a pipeline whose verdicts a test can foresee."""

import asyncio
import logging
import threading
from unittest.mock import Mock

import pytest
import uvloop

from spamd import StoreError
from spamd.cache.profiles import Profile
from spamd.checks import Incoming
from spamd.config import Address, Settings
from spamd.judging.verdict import Action, Category, Reason, Verdict
from spamd.pipeline import pipeline
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.protocols.listeners import TELL_SOCKET, Listener, bind, serve
from spamd.protocols.milter.handover import Handover
from spamd.site import Site
from tests.protocols.next_hop import NextHop

HAM = Verdict(Category.HAM, 0.01, Reason.MODEL, -1.8)
SPAM = Verdict(Category.SPAM, 0.999, Reason.MODEL, 9.7)


def judge_by_name(evidence, mailboxes, *_, **__):
    return [SPAM if mailbox.partition("@")[0] in ("tag", "hold", "reject") else HAM for mailbox in mailboxes]


def action_by_name(category, mailbox, _):
    return Action.DELIVER if category is Category.HAM else Action(mailbox.partition("@")[0])


class Observed(Pipeline):
    """The real pipeline, with lists in place of its database.

    Mail to tag@, hold@ and reject@ is spam, with that action. The rest is ham.
    """

    def __init__(self, settings):
        site = Site(settings)
        site._model = Mock(retired=False, **{"profiles.get.return_value": Profile()})
        super().__init__(site, Counters())
        site.database = self
        self.scans, self.recorded, self.told, self._held = [], [], [], {}
        self.decision_log.add = lambda _, evidence, outcomes, rival: self.recorded.extend(
            [outcomes] if outcomes else []
        )
        self.fault = None
        self.can_store = True
        self.may_finish_holding = threading.Event()
        self.may_finish_holding.set()

    @property
    def held(self):
        return [one for claims in self._held.values() for one in claims]

    async def run(self, raw, envelope, *arguments, **abilities):
        if self.fault:
            raise self.fault
        self.scans.append(Incoming(raw, None, envelope))
        return await super().run(raw, envelope, *arguments, **abilities)

    def store(self, scan_id, raw, _, outcomes):
        if not self.can_store:
            raise StoreError("down")
        self._held.setdefault(scan_id, []).extend([(outcome.recipient.address, raw) for outcome in outcomes])
        return self.may_finish_holding.wait()

    async def tell(self, raw, user, spam):
        if self.fault:
            raise self.fault
        self.told.append(({True: "spam", False: "ham", None: "forget"}[spam], user, raw))
        return self.told.count(self.told[-1]) == 1


class Worker:
    def __init__(self, settings, tell_path, pipeline=None, handover=None):
        self._pipeline = pipeline or Observed(settings)
        self.tell = Address(path=str(tell_path))
        self._listeners = [Listener(TELL_SOCKET, self.tell, bind(TELL_SOCKET, self.tell))]
        for name in ["milter", "spamc"] + (["smtp", "lmtp"] if settings.relay else []):
            wanted = getattr(settings, name).listen
            listening = bind(name, wanted if wanted.path else Address("127.0.0.1", 0))
            setattr(self, name, wanted if wanted.path else Address(*listening.getsockname()))
            self._listeners.append(Listener(name, getattr(self, name), listening))
        self.handover = handover or Handover()
        self._loop, self._stop = uvloop.new_event_loop(), asyncio.Event()
        work = serve(self._listeners, self.handover, self._pipeline, self._stop)
        self.thread = threading.Thread(target=self._loop.run_until_complete, args=(work,), daemon=True)
        self.thread.start()

    @property
    def pipeline(self):
        """Once the listener has finished the step that it is in, which may go on after its answer."""
        if self.thread.is_alive() and not self._stop.is_set():
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self._loop).result(20)
        return self._pipeline

    def ask_to_stop(self):
        self.handover.close()
        self.ask_to_make_way()

    def ask_to_make_way(self):
        self._loop.call_soon_threadsafe(self._stop.set)

    def close(self):
        if isinstance(self._pipeline, Observed):
            self._pipeline.may_finish_holding.set()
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
    monkeypatch.setattr(pipeline, "judge", judge_by_name)
    monkeypatch.setattr(pipeline, "action_for", action_by_name)
    monkeypatch.setattr(pipeline, "hold", lambda site, *what: site.database.store(*what))
    monkeypatch.setattr(pipeline, "withdraw", lambda database, scan_id: database._held.pop(scan_id))
    monkeypatch.setattr(pipeline, "random", Mock(getrandbits=lambda _: 7))
    workers = []

    def start(handover=None, **values):
        folder = tmp_path_factory.mktemp("w")
        usual = {"state_dir": folder, "hostname": "filter.test", "dns": {"servers": []}}
        settings = Settings.model_validate(usual | values)
        workers.append(Worker(settings, folder / "tell", handover=handover))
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
