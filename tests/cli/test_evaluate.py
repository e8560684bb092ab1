import mailbox
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.support import made_up, mail, write_corpus


def test_an_index_is_replayed_in_its_order_and_leaves_no_state(site):
    index = write_corpus(site.folder / "corpus", ham=190, spam=110)
    output = site.run(
        "evaluate", "--index", index, "--scores", "out", "--warm-up", 100, "--feedback", "reports"
    )
    scores = [line.split() for line in (site.folder / "out").read_text().splitlines()]
    assert [label for label, _ in scores] == index.read_text().split()[::2]
    assert max(len(score) for _, score in scores) > 15
    assert "Replayed 190 ham and 110 spam, with reports feedback." in output
    assert re.search(r"\(1-ROCA\)%: \d+\.\d{4} \(95% interval", output)
    assert "Errors after the first 100 messages" in output
    assert re.search(r"Ham called spam .* 0 of 1\d\d +0\.00% +0\.00 to \d\.\d\d%", output)
    assert not site.state.exists()


def test_folders_are_replayed_by_date_beside_the_earlier_filter(site):
    junk, inbox = mailbox.mbox(site.folder / "junk"), mailbox.Maildir(site.folder / "inbox")
    for box, day, said in ((junk, 4, "Yes"), (junk, 1, "No"), (inbox, 3, "Yes"), (inbox, 2, "No")):
        head = f"Received: by mx; {day} Mar 2020 10:00:00 +0000\nX-Spam-Status: {said}, score=1\n"
        box.add(head.encode() + made_up(box is junk, day).replace(b"\r", b""))
    junk.close()
    (site.folder / "inbox/new/empty").touch()
    done = site.attempt("evaluate", "--spam", "junk", "--ham", "inbox", "--scores", "out")
    assert (site.folder / "out").read_text().split()[::2] == ["spam", "ham", "ham", "spam"]
    assert "skipped: inbox/new/empty is empty" in done.stderr
    assert "Errors over all messages: too few follow the warm-up" in done.stdout
    assert "4 of those counted came before the model was ready" in done.stdout
    assert re.search(r"Ham flagged by SpamAssassin +1 of 2 .*\nHam flagged by spamd +0 of 2", done.stdout)
    assert re.search(r"Spam missed by SpamAssassin +1 of 2 .*\nSpam missed by spamd +2 of 2", done.stdout)


def test_one_class_gets_a_clear_word_and_still_a_report(site):
    mailbox.Maildir(site.folder / "account").add(made_up(False, 1))
    output = site.run("evaluate", "account", "--report", "report.html")
    assert "There is no spam here" in output
    assert re.search("Spam called ham +no such mail", output)
    assert "This needs both ham and spam." in (site.folder / "report.html").read_text()


def test_the_stored_feedback_is_read_and_left_as_it_was(site):
    site.train()
    before = (site.state / "spamd.db").read_bytes(), (site.state / "model/current").resolve()
    assert "Replayed 60 ham and 40 spam" in site.run("evaluate", "--stored")
    assert ((site.state / "spamd.db").read_bytes(), (site.state / "model/current").resolve()) == before


def test_the_report_is_one_private_page_in_which_mail_stays_text(site):
    index = write_corpus(site.folder / "corpus")
    (index.parent / "0000.eml").write_bytes(mail("Hello", subject="<script>alert(1)</script> {{ 7 * 7 }}"))
    index.write_text(index.read_text().partition("\n")[2] + "spam 0000.eml\n")
    output = site.run("evaluate", "--index", index, "--report", "report.html", "--compare")
    report = site.folder / "report.html"
    page = report.read_text()
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7 * 7 }}" in page
    assert "<script" not in page
    assert re.findall(r'(?:src|href)="([^,"]*)', page) == ["data:image/svg+xml;base64"] * 5
    assert report.stat().st_mode & 0o077 == 0
    for name in ("spamd", "k-NN, Jaccard", "QDA after SVD"):
        assert re.search(rf"^{name} +\d", output, re.MULTILINE)
        assert f"<td>{name}</td>" in page


def test_a_terminal_gets_progress_bars(site):
    ours, theirs = pty.openpty()
    command = [*site.command, "evaluate", "--index", write_corpus(site.folder / "corpus", ham=3, spam=2)]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert re.search(rb"Reading +\[#+\] +5/5.*Replaying +\[#+\] +5/5", shown, re.DOTALL)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "name the mail"),
        ("--stored --index corpus/index", "name the mail"),
        ("--stored", "no labels are stored yet"),
        ("--index corpus/index --ham corpus", "an index has its own order"),
        ("--index missing", "cannot read missing"),
        ("--spam missing", "found no messages"),
        ("--index corpus/index --report missing/report.html", "cannot write in the folder missing"),
        ("--index corpus/index --scores corpus/index", "a file of their own"),
        ("--index corpus/index --compare", "each half needs at least 5 of both"),
    ],
)
def test_bad_input_is_explained(site, arguments, complaint):
    index = write_corpus(site.folder / "corpus", ham=2, spam=2)
    before = index.read_text()
    done = site.attempt("evaluate", *arguments.split())
    assert done.returncode != 0
    assert complaint in done.stderr
    assert index.read_text() == before
    assert not site.state.exists()
