"""Mail goes through the daemon by SMTP, somebody marks it, and the next one is caught."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from spamd.mail.headers import to_crlf
from tests.support import Site, corpus, letter, made_up, mail, near_copy, wait_until

ROOT = Path(__file__).parent.parent
STAMP = re.compile(rb"(?m)^X-Spam(?:d-Verdict|-Flag|-Status|-Level):.*\n")

BOSS = "This is urgent: please send me the project report before the meeting, number {}."
FRIEND = "Thanks a million for dinner, and for the garden photos from weekend {}!"
ADVANCE_FEE = """Dear {}, this is urgent. I am the widow of a minister, and I ask you to help me move
{} million dollars out of my country. Please send me your bank details, and a third will be yours."""


def verdict(delivered):
    return re.match(rb"X-Spamd-Verdict: (\w+);", delivered)[1].decode()


def main_job(site):
    site.start()
    first = site.send(mail(letter(1)))
    assert verdict(first) == "ham"
    site.mark("spam", first, "bob@example.com")
    assert verdict(site.send(mail(near_copy(letter(1)), sender="new@example.net"))) == "spam"


def test_mark_it_once_and_the_next_is_caught(site):
    main_job(site)


def test_after_one_report_an_advance_fee_letters_like_is_spam_and_the_boss_and_friends_stay_ham(site):
    for number in range(30):
        for name, raw in {
            f"ham/boss{number}": mail(BOSS.format(number), "Urgent", "boss@example.com"),
            f"ham/friend{number}": mail(FRIEND.format(number), "Thanks", "friend@example.org"),
            f"spam/{number}": made_up(True, number),
        }.items():
            (site.folder / name).parent.mkdir(exist_ok=True)
            (site.folder / name).write_bytes(raw)
    assert "is ready" in site.run("train", "--ham", "ham", "--spam", "spam")
    site.start()

    first = site.send(mail(ADVANCE_FEE.format("friend", "ten"), "Urgent", "widow@example.net"))
    assert verdict(first) == "ham"
    site.mark("spam", first, "bob@example.com")
    assert (
        verdict(site.send(mail(ADVANCE_FEE.format("Sir", "25"), "Very urgent", "heir@example.info")))
        == "spam"
    )
    assert (
        verdict(
            site.send(
                mail("Urgent: the meeting has moved, please tell the project.", sender="boss@example.com")
            )
        )
        == "ham"
    )
    assert (
        verdict(site.send(mail("A million thanks for the birthday photos!", sender="friend@example.org")))
        == "ham"
    )


def test_held_mail_is_listed_shown_released_and_deleted(site):
    site.env["SPAMD_ACTIONS__SPAM"] = "hold"
    site.mark("spam", mail(letter(1)))
    site.start()
    raw = mail(near_copy(letter(1)) + "\n.\n")
    assert site.send(raw, "bob@example.com", "carol@example.com") is None
    ids = {row["user"]: row["id"] for row in site.held()}
    assert site.attempt("quarantine", "show", ids["bob@example.com"]).raw == raw
    site.run("quarantine", "release", ids["bob@example.com"])
    site.run("quarantine", "delete", "--yes", ids["carol@example.com"])
    assert ([STAMP.sub(b"", copy) for copy in site.delivered()], site.held()) == ([raw], [])
    assert verdict(site.send(mail(near_copy(letter(1), 2)))) == "ham"


def test_a_site_whose_users_only_report_spam_learns_its_ham_by_itself(site):
    site.env |= {
        "SPAMD_LEARNING__SETTLE_DAYS": "0.00001",
        "SPAMD_MODEL__MIN_HAM": "2",
        "SPAMD_MODEL__MIN_SPAM": "1",
    }
    site.mark("spam", made_up(True, 0), "bob@example.com")
    site.start()
    for seed in range(10):
        site.send(mail(letter(seed)))
    assert wait_until(lambda: "The model is ready" in site.run("status"))


@pytest.mark.corpora
def test_real_mail_is_delivered_or_held_exactly_once_and_unaltered(site):
    folder = corpus("spamassassin")
    entries = [line.split() for line in (folder / "index").read_text().splitlines()]
    (site.folder / "index").write_text(
        "".join(f"{label} {folder / path}\n" for label, path in entries[:3000])
    )
    site.env["SPAMD_ACTIONS__QUARANTINE"] = "hold"
    site.run("train", "--index", "index")
    site.start()
    sent = [
        to_crlf((folder / path).read_bytes()).removesuffix(b"\r\n") + b"\r\n" for _, path in entries[3000:]
    ]
    with site.smtp() as client:
        for raw in sent:
            client.sendmail("ann@example.org", ["bob@example.com"], raw)
    held = site.held()
    flagged = sum(b"X-Spam-Flag: YES" in raw for raw in site.delivered())
    assert len(held) > 10
    assert flagged > 300
    site.run("quarantine", "release", *(row["id"] for row in held))

    def unstamped(raw):
        head, blank, body = raw.partition(b"\r\n\r\n")
        return re.sub(rb"(?im)^X-Spamd?-[^\n]*\n(?:[ \t][^\n]*\n)*", b"", head + blank) + body

    assert Counter(map(unstamped, site.delivered())) == Counter(map(unstamped, sent))


@pytest.mark.corpora
def test_every_file_of_every_corpus_is_judged(site):
    site.train()
    files = [path for path in corpus(".").rglob("*") if path.is_file()]
    assert len(site.attempt("check", corpus(".")).stdout.splitlines()) >= len(files) > 23_000


@pytest.mark.install
@pytest.mark.parametrize("way", ["wheel", "locked"])
def test_an_installed_copy_does_the_main_job_outside_the_checkout(tmp_path, way):
    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path)

    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "venv")
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    package = next(tmp_path.glob("dist/*.whl")) if way == "wheel" else f"git+{ROOT.as_uri()}"
    install = python, "-m", "pip", "install", "--quiet", "--no-compile"
    if way == "locked":  # as the manual and the image do it
        run(*install, "-r", ROOT / "requirements.lock")
    run(*install, *["--no-deps"] * (way == "locked"), package)
    run(python, "-m", "pip", "check")
    site = Site(tmp_path / "site", [python.with_name("spamd")])
    try:
        main_job(site)
        assert "spamd" in site.run("setup", "exim")
    finally:
        site.stop()
