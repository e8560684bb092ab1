"""Finding the accounts of a mail root."""

import gzip
import os

import pytest

from spamd.sources.owners import owner_of_home
from spamd.sources.roles import Role, role_of_folder
from spamd.sources.roots import find_homes, read_home
from tests.sources.stores import RECEIVED, mbox, note, subjects, write

BOB, ARCHIVE = "bob@example.com", "archive@example.com"
MAILDIR = {"cur/1:2,": note("ham"), ".Junk/cur/1:2,": note("spam")}
LAYOUTS = {
    "Maildir++": MAILDIR,
    "fs": {"cur/1:2,": note("ham"), "Junk/cur/1:2,": note("spam")},
    "fs with INBOX": {"INBOX/cur/1:2,": note("ham"), "Junk/cur/1:2,": note("spam")},
    "with .INBOX": {".INBOX/cur/1:2,": note("ham"), ".Junk/cur/1:2,": note("spam")},
    "compressed": {name: gzip.compress(raw) for name, raw in MAILDIR.items()},
    "mbox": {"inbox": mbox(note("ham")), "Junk": mbox(note("spam"))},
}


def read(root, own_folders=False):
    """Each login's problem, or its subjects and whether they are spam."""
    return {
        account.login: account.problem
        or {subject: one.spam for one in account.folders for subject in subjects(one.messages)}
        for account in (read_home(home, print, own_folders) for home in find_homes(root))
    }


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("path", "login"),
    [
        ("vmail/example.com/bob", BOB),
        ("vmail/example.com/bob/Maildir", BOB),
        ("vmail/example.com/john.doe/mail", "john.doe@example.com"),
        ("vmail/example.com/mail", "mail@example.com"),
        ("vmail/bob@example.com", BOB),
        ("vmail/vmail1/example.com/b/o/b/bob-2024.01.31.12.00.00/Maildir", BOB),
        ("example.com/bob", BOB),
        ("home/bob/Maildir", "bob"),
        ("home/john.doe/mail", "john.doe"),
        ("home/vmail/example.com/bob", BOB),
    ],
)
def test_accounts_are_found_where_servers_put_them(tmp_path, path, login, layout):
    write(tmp_path / path, LAYOUTS[layout])
    if "example.com/" in path:  # a name that is also a folder's
        write(tmp_path / path.partition("example.com/")[0] / "example.com/archive", MAILDIR)
    found = read(tmp_path / path.partition("/")[0])
    assert found.keys() - {ARCHIVE} == {login}
    assert all(mail == {"ham": False, "spam": True} for mail in found.values())


def test_a_spool_is_each_users_inbox(tmp_path):
    files = {"bob": mbox(note("a"), note("b")), "junk": mbox(note("c")), "empty": b"", "bob.lock": b"1\n"}
    assert read(write(tmp_path / "var/mail", files)) == {
        "bob": {"a": False, "b": False},
        "junk": {"c": False},
    }


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("inside", ["", "Maildir"])
def test_one_account_is_no_root(tmp_path, layout, inside):
    write(tmp_path / "john.doe" / inside, LAYOUTS[layout])
    assert find_homes(tmp_path / "john.doe") == []


def test_what_users_keep_in_their_homes_is_no_account(tmp_path):
    for path in "eve/example.com/bob", "eve/vmail/bob@example.com", "e.ve/bob@example.com", "ann/Maildir":
        write(tmp_path / "home" / path, MAILDIR)
    write(tmp_path / "home/ann/mail/bob@example.com", MAILDIR)
    assert read(tmp_path / "home").keys() == {"ann"}


def test_a_linked_domain_is_read_once_under_its_real_name(tmp_path):
    write(tmp_path / "example.org/bob", MAILDIR)
    (tmp_path / "example.com").symlink_to("example.org")
    assert read(tmp_path).keys() == {"bob@example.org"}


@pytest.mark.servers  # it takes root to give files away
@pytest.mark.parametrize("link", ["Maildir", "Maildir/cur", "Maildir/cur/1:2,"])
def test_a_users_link_to_anothers_mail_is_not_followed(tmp_path, link):
    write(tmp_path / "elsewhere/Maildir", MAILDIR)
    (own := tmp_path / "home/eve" / link).parent.mkdir(parents=True)
    own.symlink_to(tmp_path / "elsewhere" / link)
    assert read(tmp_path / "home")["eve"]["ham"] is False
    os.lchown(own, 60001, 60001)
    assert "link to what is somebody else's" in read(tmp_path / "home")["eve"]


def test_an_account_that_cannot_be_read_says_why_and_spares_the_others(tmp_path):
    write(tmp_path / "example.com/bob", MAILDIR)
    write(
        tmp_path / "example.com/ann",
        {"mdbox/storage/dovecot.map.index.log": b"x", "Maildir/cur/1": note("a")},
    )
    write(tmp_path / "example.com/eve", {f"cur/{name}": b"CRYPTED\x03\x07\2\0" for name in range(3)})
    found = read(tmp_path)
    assert "mdbox" in found["ann@example.com"] and "encrypted" in found["eve@example.com"]
    assert all("--accounts" in found[f"{name}@example.com"] for name in ("ann", "eve"))
    assert found[BOB] == {"ham": False, "spam": True}


def test_a_message_that_its_owner_reads_meanwhile_is_still_found(tmp_path):
    home = write(tmp_path / "example.com/bob", {"new/1.host": note("a"), "cur/2.host:2,": note("b")})
    [inbox] = read_home(*find_homes(tmp_path), print, False).folders
    (home / "new/1.host").rename(home / "cur/1.host:2,S")
    (home / "cur/2.host:2,").rename(home / "cur/2.host:2,RS")
    assert sorted(subjects(inbox.messages)) == ["a", "b"]


@pytest.mark.parametrize(
    ("path", "flags", "is_ham"),
    [
        ("Projects/2026", [], True),
        ("INBOX/Receipts", [], True),
        ("Trash/Projects", [], False),
        ("Junk/Old", [], False),
        ("Drafts", [], False),
        ("Entwürfe", [], False),
        ("Learn-Spam", [], False),
        ("Work/Phishing samples", [], False),
        ("Everything", [rb"\all"], False),
        ("Scribbles", [rb"\drafts"], False),
    ],
)
def test_own_folders_are_ham_if_asked_and_if_they_hold_kept_mail(path, flags, is_ham):
    assert role_of_folder(path.split("/"), flags) is not Role.GOOD
    assert (role_of_folder(path.split("/"), flags, own_folders=True) is Role.GOOD) == is_ham


@pytest.mark.parametrize(("delivered", "owner"), [(BOB, BOB), ("ann@example.com", "bob")])
def test_delivery_headers_add_a_domain_but_name_nobody_else(tmp_path, delivered, owner):
    write(
        tmp_path / "home/bob/Maildir",
        {"cur/1": f"Delivered-To: {delivered}\n".encode() + RECEIVED + note("a")},
    )
    [home] = find_homes(tmp_path / "home")
    assert (
        owner_of_home(home.path, home.login, read_home(home, print, False).folders[0].messages, str) == owner
    )
