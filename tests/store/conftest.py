from contextlib import closing

import pytest

from spamd.config import load_settings
from spamd.store.database import Database


@pytest.fixture
def database(site, either_database):
    with closing(Database(load_settings(environment=site.env))) as opened:
        yield opened
