from unittest import mock

import pytest

import spamd.site
from spamd.checks import nameservers
from spamd.config import load_settings
from spamd.learning.learner import catch_up
from spamd.mail.html import compile_reader
from spamd.model import KERNELS
from tests.support import Site

pytest_plugins = ["tests.store.databases", "tests.filter", "tests.dns"]
LOOPBACK = ("127.0.0.1", "::1")


def pytest_sessionstart(session):
    """Fills the cache once, or the first daemons would each compile while their tests wait."""
    if not hasattr(session.config, "workerinput"):
        compile_reader()
        KERNELS.load()


@pytest.fixture(autouse=True, scope="session")
def _attempts_on_other_resolvers():
    """No test may ask a resolver that it did not start. Daemons get theirs from `Site.env`."""
    attempts, choose = [], nameservers.choose

    def only_ours(servers):
        if servers is None or any(server.port == 53 or server.host not in LOOPBACK for server in servers):
            attempts.append(servers)
            pytest.fail("set dns.servers to [], or to the address of the `dns` fixture")
        return choose(servers)

    with mock.patch.object(nameservers, "choose", only_ours):
        yield attempts


@pytest.fixture(autouse=True)
def _no_other_resolver(_attempts_on_other_resolvers):
    """Fails the test even if the attempt was made in a thread or a task."""
    yield
    attempts = _attempts_on_other_resolvers.copy()
    _attempts_on_other_resolvers.clear()
    assert not attempts, "the test would have asked a resolver that is not its own"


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
