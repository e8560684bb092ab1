"""Stored mail through the real commands."""

import gzip

import zstandard

from tests.sources.stores import FROM_LINE, emlx, learned, mbox, note, takeout, thunderbird, write
from tests.support import made_up


def test_spam_that_thunderbird_or_gmail_put_away_is_not_learned_as_ham(site):
    files = {
        "Inbox": thunderbird("kept") + thunderbird("moved", "0009"),
        "All.mbox": takeout("inbox", "Inbox") + takeout("spam", "Spam") + takeout("trash", "Trash"),
    }
    write(site.folder, files)
    done = site.attempt("train", "--ham", *files)
    assert (done.returncode, learned(site)) == (0, {"kept": "ham", "inbox": "ham"})
    assert done.stderr.count("left out 1 message") == 3
    assert "Learned 0 ham and 1 spam; 1 were known" in site.run("train", "All.mbox", "--site", "--yes")
    assert learned(site)["spam"] == "spam"


def test_an_mbox_on_standard_input_is_split(site):
    box = mbox(note("a"), note("b") + b"A long line.\n" * 100_000, note("c"))
    assert "0 ham and 3 spam" in site.run("train", "--spam", stdin=box)
    assert [line.split()[-1] for line in site.run("check", "-", stdin=box).splitlines()] == [
        "-:1",
        "-:2",
        "-:3",
    ]
    for command in (["mark", "ham"], ["explain"]):
        assert "standard input holds 3 messages" in site.attempt(*command, "-", stdin=box).stderr
    assert "Forgot 3 labels" in site.run("forget", "-", stdin=gzip.compress(box))


def test_an_mbox_in_an_index_is_split_unless_scores_must_match_its_lines(site):
    files = {kind: mbox(*(made_up(kind == "spam", seed) for seed in range(3))) for kind in ("spam", "ham")}
    write(site.folder, files | {"index": b"spam spam\nham ham\n"})
    assert "3 ham and 3 spam" in site.run("train", "--index", "index")
    assert "Replayed 3 ham and 3 spam" in site.run("evaluate", "--index", "index")
    done = site.attempt("evaluate", "--index", "index", "--scores", "scores")
    assert done.returncode == 1
    assert "line 1: ./spam holds 3 messages" in done.stderr


def test_a_report_counts_whatever_the_sender_wrote(site):
    forged = b"X-Mozilla-Status: 0008\nX-Status: D\nX-Gmail-Labels: Inbox,Trash\n"
    site.mark("spam", FROM_LINE + forged + note("marked"))
    site.mark("ham", takeout("rescued", "Spam"))
    site.run("train", "--spam", stdin=FROM_LINE + forged + note("trained"))
    assert learned(site) == {"marked": "spam", "rescued": "ham", "trained": "spam"}


def test_every_stored_copy_is_the_message_that_was_reported(site):
    raw = note("a") + b"From me\n"
    site.mark("spam", raw)
    files = {
        "Maildir/cur/1.host:2,S": gzip.compress(raw),
        "Maildir/new/2.host": zstandard.compress(raw),
        "1.emlx": emlx(raw),
        "box.gz": gzip.compress(mbox(*[raw.replace(b"\nFrom ", b"\n>From ")] * 2)),
    }
    write(site.folder, files | {"moved": thunderbird("a", "0009") + b">From me\n" + thunderbird("b")})
    assert "0 spam; 5 were known" in site.run("train", "--spam", "Maildir", "1.emlx", "box.gz")
    assert "reason near-copy" in site.run("explain", "1.emlx")
    assert "Forgot 1 label" in site.run("forget", "moved")


def test_what_is_not_mail_is_never_learned(site):
    dbox = b"2 M1e C6b36e2a0\n\1\2N          00000000000000A0\n" + note("a")
    files = {"a.pdf": b"%PDF-1.4\n1 0 obj\n", "m.1": dbox, "notes.txt": b"Buy milk\n", "b.eml": note("b")}
    write(site.folder / "mail", files)
    done = site.attempt("train", "--ham", "mail")
    assert (done.returncode, done.stderr.count("skipped: "), "imaps://" in done.stderr) == (1, 3, True)
    assert "not a mail message" in site.attempt("mark", "spam", "mail/notes.txt").stderr
    assert "a PDF" in site.attempt("check", "-", stdin=files["a.pdf"]).stderr
    assert site.check(files["notes.txt"])["verdict"] == "ham"
    assert learned(site) == {"b": "ham"}


def test_scores_match_the_lines_of_an_index_of_single_messages(site):
    files = {
        "bare": b"No headers\n",
        "deleted": mbox(note("a", X_Status="D")),
        "a.eml": mbox(note("b"), note("c")),
    }
    write(site.folder, files | {"index": b"spam bare\nham deleted\nspam a.eml\n"})
    site.run("evaluate", "--index", "index", "--scores", "scores")
    assert (site.folder / "scores").read_text().split()[::2] == ["spam", "ham", "spam"]
