import pytest

from spamd.mail.attachments import summary
from spamd.mail.excerpt import GTUBE
from tests.checks.signals import signals_of
from tests.mail.attachments import files
from tests.mail.attachments.files import mail_with

CASES = {
    "plain.pdf": (files.pdf(), []),
    "plain.docx": (files.docx(), []),
    "plain.zip": (files.zipped({"a.txt": "words"}), []),
    "photo.jpg": (files.encoded(files.poster(0)), []),
    "locked.pdf": (files.locked_pdf(), ["encrypted"]),
    "locked.zip": (files.zipped({"a.txt": "words"}, encrypted=True), ["encrypted"]),
    "locked.7z": (files.seven_zip("a.txt", encrypted=True), ["encrypted"]),
    "locked.rar": (files.rar("a.txt", encrypted=True), ["encrypted"]),
    "locked.docx": (files.ole("EncryptedPackage"), ["encrypted"]),
    "locked.xls": (files.xls(encrypted=True), ["encrypted"]),
    "locked.odt": (files.odt(manifest="<m><manifest:encryption-data/></m>"), ["encrypted"]),
    "macros.docm": (files.docx(**{"word/vbaProject.bin": ""}), ["macros"]),
    "macros.doc": (files.ole("VBA"), ["macros"]),
    "code.png": (files.encoded(files.qr_code()), ["qr-code"]),
    "login.html": (files.page(extra="<script>go()</script>"), ["script", "page"]),
    "drawing.svg": (files.svg(), ["page"]),
    "page.pdf": (files.page(), ["page", "disguised"]),
    "invoice.pdf.js.": (b"run()", ["program"]),
    "unnamed": (b"MZ\x90\0", ["program"]),
    "program.iso": (files.iso("A.LNK"), ["program"]),
    "cut.pdf": (files.pdf()[:40], ["unreadable"]),
    "slow.pdf": (files.slow_pdf(), ["timeout"]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_files_signals(name):
    data, expected = CASES[name]
    assert signals_of(mail_with((name, data)).decode()) == [f"attachment.{one}" for one in expected]


def test_many_files_are_a_signal_but_not_many_copies_of_one():
    assert signals_of(mail_with(*[("a", b"%d" % number) for number in range(51)]).decode()) == [
        "attachment.many"
    ]
    assert signals_of(mail_with(*[("a", b"same")] * 51).decode()) == []


def test_gtube_is_found_in_a_file():
    assert signals_of(mail_with(("test.txt", GTUBE.encode())).decode()) == ["gtube.found"]


def test_a_fault_of_ours_leaves_the_other_checks_to_count(monkeypatch):
    monkeypatch.setattr(summary, "read_attachments", None)
    raw = mail_with(("a.pdf", files.pdf()), text=GTUBE)
    assert signals_of(raw.decode()) == ["gtube.found", "attachment.temperror"]
