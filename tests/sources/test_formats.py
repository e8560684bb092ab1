import bz2
import gzip
import io
import lzma
import random
import tarfile

import lz4.block
import lz4.frame
import pytest
import zstandard

from spamd import SpamdError
from spamd.sources import contents, formats
from spamd.sources.files import find_all, find_messages, read_one
from tests.sources.stores import emlx, identities, mbox, note, subjects, write


def dovecot_lz4(raw):
    pieces = (raw[start : start + 2**16] for start in range(0, len(raw), 2**16))
    blocks = (lz4.block.compress(piece, store_size=False) for piece in pieces)
    return b"Dovecot-LZ4\r*\x9b\xc5\0\1\0\0" + b"".join(len(block).to_bytes(4) + block for block in blocks)


def in_two_frames(raw):
    return zstandard.compress(raw[:50]) + zstandard.compress(raw[50:])


def tar(raw):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("Takeout/Mail/All.mbox")
        member.size = len(raw)
        archive.addfile(member, io.BytesIO(raw))
    return file.getvalue()


packers = pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, in_two_frames, lz4.frame.compress, dovecot_lz4]
)


@pytest.fixture
def read(tmp_path):
    def read_all(content, name="file"):
        write(tmp_path, {name: content})
        return [stored.read() for stored in find_messages(str(tmp_path / name), spam=True)]

    return read_all


@packers
def test_compressed_mail_is_read(read, pack):
    messages = [note("a"), note("b") + b"A long line.\n" * 100_000, note("c")]
    assert read(pack(messages[1]), "cur/1.host:2,S") == read(pack(messages[1])) == [messages[1]]
    assert identities(read(pack(mbox(*messages)))) == identities(messages)


@packers
@pytest.mark.parametrize("content", [note("a"), mbox(note("a"), note("b"))], ids=["message", "mbox"])
def test_compressed_mail_that_is_cut_short_is_refused(read, pack, content):
    with pytest.raises(SpamdError, match="damaged or cut short"):
        read(pack(content)[:-9])


@packers
def test_unpacking_stops_at_the_limit(read, pack, monkeypatch):
    monkeypatch.setattr(formats, "MESSAGE_BYTES", 2**20)
    monkeypatch.setattr(contents, "UNPACKED_MBOX_BYTES", 2**21)
    with pytest.raises(SpamdError, match="unpacks to more than 1 MiB"):
        read(pack(note("a") + b"x" * 2**20))
    with pytest.raises(SpamdError, match="unpacks to more than 2 MiB"):
        read(pack(mbox(*[note("a") + b"x" * 2**19] * 4)))


def test_a_file_above_the_limit_is_not_read(tmp_path):
    with (tmp_path / "a.eml").open("wb") as file:
        file.write(note("a"))
        file.truncate(formats.MESSAGE_BYTES + 1)
    with pytest.raises(SpamdError, match="larger than 128 MiB"):
        read_one(str(tmp_path / "a.eml"), "")


def test_an_emlx_gives_its_message_alone(read):
    assert read(emlx(note("a")), "1.emlx") == read(emlx(note("a"))) == [note("a")]


def test_apple_mails_deleted_junk_and_partial_messages_are_not_ham(tmp_path):
    flags = {"read": 1, "deleted": 3, "junk": 1 << 24, "rescued": 3 << 24}
    files = {f"Data/Messages/{name}.emlx": emlx(note(name), bits) for name, bits in flags.items()}
    files |= {"Data/Messages/5.partial.emlx": emlx(note("partial")), "Data/Attachments/5/2/a.eml": note("x")}
    said = []
    assert subjects(find_messages(str(write(tmp_path, files)), said.append, spam=False)) == [
        "read",
        "rescued",
    ]
    assert len(said) == 3
    with pytest.raises(SpamdError, match="only in part; export the mailbox"):
        read_one(str(tmp_path / "Data/Messages/5.partial.emlx"), "")


NOT_MAIL = [
    ("Subject: x".encode("utf-16"), "UTF-16"),
    (b"\r\n", "empty"),
    (b"", "empty"),
    (b"\x89PNG\r\n\x1a\n\0\0", "not a mail message"),
    (b"%PDF-1.7\nSubject: x\n", "a PDF"),
    (gzip.compress(b"%PDF-1.7\n"), "a PDF"),
    (gzip.compress(tar(mbox(note("a")))), "an archive; unpack it"),
    (b"PK\3\4\x14\0", "zip archive"),
    (b"!BDN\x12\x34SM", "Outlook .pst.*imaps://"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Outlook .msg.*as .eml"),
    (b"2 M1e C6b36e2a0\n\1\2N          00000000000000A0\n" + note("a"), "mdbox format.*imaps://"),
    (b"CRYPTED\3\7\2\0\0", "encrypted by Dovecot.*imaps://"),
    (b'// <!-- <mdb:mork:z v="1.4"/> -->\n', "without .msf"),
    (emlx(note("a"))[:100], "damaged .emlx"),
    (emlx(note("a"))[:-20], "damaged .emlx"),
    (b"Buy milk.\nSubject: x\n", "not a mail message"),
    (b"Note: buy milk\n\nFrom: the shop\n", "not a mail message"),
    (b"From here on we buy milk.\nEvery day.\n", "not a mail message"),
    (b"BEGIN:VCARD\nFN:Ann\nEND:VCARD\n", "not a mail message"),
    (b"spam a.eml\nham b.eml\n", "not a mail message"),
]


@pytest.mark.parametrize("name", ["file", "file.eml"])
@pytest.mark.parametrize(("content", "cause"), NOT_MAIL, ids=[cause for _, cause in NOT_MAIL])
def test_a_file_that_is_not_a_message_is_named_as_what_it_is(read, content, cause, name):
    with pytest.raises(SpamdError, match=cause):
        read(content, name)


@pytest.mark.parametrize("start", [b"X-Odd: \0\n", b"!BDN: x\n", b"%PDF-: x\n", b" stray\n", b"\n"])
def test_no_first_header_makes_a_message_look_like_another_format(read, start):
    assert read(start + note("a")) == [start + note("a")]


def test_damage_gives_a_message_or_an_error_that_names_the_file(tmp_path):
    chance, box = random.Random(2), mbox(note("a"), note("b"))
    packs = (
        bytes,
        gzip.compress,
        bz2.compress,
        lzma.compress,
        in_two_frames,
        lz4.frame.compress,
        dovecot_lz4,
    )
    for whole in [emlx(note("a")), *(pack(box) for pack in packs)] * 100:
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        for stored in find_all(str(write(tmp_path, {"file": damaged}) / "file")):
            try:
                assert stored.read()
            except SpamdError as error:
                assert str(tmp_path) in str(error)
