"""What is read from each format, and within which limits."""

import base64
import gzip
import io
import random
import subprocess
import sys
import time

import pytest
from PIL import Image, ImageOps

from spamd.mail.attachments import reading
from spamd.mail.attachments.contents import Trait
from spamd.mail.attachments.summary import with_attachments
from spamd.mail.message import read_message
from tests.mail.attachments import files
from tests.mail.attachments.files import LINK, LURE, encoded, mail_with, qr_code
from tests.support import letter

TARGET = LINK.removeprefix("https://")
CARRIERS = {
    "fee.html": files.page(),
    "fee.xhtml": b'<?xml version="1.0"?>\n' + files.page(),
    "fee.svg": files.svg(),
    "fee.ics": files.invitation(),
    "marked up.ics": files.invitation(f"<p><b>{LURE}</b></p>"),
    "fee.txt": f"{LURE} {LINK}".encode(),
    "fee.eml": mail_with(text=f"{LURE} {LINK}"),
    "fee.pdf": files.pdf(),
    "fee.docx": files.docx(),
    "fee.xlsx": files.xlsx(),
    "fee.pptx": files.pptx(),
    "fee.odt": files.odt(),
    "fee.rtf": files.rtf(),
    "fee.xls": files.xls(f"{LURE} {LINK}"),
}


def read(raw):
    return with_attachments(read_message(raw), time.monotonic() + 60)


def traits(message):
    return {one.name: one.contents.traits for one in message.attachments if one.contents.traits}


def gzipped(name):
    with gzip.GzipFile(name, "w", fileobj=(data := io.BytesIO())) as packed:
        packed.write(b"data" * 500)
    return data.getvalue()


@pytest.mark.parametrize("declared", ["application/octet-stream", "image/png", "text/plain"])
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("name", CARRIERS)
def test_text_and_links_are_read_whatever_a_file_is_called(name, is_named, declared):
    excerpt = read(mail_with((name if is_named else "x", CARRIERS[name], declared), text="See this.")).excerpt
    [text] = excerpt.attached
    assert LURE in text
    assert "<" not in text and "VEVENT" not in text and "Subject" not in text
    assert (excerpt.text, excerpt.links) == ("See this.", [TARGET])


@pytest.mark.parametrize("start", [b"GIF89a", b"%PDF-1.4", b" " * 5000], ids=range(3))
def test_a_page_is_read_whatever_it_begins_with(start):
    assert LURE in read(mail_with(("fee.html", start + files.page()))).excerpt.attached[0]


def test_a_message_that_is_nothing_but_an_attachment_is_read():
    assert read(f"Content-Disposition: attachment\n\n{LURE}".encode()).excerpt.attached == [LURE]


def transparent(code):
    picture = Image.new("RGBA", code.size, "black")
    picture.putalpha(ImageOps.invert(code))
    return picture


def on_photo(code):
    (photo := files.poster(0, (4000, 3000))).paste(code, (900, 700))
    return photo


