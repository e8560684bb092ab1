import gzip
import mailbox

import pytest

from spamd import SpamdError
from spamd.mail.message import read_message
from spamd.sources import accounts
from spamd.sources.files import find_messages, read_index
from tests.support import made_up, mail


def identities(path):
    return [read_message(stored.read()).identity for stored in find_messages(str(path))]


@pytest.mark.parametrize("saved", [bytes, lambda raw: b"\xef\xbb\xbf\r\n" + raw.replace(b"\n", b"\r\n")])
def test_an_mbox_gives_its_messages_whole(tmp_path, saved):
    messages = [mail("One.\n\nFrom here on\nNote: this"), mail("Two"), mail("Three")]
    box = mailbox.mbox(tmp_path / "box")
    for raw in messages:
        box.add(raw.replace(b"\r\n", b"\n"))
    box.close()
    (tmp_path / "box").write_bytes(saved((tmp_path / "box").read_bytes()))
    assert identities(tmp_path / "box") == [read_message(raw).identity for raw in messages]


def test_one_message_with_a_from_line_is_not_split_at_its_own_text(tmp_path):
    (tmp_path / "one").write_bytes(
        b"From a@b Sat Jan  2 10:00:00 2027\nSubject: x\n\nHi.\n\nFrom what I see,\nNote: no\n"
    )
    assert len(identities(tmp_path / "one")) == 1


def test_a_maildir_gives_its_own_mail_without_junk_bookkeeping_or_deleted_mail(tmp_path):
    box = mailbox.Maildir(tmp_path / "Maildir")
    box.add(made_up(False, 1))
    box.add_folder("Junk").add(made_up(True, 1))
    for name in ("dovecot-uidlist", "tmp/half", "cur/1.host:2,ST"):
        (tmp_path / "Maildir" / name).write_bytes(made_up(True, 2))
    assert identities(tmp_path / "Maildir") == [read_message(made_up(False, 1)).identity]


def test_an_index_works_as_windows_saves_it(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a b.eml").write_bytes(mail("hi"))
    (tmp_path / "index").write_bytes(
        b"\xef\xbb\xbfSPAM data\\a b.eml \r\n\r\n# note\r\nHam\tdata/a b.eml\r\n"
    )
    entries = read_index(tmp_path / "index")
    assert [(spam, stored.read()) for spam, stored in entries] == [(True, mail("hi")), (False, mail("hi"))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"junk a.eml", "line 1: expected"), (b"\nspam gone.eml", "line 2: cannot read"), (b"", "no messages")],
)
def test_a_bad_index_names_its_fault(tmp_path, content, cause):
    (tmp_path / "index").write_bytes(content)
    with pytest.raises(SpamdError, match=cause):
        read_index(tmp_path / "index")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(mail("hi"), mtime=0), "compressed"),
        ("Subject: x".encode("utf-16"), "UTF-16"),
        (b"\r\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a mail message"),
    ],
)
def test_a_file_that_is_not_a_message_is_named_as_what_it_is(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(SpamdError, match=cause):
        identities(tmp_path / "file")


@pytest.mark.parametrize(
    ("folder", "spam"),
    [
        *(
            (name, True)
            for name in ("Junk", "INBOX/Spam", "Junk E-mail", "Courrier indésirable", "[Gmail]/Spam")
        ),
        *((name, False) for name in ("INBOX", "Sent Items", "INBOX/Gesendet", "Archive/2026")),
        *((name, None) for name in ("Trash", "Drafts", "INBOX/Trash", "Not Spam", "Projects")),
    ],
)
def test_a_folder_teaches_only_what_its_name_makes_certain(folder, spam):
    assert accounts.label_of(folder.split("/")) is spam


def test_a_junk_folder_that_is_given_as_the_account_is_not_taken_for_the_inbox(tmp_path):
    inbox = mailbox.Maildir(tmp_path / ".maildir")
    for name in ("Junk", "Trash"):
        inbox.add_folder(name)
    roots = (tmp_path / ".maildir" / name for name in ("", ".Junk", ".Trash"))
    assert [accounts.maildir_folders(root)[0].spam for root in roots] == [False, True, None]
