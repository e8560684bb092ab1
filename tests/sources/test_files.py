import mailbox
import os

import pytest

from spamd import SpamdError
from spamd.mail.message import read_message
from spamd.sources.files import find_messages, read_index
from tests.sources.stores import FROM_LINE, emlx, mbox, note, subjects, thunderbird, write
from tests.support import made_up, mail


def identities(path):
    return [read_message(stored.read()).identity for stored in find_messages(str(path))]


@pytest.mark.parametrize(
    "saved",
    [
        bytes,
        lambda raw: b"\xef\xbb\xbf\r\n" + raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
    ],
)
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


def test_an_index_splits_an_mbox_and_gives_a_single_message_whatever_it_says(tmp_path):
    files = {
        "box": thunderbird("a") + thunderbird("gone", "0009") + thunderbird("b"),
        "one": mbox(note("c", X_Status="D")),
        "d.eml": mbox(note("d"), note("quoted")),
        "index": b"spam one\nham box\nham d.eml\n",
    }
    said = []
    entries = read_index(write(tmp_path, files) / "index", said.append)
    assert subjects(stored for _, stored in entries) == ["c", "a", "b", "d"]
    assert [spam for spam, _ in entries] == [True, False, False, False]
    assert said == [f"{tmp_path}/box: left out 1 message marked as deleted or moved"]


def test_an_mbox_that_is_named_as_a_message_is_pointed_out(tmp_path):
    said = []
    write(tmp_path, {"a.eml": mbox(note("a"), note("b"))})
    assert subjects(find_messages(str(tmp_path / "a.eml"), said.append)) == ["a"]
    assert "if it is an mbox, rename it" in said[0]


def test_a_pipe_is_split_too():
    reading, writing = os.pipe()
    os.write(writing, mbox(note("a"), note("b")))
    os.close(writing)
    found = find_messages(f"/dev/fd/{reading}")
    os.close(reading)
    assert subjects(found) == ["a", "b"]


def test_an_mbox_that_is_compacted_meanwhile_gives_no_pieces_of_mail(tmp_path):
    write(tmp_path, {"box": mbox(note("a long subject"), note("b"), note("c"))})
    found = find_messages(str(tmp_path / "box"))
    write(tmp_path, {"box": mbox(note("b"), note("c"))})
    with pytest.raises(SpamdError, match="changed while it was read"):
        found[1].read()


def test_a_message_is_not_taken_for_a_servers_own_file_by_its_name(tmp_path):
    write(tmp_path, {"courier-parcel.eml": note("a"), "courierimapuiddb": b"1 2 3", "dovecot.index": b"\7\3"})
    assert subjects(find_messages(str(tmp_path))) == ["a"]


@pytest.mark.parametrize(("spam", "kept"), [(False, ["inbox", "work"]), (True, ["junk"])])
@pytest.mark.parametrize(
    ("layout", "store"),
    [
        ("Mail/{}", lambda raw: FROM_LINE + raw),
        ("{}.mbox/mbox", lambda raw: FROM_LINE + raw),
        ("{}.mbox/1F/Data/Messages/1.emlx", emlx),
        ("{}/cur/1.eml", bytes),
    ],
)
def test_a_tree_of_folders_is_not_learned_as_all_one_kind(tmp_path, layout, store, spam, kept):
    names = ("Inbox", "Junk", "Trash", "Work")
    write(tmp_path, {layout.format(name): store(note(name.lower())) for name in names})
    said = []
    assert subjects(find_messages(str(tmp_path), said.append, spam)) == kept
    assert len(said) == len(names) - len(kept)
