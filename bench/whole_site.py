"""Training a whole site from its mail root: python -m bench.whole_site [MESSAGES [ACCOUNTS]]

The mail is the corpora's, with new headers and a line of its own in each copy. A tenth of the ham went to
several accounts. The largest account has some forty times the mail of the smallest.
"""

import os
import random
import re
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import psutil

from bench.rig import entries, megabytes, row, scratch_folder
from spamd.mail.message import read_head
from tests.support import Site, letter

DOMAINS = ("example.com", "example.net", "example.org")
HAM = {"spamassassin": 3, "erofs": 3, "wanted": 1.5, "subscribed": 1.5, "templates": 1}  # by weight
SPAM = {"phishing": 5, "junk": 3, "spamassassin": 1, "erofs": 1}
FOLDERS = {"": 55, ".Archive": 20, ".Sent": 10, ".Junk": 15}
SHARED = 0.1
YEAR = 365 * 86400

_REPLACED = re.compile(r"(?im)^(?:message-id|date|to|delivered-to):.*\n?(?:[ \t].*\n?)*")


def templates(weights: dict[str, float], spam: bool) -> list[list[tuple[bytes, bytes]]]:
    def split(raw: bytes) -> tuple[bytes, bytes]:
        raw, head, start = read_head(raw)
        return _REPLACED.sub("", head).strip("\n").encode(errors="replace"), raw[start:]

    return [[split(one.read()) for is_spam, one in entries(name) if is_spam == spam] for name in weights]


def write_root(root: Path, messages: int, accounts: int) -> int:
    """Gives the bytes written."""
    chance, written, last_ham = random.Random(0), 0, b""
    pools = {False: (templates(HAM, False), [*HAM.values()]), True: (templates(SPAM, True), [*SPAM.values()])}
    users = [f"user{number}@{DOMAINS[number % len(DOMAINS)]}" for number in range(accounts)]
    homes = {user: root.joinpath(*reversed(user.split("@")), "Maildir") for user in users}
    for home in homes.values():
        for folder in FOLDERS:
            (home / folder / "cur").mkdir(parents=True)
    owners = chance.choices(users, [40 ** chance.random() for _ in users], k=messages)
    for number, user in enumerate(owners):
        [folder] = chance.choices([*FOLDERS], [*FOLDERS.values()])
        arrived = time.time() - YEAR * (1 - number / messages)
        head, body = chance.choice(chance.choices(*pools[folder == ".Junk"])[0])
        own = f"\nMessage-ID: <{number}@bench.example>\nDate: {formatdate(arrived)}\nTo: {user}\n\n"
        line = b"" if b"base64" in head.lower() else letter(number, 12).encode() + b"\n"
        raw = head + own.encode() + line + body
        if folder != ".Junk":
            raw = last_ham = last_ham if last_ham and chance.random() < SHARED else raw
        file = homes[user] / folder / f"cur/{arrived:.0f}.M{number}.bench:2,S"
        written += file.write_bytes(f"Delivered-To: {user}\n".encode() + raw)
    return written


def measure(site: Site, root: Path) -> tuple[str, ...]:
    """Seconds, CPU seconds and the peak of memory, of all its processes. The bar shows on a terminal."""
    started, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0.0
    command, helpers = [*site.command, "train", "--yes", str(root)], {}
    with (site.folder / "said").open("w") as said:
        process = subprocess.Popen(command, env=site.environment, stdout=said)
        while process.poll() is None:
            try:
                peak = max(peak, megabytes(process.pid))
                for child in psutil.Process(process.pid).children():  # nobody waits for the readers' helpers
                    helpers |= {one.pid: sum(one.cpu_times()[:4]) for one in child.children()}
            except psutil.Error:
                pass
            time.sleep(1)
    assert process.returncode == 0
    seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - before + sum(helpers.values())
    [learned] = re.findall("Learned .*", (site.folder / "said").read_text())
    return f"{seconds:.0f}", f"{cpu:.0f}", f"{peak:.0f}", learned


def main(messages: int = 300_000, accounts: int = 300) -> None:
    with scratch_folder() as folder:
        written = write_root(folder / "vmail", messages, accounts)
        print(f"{accounts:,} accounts, {messages:,} messages, {written / 1e9:.1f} GB")
        row("Run", "Seconds", "CPU seconds", "Memory (PSS), MB", "")
        site = Site(folder / "site")
        row("First", *measure(site, folder / "vmail"))
        row("Again", *measure(site, folder / "vmail"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
