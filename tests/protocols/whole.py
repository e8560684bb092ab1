"""The real listeners in front of the real pipeline and database, in this process."""

import pytest

from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.site import Site
from tests.protocols.conftest import Worker


class Whole(Worker):
    def __init__(self, spamd, tell_path):
        self.spamd, self.counters = spamd, Counters()
        self._site = Site(spamd.node.settings)
        super().__init__(self._site.settings, tell_path, Pipeline(self._site, self.counters))

    def history(self):
        """Each decision's mailbox, verdict and action."""
        self.pipeline.decision_log.write()
        rows = self.spamd.node.query("SELECT mailbox, verdict, action FROM decisions", {})
        return sorted(map(tuple, rows))

    def close(self):
        super().close()
        self._site.database.close()


@pytest.fixture
def whole(site, make_filter, tmp_path_factory, monkeypatch):
    """Starts a worker. Its settings are the defaults, and those that are given."""
    monkeypatch.setattr("spamd.protocols.listeners.GRACE_SECONDS", 0.05)
    del site.env["SPAMD_SMTP__LISTEN"], site.env["SPAMD_LMTP__LISTEN"]  # set, they would need a relay
    workers = []

    def start(**settings):
        workers.append(Whole(make_filter(**settings), tmp_path_factory.mktemp("w") / "tell"))
        return workers[-1]

    yield start
    for worker in workers:
        worker.close()