DATA_URL = f'<img src="data:image/png;base64,{base64.b64encode(encoded(qr_code())).decode()}">'
CODES = {
    **{form: encoded(qr_code(), form) for form in ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")},
    "transparent": encoded(transparent(qr_code())),
    "inverted": encoded(ImageOps.invert(qr_code())),
    "photo": encoded(on_photo(qr_code(scale=12)), "JPEG"),
    "drawn in a PDF": files.pdf(link="", drawing=files.qr_drawing()),
    "scanned to a PDF": encoded(qr_code(), "PDF"),
    "document": files.zipped(
        {"mimetype": "", "content.xml": "<text/>", "Pictures/1.png": encoded(qr_code())},
    ),
    "page": f"<html>{DATA_URL}".encode(),
}


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("name", CODES)
def test_a_qr_code_is_a_link(name, inline):
    assert read(mail_with((name, CODES[name]), inline=inline)).excerpt.links == [TARGET]


def test_a_picture_may_be_written_into_the_body():
    assert TARGET in read(f"Content-Type: text/html\n\n<p>Scan</p>{DATA_URL}".encode()).excerpt.links


ARCHIVES = {
    "zip": files.zipped({"PAY.EXE": "data"}),
    "7z": files.seven_zip("PAY.EXE"),
    "rar": files.rar("PAY.EXE"),
    "iso": files.iso("PAY.EXE"),
    "gz": gzipped("PAY.EXE"),
    **{f"tar {packing}": files.tar("PAY.EXE", packing) for packing in ("", "gz", "bz2", "xz")},
}


@pytest.mark.parametrize("form", ARCHIVES)
def test_the_names_in_an_archive_are_read(form):
    message = read(mail_with(("x", ARCHIVES[form])))
    assert message.excerpt.parts[-1] == "inside PAY.EXE"
    assert not traits(message)


def test_a_program_is_not_lost_among_other_names():
    archive = files.zipped({f"{number}.txt": "" for number in range(500)} | {"pay.exe": ""})
    assert "inside pay.exe" in read(mail_with(("x", archive))).excerpt.parts


def test_attached_mail_is_read_with_its_own_files_to_a_depth():
    raw = mail_with(("fee.pdf", files.pdf()))
    for _ in range(reading.MAX_DEPTH):
        raw = mail_with(("inner.eml", raw))
        assert LURE in read(raw).excerpt.attached
    too_deep = read(mail_with(("inner.eml", raw)))
    assert LURE not in too_deep.excerpt.attached
    assert traits(too_deep) == {"inner.eml": [Trait.UNREAD]}


def test_mail_that_is_attached_as_such_stays_apart_from_its_cover():
    part = b"Content-Type: message/rfc822\nContent-Disposition: attachment\n\n" + mail_with(text=LURE)
    excerpt = read(
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nSee this.\n--b\n%s\n--b--" % part
    ).excerpt
    assert (excerpt.text, excerpt.attached) == ("See this.", [f"Hello {LURE}"])


def test_a_slow_or_broken_file_costs_only_itself():
    message = read(mail_with(("slow", files.slow_pdf()), ("broken", files.pdf()[:40]), ("fee", files.pdf())))
    assert traits(message) == {"slow": [Trait.TIMEOUT], "broken": [Trait.UNREADABLE]}
    assert message.excerpt.attached == [LURE]


def test_slow_files_share_one_budget_and_do_not_hide_one_of_another_kind():
    slow = [(f"{number}.pdf", files.slow_pdf(number)) for number in range(10)]
    message = read(mail_with(*slow, ("fee.docx", files.docx())))
    found = [trait for each in traits(message).values() for trait in each]
    assert found.count(Trait.TIMEOUT) <= 3 and len(found) == 10
    assert message.excerpt.attached == [LURE]


@pytest.mark.parametrize(
    "decoy",
    [
        lambda number: encoded(files.poster(number, (30, 30))),
        lambda number: files.pdf(letter(number, 12), link=""),
        lambda number: files.pdf(letter(number, 5), link=f"https://example.org/{number}"),
        lambda number: letter(number).encode(),
    ],
)
def test_decoys_do_not_hide_the_lure(decoy):
    decoys = [(f"{number}", decoy(number)) for number in range(300)]
    excerpt = read(mail_with(*decoys[:150], ("fee", files.pdf()), *decoys[150:])).excerpt
    assert LURE in excerpt.attached and TARGET in excerpt.links


def test_a_message_that_is_hurried_is_not_blamed(monkeypatch):
    monkeypatch.setattr(reading, "HURRY_SHARE", 0)
    message = read(mail_with(("slow", files.slow_pdf()), ("fee", files.encoded(files.poster(0)))))
    assert traits(message) == {"slow": [Trait.TIMEOUT], "fee": [Trait.POSTPONED]}


def test_too_many_pixels_are_not_decoded():
    assert traits(read(mail_with(("x", encoded(Image.new("1", (5000, 5000))))))) == {"x": [Trait.UNREAD]}


def test_no_damage_makes_reading_fail():
    chance = random.Random(0)
    for whole in [*CARRIERS.values(), *ARCHIVES.values(), CODES["PNG"], CODES["JPEG"]] * 3:
        data = bytearray(whole[: chance.randrange(len(whole) // 2, len(whole) + 1)])
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        [attachment] = read(mail_with(("x", bytes(data)))).attachments
        assert Trait.POSTPONED not in attachment.contents.traits


def test_parsers_are_never_loaded_here_and_plain_mail_loads_nothing():
    program = """import asyncio, sys
from spamd.checks.gather import gather
from spamd.config import Settings
from spamd.checks.resolver import Resolver
from spamd.mail.envelope import Envelope
from spamd.site import Site
site = Site(Settings(state_dir="/dev/null", dns={"servers": []}))
for raw in (b"Subject: Hello\\n\\nText", sys.stdin.buffer.read()):
    attached = asyncio.run(gather(raw, Envelope(), [], site, Resolver(site.settings.dns))).excerpt.attached
    print(len(attached), *sorted({"PIL", "pypdfium2", "spamd.mail.attachments"} & {*sys.modules}))"""
    done = subprocess.run(
        [sys.executable, "-c", program], input=mail_with(("x", files.pdf())), capture_output=True
    )
    assert done.stdout.decode().splitlines() == ["0", "1 spamd.mail.attachments"]
