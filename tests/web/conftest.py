import socket
import threading
from urllib.parse import urlsplit

import pytest
import uvicorn
from fastapi.testclient import TestClient

from spamd.admin.links import ADMIN, Keys, Visitor, admin_token, link_for
from spamd.pipeline.counters import Counters
from spamd.web.server import create_app
from tests.web.browsing import SIZES, chromium, tab


class Web:
    """The application in this process, and clients for it."""

    def __init__(self, node):
        self.node, self.counters, self.keys = node, Counters(), Keys(node)
        self.app = create_app(node, self.counters, self.keys)
        self._server = None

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

    def address(self, name, mailbox=None):
        """Of a page, for a browser."""
        return f"{self.serve()}/m/{self.secret(mailbox)}/{name}"

    def serve(self):
        """Listens on loopback until the test ends, which is much quicker than to start the daemon."""
        if not self._server:
            self._listening = socket.create_server(("127.0.0.1", 0))
            config = uvicorn.Config(self.app, log_config=None, lifespan="off", timeout_graceful_shutdown=3)
            self._server = uvicorn.Server(config)
            self._thread = threading.Thread(target=self._server.run, args=([self._listening],), daemon=True)
            self._thread.start()
        return f"http://127.0.0.1:{self._listening.getsockname()[1]}"

    def stop(self):
        if self._server:
            self._server.should_exit = True
            self._thread.join()


@pytest.fixture
def make_web(make_node):
    made = []

    def make(**settings):
        made.append(Web(make_node(**settings)))
        return made[-1]

    yield make
    for web in made:
        web.stop()


@pytest.fixture
def web(make_web):
    return make_web()


@pytest.fixture(scope="module")
def browser():
    """No longer than a module, since Playwright keeps an event loop running in this thread."""
    with chromium() as running:
        yield running


@pytest.fixture(params=SIZES)
def page(request, browser):
    """Runs the test twice: at desktop size, and 360 px wide."""
    with tab(browser, request.param) as opened:
        yield opened


@pytest.fixture
def desktop(browser):
    with tab(browser, "desktop") as opened:
        yield opened


@pytest.fixture
def phone(browser):
    """360 px wide, and `tap` works."""
    with tab(browser, "phone", has_touch=True) as opened:
        yield opened
