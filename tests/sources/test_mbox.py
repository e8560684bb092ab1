import random

import pytest

from spamd.sources.files import find_all, find_messages
from tests.sources.stores import FROM_LINE, identities, mbox, note, subjects, takeout, thunderbird, write


@pytest.fixture
def kept(tmp_path):
    def find(content, spam=False):
        return subjects(find_messages(str(write(tmp_path, {"box": content}) / "box"), spam=spam))

    return find


def forwarding(subject, attached, closed=True):
    head = f'Subject: {subject}\nContent-Type: multipart/mixed;\n boundary="cut"\n\n'.encode()
    return head + b"--cut\nContent-Type: message/rfc822\n\n" + attached + (b"--cut--\n" if closed else b"")


def counted(subject, body, length=None):
    return f"Subject: {subject}\nContent-Length: {length or len(body)}\n\n".encode() + body


@pytest.mark.parametrize("spam", [True, False, None])
def test_what_thunderbird_has_moved_or_deleted_is_left_out(kept, spam):
    box = thunderbird("a") + thunderbird("moved", "8009") + thunderbird("deleted", status2="00210000")
    assert kept(box + thunderbird("b", "0017", "10000000"), spam) == ["a", "b"]


def test_what_mutt_has_deleted_and_the_folders_own_first_message_are_left_out(kept):
    own = note("DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", X_IMAP="1790000000 0000000003")
    assert kept(mbox(own, note("a", X_Status="AF"), note("b", X_Status="AD"), note("c"))) == ["a", "c"]


@pytest.mark.parametrize(
    "labels",
    [
        "Spam",
        "Inbox,Trash,Opened",
        '"Clients, old",Category Promotions,\n Spam',
        "=?UTF-8?Q?Ge=C3=B6ffnet,Papier?=\n =?UTF-8?Q?korb?=",
        "=?UTF-8?B?6L+35oOR44Oh44O844Or?=",
        "Корзина",
        '"\\\\Trash"',
    ],
)
def test_takeouts_spam_and_trash_are_never_ham(kept, labels):
    assert kept(takeout("a", 'Inbox,"Not, Spam"') + takeout("b", labels) + takeout("c", "Work")) == ["a", "c"]


def test_labels_in_an_unknown_language_are_not_ham(kept):
    assert kept(takeout("a", "Pósthólf") + takeout("b", "Ruslpóstur")) == []


def test_a_whole_takeout_is_not_spam_but_one_exported_label_can_be(kept):
    assert kept(takeout("a", "Inbox") + takeout("b", "Spam") + takeout("c", "Trash"), spam=True) == ["b"]
    assert kept(takeout("a", "Inbox,Missed") + takeout("b", "Missed"), spam=True) == ["a", "b"]


def test_a_senders_own_notes_do_not_save_spam_from_being_learned(kept):
    forged = [{"X_Mozilla_Status": "0008"}, {"X_Gmail_Labels": "Inbox"}, {"X_Gmail_Labels": "Spam"}]
    box = mbox(*(note(str(number), **headers) for number, headers in enumerate(forged)))
    assert kept(box, spam=True) == ["0", "1", "2"]


def test_mail_that_a_program_has_marked_as_junk_is_not_ham(kept):
    box = mbox(note("a", X_Keywords="NonJunk"), note("b", X_Keywords="$Forwarded Junk"))
    assert (kept(box), kept(box, spam=True)) == (["a"], ["a", "b"])


@pytest.mark.parametrize("holding", [forwarding, counted])
@pytest.mark.parametrize("attached", [1, 5])
def test_a_message_keeps_the_unquoted_from_lines_of_its_own_body(kept, holding, attached):
    outer = holding("outer", mbox(*[note("inner")] * attached))
    assert kept(outer) == kept(FROM_LINE + outer) == ["outer"]
    assert kept(mbox(note("a"), outer, outer, note("b"))) == ["a", "outer", "outer", "b"]


def test_a_wrong_length_or_an_open_boundary_swallows_no_other_mail(kept):
    messages = [counted("a", b"Hi\n", 200), forwarding("b", note("x"), closed=False), note("c")]
    messages += [forwarding("d", note("x")), counted("e", b"Hi\n", 10**9), note("f")]
    assert kept(mbox(*messages)) == [*"abcdef"]


def test_any_body_comes_back_with_the_identity_it_was_scanned_with(tmp_path):
    chance = random.Random(1)
    lines = [FROM_LINE, b">" + FROM_LINE, b"\n", b"Subject: x\n", b"From \n", b"X-Status: D\n", b"--cut--\n"]
    messages = [note(str(number)) + b"".join(chance.choices(lines, k=8)) for number in range(200)]
    write(tmp_path, {"box": mbox(*(raw.replace(b"\nFrom ", b"\n>From ") for raw in messages))})
    assert identities(stored.read() for stored in find_all(str(tmp_path / "box"))) == identities(messages)
