"""How long Dovecot takes to move many messages to Junk, and how soon one move changes a verdict."""

import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.daemon.running import is_known_spam
from tests.servers.conftest import Lab
from tests.servers.mail_servers import BOB
from tests.support import Site, letter, mail, wait_until

MANY, SINGLE = 2000, 30


def move_many(dovecot, target):
    dovecot.messages(BOB)  # which makes the Maildir
    for number in range(MANY):
        file = dovecot.folder / f"mail/{BOB}/Maildir/cur/{target}{number}.lab:2,"
        file.write_bytes(mail(letter(f"{target} {number}", 300)))
        shutil.chown(file, "nobody")
    with dovecot.imap(BOB) as client:
        client.sock.settimeout(600)
        client.create(target)
        started = time.monotonic()
        assert client.uid("MOVE", "1:*", target)[0] == "OK"
        return time.monotonic() - started


def move_one(site, dovecot, seed):
    dovecot.append(BOB, "INBOX", raw := mail(letter(seed)))
    with dovecot.imap(BOB) as client:
        started = time.monotonic()
        client.uid("MOVE", "*", "Junk")
        while not is_known_spam(site, raw, BOB):
            time.sleep(0.003)
        return time.monotonic() - started


def main():
    folder = Path(tempfile.mkdtemp(prefix="lab", dir="/tmp"))
    folder.chmod(0o755)
    site = Site(folder / "site")
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder)
        cleanup.callback(site.stop)
        lab = Lab(site, folder, cleanup)
        site.train()
        site.start()
        wait_until((folder / "tell.spool").exists)
        dovecot = lab.dovecot()
        many = {target: move_many(dovecot, target) for target in ("Archive", "Junk")}
        single = [move_one(site, dovecot, seed) for seed in range(SINGLE)]
    for target, seconds in many.items():
        print(f"{MANY:,} messages to {target}: {seconds:.1f} s")
    print(f"From one move to a changed verdict, median: {1000 * statistics.median(single):.0f} ms")


if __name__ == "__main__":
    main()
