import gzip
import mailbox

import pytest

from spamd import SpamdError
from spamd.sources.accounts import local_folders
from spamd.sources.roles import LABELS, role_of_folder
from tests.sources.stores import emlx, mbox, note, subjects, takeout, thunderbird, write


def taught(root):
    """The subjects of the ham, and of the spam."""
    folders = local_folders(root, print)
    return tuple(
        sorted(subject for one in folders if one.spam is spam for subject in subjects(one.messages))
        for spam in (False, True)
    )


@pytest.mark.parametrize(
    ("folder", "spam"),
    [
        *((name, True) for name in ("Junk", "INBOX/Spam", "Junk E-mail", "Courrier indésirable")),
        *((name, True) for name in ("[Gmail]/Spam", "Inde\u0301sirables")),
        *((name, False) for name in ("INBOX", "Sent Items", "INBOX/Gesendet", "Archive/2026")),
        *((name, False) for name in ("[Gmail]/Sent Mail", "Posteingang")),
        *((name, None) for name in ("Trash", "Drafts", "INBOX/Trash", "Not Spam", "Projects")),
        *((name, None) for name in ("Archive/Trash", "Archive/Spam/2026", "Trash/Inbox")),
    ],
)
def test_a_folder_teaches_only_what_its_name_makes_certain(folder, spam):
    assert LABELS.get(role_of_folder(folder.split("/"))) is spam


def test_a_junk_folder_that_is_given_as_the_account_is_not_taken_for_the_inbox(tmp_path):
    inbox = mailbox.Maildir(tmp_path / ".maildir")
    for name in ("Junk", "Trash"):
        inbox.add_folder(name)
    roots = (tmp_path / ".maildir" / name for name in ("", ".Junk", ".Trash"))
    assert [local_folders(root, print)[0].spam for root in roots] == [False, True, None]


def test_a_thunderbird_profile_sorts_itself(tmp_path):
    boxes = {
        "ImapMail/host/INBOX-1": thunderbird("inbox") + thunderbird("junk", "0009"),
        "ImapMail/host/[Gmail].sbd/Spam": thunderbird("junk") + thunderbird("rescued", "0009"),
        "Mail/Local Folders/Archives": b"",
        "Mail/Local Folders/Archives.sbd/2026": thunderbird("old"),
        "Mail/Local Folders/Junk": thunderbird("rescued too", "0009"),
        "Mail/Local Folders/Trash.sbd/Inbox": thunderbird("thrown away"),
    }
    others = {f"{name}.msf": b"// <!-- <mdb:mork" for name in boxes} | {"prefs.js": b"user_pref();"}
    assert taught(write(tmp_path, boxes | others)) == (["inbox", "old"], ["junk"])


def test_thunderbirds_maildirs_sort_themselves(tmp_path):
    files = {f"{name}/cur/1.eml": thunderbird(name) for name in ("INBOX", "Junk", "Work", "Sent.sbd/2026")}
    files |= {"INBOX/cur/2.eml": thunderbird("gone", "0009"), "INBOX.msf": b"", "Work.msf": b""}
    assert taught(write(tmp_path, files)) == (["INBOX", "Sent.sbd/2026"], ["Junk"])
    assert taught(tmp_path / "Work") == ([], [])


def test_apple_mails_folders_and_exports_sort_themselves(tmp_path):
    files = {
        "V10/A1/INBOX.mbox/B2/Data/3/Messages/3001.emlx": emlx(note("inbox")),
        "V10/A1/INBOX.mbox/Info.plist": b"<?xml",
        "V10/A1/INBOX.mbox/Junk.mbox/B2/Data/Messages/2.emlx": emlx(note("junk")),
        "V10/A1/Deleted Messages.mbox/B2/Data/Messages/3.emlx": emlx(note("deleted")),
        "Sent Messages.mbox/mbox": mbox(note("sent"), note("sent too")),
        "Sent Messages.mbox/table_of_contents": b"\0\r\xbb\xa0",
    }
    assert taught(write(tmp_path, files)) == (["inbox", "sent", "sent too"], ["junk"])


def test_takeout_sorts_itself_by_the_labels_that_google_wrote(tmp_path):
    messages = [
        takeout("inbox", "Posteingang,Wichtig"),
        takeout("sent", "=?UTF-8?Q?Archiv=C3=A9s,Envoy=C3=A9?="),
        takeout("spam", "Spam", X_Gmail_Labels="Inbox"),
        takeout("trash", "Inbox,Trash", X_Gmail_Labels="Spam"),
        takeout("draft", "Drafts"),
        takeout("says good", "", X_Gmail_Labels="Inbox"),
        takeout("says spam", "Inbox", X_Gmail_Labels="Spam"),
    ]
    write(tmp_path, {"Mail/All mail.mbox": b"".join(messages)})
    assert taught(tmp_path) == taught(tmp_path / "Mail/All mail.mbox") == (["inbox", "sent"], ["spam"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("box", mbox(b"X-Gmail-Labels: Inbox\nSubject: forged\n\nHi\n"), "--spam or --ham"),
        ("box", mbox(note("forged", X_Gmail_Labels="Inbox"), from_line=b"From 1@xxx \n"), "--spam or --ham"),
        ("box", takeout("a", "Pósthólf") + takeout("b", "Ruslpóstur"), "--spam or --ham"),
        ("mail.pst", b"!BDN\0", "readpst"),
        ("mdbox/mailboxes/INBOX/dbox-Mails/dovecot.index", b"\7", "mdbox format.*imaps://"),
    ],
    ids=range(5),
)
def test_what_cannot_be_sorted_is_refused(tmp_path, name, content, cause):
    with pytest.raises(SpamdError, match=cause):
        taught(write(tmp_path, {name: content}) / name.split("/")[0])


def test_a_folder_of_mboxes_sorts_itself(tmp_path):
    files = {"inbox": mbox(note("a")), "Archive/2026.gz": gzip.compress(mbox(note("b"))), "sent": b""}
    write(tmp_path, files | {"spam": mbox(note("c")), "lists": mbox(note("d")), "notes.txt": b"Buy milk"})
    assert taught(tmp_path) == (["a", "b"], ["c"])
