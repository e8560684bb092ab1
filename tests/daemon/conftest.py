import pytest

from tests.daemon.running import TO_HOLD_AND_TELL
from tests.support import Site


@pytest.fixture(autouse=True)
def hold_spam_and_take_reports(site):
    site.env |= TO_HOLD_AND_TELL | {"SPAMD_WEB__LISTEN": "off"}


@pytest.fixture
def second_node(tmp_path, site, either_database):
    """It shares the site's database and its next hop, and nothing else."""
    other = Site(tmp_path / "second")
    other.maildir = site.maildir
    other.env |= TO_HOLD_AND_TELL | {
        "SPAMD_DATABASE_URL": site.env.get("SPAMD_DATABASE_URL", f"sqlite:///{site.state}/spamd.db"),
        "SPAMD_RELAY": site.env["SPAMD_RELAY"],
        "SPAMD_WEB__LISTEN": "off",
    }
    yield other
    other.stop()
