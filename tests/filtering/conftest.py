import pytest

from spamd.learning import bulk
from spamd.learning.labels import report
from spamd.mail.message import read_message
from spamd.sources.files import read_index
from spamd.store.records import Source
from tests.support import write_corpus


class Desk:
    """Judges and reports on a node, by login."""

    def __init__(self, node, folder):
        self.node, self._folder = node, folder

    def verdict(self, raw, user=""):
        return self.node.case(read_message(raw)).judge(self.node.mailboxes.name(user))

    def says(self, raw, user=""):
        verdict = self.verdict(raw, user)
        return verdict.category, verdict.reason

    def mark(self, label, raw, user=""):
        return report(self.node, raw, user, spam=label == "spam", source=Source.MARK)

    def train(self, ham=60, spam=40):
        bulk.train(self.node, read_index(write_corpus(self._folder, ham, spam)), "", lambda _: None)
        return self


@pytest.fixture
def make_desk(make_node, tmp_path):
    return lambda **settings: Desk(make_node(**settings), tmp_path / "corpus")


@pytest.fixture
def desk(make_desk):
    return make_desk(authentication__server_id="mx.example.com", users__default_domain="example.com")
