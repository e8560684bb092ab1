"""What a release leaves on people's disks, with made-up mail.

`python -m tests.store.released FORMAT COMMAND` runs that release's own `spamd` COMMAND, and keeps its state
folder, a dump of PostgreSQL, a backup and what it said of them. Never make a released format's files again.
"""

import gzip
import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.store.databases import PostgreSQL, sql
from tests.support import Site, letter, made_up, mail, near_copy, wait_until

FOLDER = Path(__file__).with_name("formats")
BOB = "bob@example.com"
SETTINGS = {
    "SPAMD_ACTIONS__SPAM": "hold",
    "SPAMD_AUTHENTICATION__SERVER_ID": "mx",
    "SPAMD_MODEL__MIN_HAM": "62",
}
SIGNED = {"sender": "bank@example.net", "Authentication_Results": "mx; dkim=pass header.d=example.net"}
SPAM = mail(f"{letter(1)} http://pest.example/win", "Grüße", "x@pest.example", X_Mailer="Blaster 9")
BLOCKED = mail("Hello", sender="news@blocked.example")
PROBES = [
    *(made_up(spam, 999) for spam in (False, True)),
    *(mail(near_copy(letter(number))) for number in (1, 2, 3)),
    mail(near_copy(letter(2)), **SIGNED),
    mail(letter(9), X_Mailer="Blaster 9"),
    BLOCKED,
]


def fill(site):
    """The model is ready only with its settled mail."""
    site.train()
    site.mark("spam", SPAM, BOB)
    site.mark("ham", mail(letter(2), **SIGNED), BOB)
    site.run("block", "--user", BOB, "blocked.example")
    site.run("thresholds", "--user", "carol@example.com", "--quarantine", "0.8", "--spam", "0.95")
    site.env["SPAMD_LEARNING__SETTLE_DAYS"] = "0.00001"
    site.start()
    for number in range(8):
        site.send(made_up(False, 100 + number))
    wait_until(lambda: json.loads(site.run("status", "--json"))["settled"] == 8)
    site.stop()
    del site.env["SPAMD_LEARNING__SETTLE_DAYS"]
    site.start()
    site.send(SPAM)
    site.send(made_up(False, 200))
    wait_until(lambda: sql(site, "SELECT id FROM unreported"))
    site.stop()


def said(site):
    """All that the commands show of a site."""
    for number, raw in enumerate(PROBES):
        (site.folder / f"probe{number}").write_bytes(raw)
    checked = site.run("check", "--json", "--user", BOB, *(f"probe{number}" for number in range(len(PROBES))))
    return {
        "verdicts": [
            [one["verdict"], one["reason"], one["probability"]]
            for one in map(json.loads, checked.splitlines())
        ],
        "status": json.loads(site.run("status", "--json")) | {"last_report_age": None},
        "labels": json.loads(site.run("feedback", "list", "--json", "--limit", "5")),
        "settled": json.loads(site.run("feedback", "list", "--json", "--source", "settled")),
        "held": site.held(),
        "history": json.loads(site.run("history", "--json")),
        "preferences": site.run("preferences"),
        "secrets": [*map(list, sql(site, "SELECT * FROM secrets ORDER BY name"))],
        "token": site.run("token"),
    }


def main(storage_format, command):
    folder, answers = FOLDER / storage_format, {}
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, closing(PostgreSQL()) as server:
        for name, url in ("sqlite", ""), ("postgresql", server.new_database()):
            site = Site(Path(scratch, name), [command])
            site.env |= SETTINGS | {"SPAMD_DATABASE_URL": url}
            fill(site)
            answers[name] = said(site)
            if url:
                dump = subprocess.check_output(["pg_dump", "--no-owner", url], text=True).splitlines(True)
                lines = (line for line in dump if not line.startswith(("--", "\\restrict", "\\unrestrict")))
                (folder / "postgresql.sql.gz").write_bytes(gzip.compress("".join(lines).encode()))
            else:
                site.run("backup", folder / "backup.gz")
                with tarfile.open(folder / "state.tar.xz", "w:xz") as archive:
                    archive.add(site.state, "state")
    (folder / "said.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
