"""Made the files in first_format/, with made-up mail: python -m tests.store.make_first_format

They stand for what the first release left on people's disks. Once it is out, never make them again.
"""

import gzip
import tempfile
from pathlib import Path

from tests.store.databases import sql
from tests.support import Site

FOLDER = Path(__file__).with_name("first_format")
SPAM = (
    b"From: prince@example.net\r\nTo: bob@example.com\r\nSubject: Your inheritance\r\n\r\n"
    b"A late relative of yours left nine million in a vault, and I alone hold its key. Send a small fee\r\n"
    b"and a copy of your passport today, and the whole fortune will reach your account within a week.\r\n"
)
HAM = (
    b"From: ann@example.org\r\nTo: bob@example.com\r\nSubject: Caf\xc3\xa9\r\n\r\nShall we meet at noon?\r\n"
)
BLOCKED = b"From: news@blocked.example\r\nSubject: News\r\n\r\nHello\r\n"


def main():
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.env |= {"SPAMD_ACTIONS__SPAM": "hold", "SPAMD_WEB__LISTEN": "off"}
        site.mark("spam", SPAM, "bob@example.com")
        site.mark("ham", HAM)
        site.run("block", "--user", "bob@example.com", "blocked.example")
        site.run("thresholds", "--user", "carol@example.com", "--quarantine", "0.8", "--spam", "0.95")
        site.start()
        try:
            site.send(SPAM)
            site.send(HAM)
        finally:
            site.stop()
        site.run("backup", "--yes", FOLDER / "backup.gz")
        sql(site, "PRAGMA wal_checkpoint(TRUNCATE)")
        (FOLDER / "spamd.db.gz").write_bytes(gzip.compress((site.state / "spamd.db").read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
