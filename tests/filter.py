"""The judge and the learner in this process."""

import pytest

from spamd.checks.recall import recall_one
from spamd.judging.explanation import explain
from spamd.judging.judge import judge
from spamd.learning import bulk
from spamd.learning.labels import report
from spamd.records import Source
from spamd.sources.files import read_index
from tests.support import write_corpus


class Filter:
    """Judges and reports on a node, by login."""

    def __init__(self, node, folder):
        self.node, self._folder = node, folder

    def verdict(self, raw, user=""):
        mailbox = self.node.mailboxes.name(user)
        return judge(recall_one(self.node, raw, mailbox), [mailbox], self.node.model, self.node.settings)[0]

    def explain(self, raw, mailbox):
        return explain(self.node, recall_one(self.node, raw, mailbox), mailbox)

    def says(self, raw, user=""):
        verdict = self.verdict(raw, user)
        return verdict.category, verdict.reason

    def mark(self, label, raw, user=""):
        return report(self.node, raw, user, spam=label == "spam", source=Source.MARK)

    def train(self, ham=60, spam=40):
        bulk.train(self.node, read_index(write_corpus(self._folder, ham, spam)), "", lambda _: None)
        return self


@pytest.fixture
def make_filter(make_node, tmp_path):
    return lambda **settings: Filter(make_node(**settings), tmp_path / "corpus")


@pytest.fixture
def spamd(make_filter):
    return make_filter(authentication__server_id="mx.example.com", users__default_domain="example.com")
