import pytest

import spamd.site
from spamd.config import load_settings
from spamd.learning.learner import catch_up
from spamd.mail.html import compile_reader
from tests.support import Site

pytest_plugins = ["tests.store.databases", "tests.filter"]


def pytest_sessionstart(session):
    """Fills the cache once, or the first daemons would each compile while their tests wait."""
    if not hasattr(session.config, "workerinput"):
        compile_reader()


@pytest.fixture
def site(tmp_path):
    """The real commands; `site.start()` runs the daemon."""
    running = Site(tmp_path / "site")
    yield running
    running.stop()


@pytest.fixture
def make_node(site):
    """Opens the same site in this process. `make_node(users__delimiter="-")` changes settings."""
    nodes = []

    def make(**settings):
        site.env |= {f"SPAMD_{key.upper()}": str(value) for key, value in settings.items()}
        nodes.append(spamd.site.Site(load_settings(environment=site.env)))
        catch_up(nodes[-1])
        return nodes[-1]

    yield make
    for node in nodes:
        node.close()


@pytest.fixture
def node(make_node):
    return make_node()
