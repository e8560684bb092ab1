from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from spamd.admin.links import ADMIN, Keys, Visitor, admin_token, link_for
from spamd.pipeline.counters import Counters
from spamd.web.server import create_app


class Web:
    """The application in this process, and clients for it."""

    def __init__(self, node):
        self.node, self.counters, self.keys = node, Counters(), Keys(node)
        self.app = create_app(node, self.counters, self.keys)

    def secret(self, mailbox):
        link = link_for(self.node, Visitor(mailbox) if mailbox else ADMIN)
        return urlsplit(link).path.split("/")[-2]

    def stranger(self):
        return TestClient(self.app)

    def pages(self, mailbox=None):
        return TestClient(self.app, f"http://testserver/m/{self.secret(mailbox)}/")

    def api(self, mailbox=None):
        token = self.secret(mailbox) if mailbox else admin_token(self.node)
        return TestClient(self.app, headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def make_web(make_node):
    return lambda **settings: Web(make_node(**settings))


@pytest.fixture
def web(make_web):
    return make_web()
