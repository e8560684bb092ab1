"""Made-up files of each format, and mail that carries them."""

import io
import random
import struct
import tarfile
import zipfile
import zlib
from email.message import EmailMessage
from email.policy import SMTP

import zxingcpp
from PIL import Image, ImageDraw

LURE = "Your parcel is waiting at the depot. Pay the customs fee today or it goes back to the sender."
LINK = "https://depot.example.net/fee"


def mail_with(*files, text="", subject="Hello", sender="ann@example.org", inline=False, **headers):
    """Each file is its name and bytes, and perhaps its declared type."""
    message = EmailMessage(policy=SMTP)
    message["From"], message["To"], message["Subject"] = sender, "bob@example.com", subject
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(text)
    for name, data, *declared in files:
        kind = (*declared, "application/octet-stream")[0].split("/")
        message.add_attachment(data, *kind, filename=name, disposition="inline" if inline else "attachment")
    return message.as_bytes()


def page(text=LURE, link=LINK, extra=""):
    return f'<html><body><p>{text}</p><a href="{link}">Go</a>{extra}</body></html>'.encode()


def svg(text=LURE, link=LINK):
    lines = "".join(f"<text>{word}</text>" for word in text.split())
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<?xml version="1.0"?>\n<svg {spaces}><a xlink:href="{link}">{lines}</a></svg>'.encode()


def invitation(text=LURE, link=LINK):
    lines = ["BEGIN:VCALENDAR", "PRODID:-//Example//EN", "BEGIN:VEVENT", "DTSTART:20300101T090000Z"]
    lines += [f'DESCRIPTION;ALTREP="cid:a":{text[:9]}\r\n {text[9:]}\\nSoon', f"URL:{link}", "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""]).encode()


def pdf(text=LURE, link=LINK, pages=1, drawing="", trailer=""):
    words = text.split()
    lines = " ".join(f"({' '.join(words[at : at + 10])}) Tj T*" for at in range(0, len(words), 10))
    stream = zlib.compress(f"BT /F 10 Tf 12 TL 40 800 Td {lines} ET {drawing}".encode())
    action = f"<</Subtype/Link/Rect[0 0 99 99]/A<</S/URI/URI({link})>>>>" if link else ""
    font = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    kids = " ".join(f"{4 + number} 0 R" for number in range(pages))
    one = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 3 0 R"
    one += f"/Resources<<{font}>>/Annots[{action}]>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]>>".encode(),
        b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream),
        *[one.encode()] * pages,
    ]
    data, table = bytearray(b"%PDF-1.4\n"), [b"0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    end = f"trailer<</Size {len(table)}/Root 1 0 R{trailer}>>\nstartxref\n{len(data)}\n%%EOF\n"
    return bytes(data) + b"xref\n0 %d\n" % len(table) + b"".join(table) + end.encode()


def locked_pdf():
    return pdf(trailer=f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>")


def slow_pdf(seed=0):
    """Thousands of shapes as large as the page, which take many seconds to draw."""
    return pdf(f"Slow {seed}", drawing="0 0 m 595 842 0 842 595 0 c 300 842 l B* " * 30_000)


def qr_code(text=LINK, scale=6):
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode)
    view = memoryview(zxingcpp.write_barcode_to_image(code, scale))
    return Image.frombytes("L", view.shape, view.tobytes())


def qr_drawing(text=LINK):
    code = qr_code(text, 1)
    dark = [(x, y) for x in range(code.width) for y in range(code.height) if not code.getpixel((x, y))]
    return " ".join(f"{200 + 3 * x} {500 - 3 * y} 3 3 re" for x, y in dark) + " f"


def poster(seed, size=(600, 400)):
    chance, picture = random.Random(seed), Image.new("RGB", size, "white")
    for _ in range(25):
        x, y = chance.randrange(size[0]), chance.randrange(size[1])
        box = x, y, x + chance.randrange(size[0] // 3 + 1), y + chance.randrange(size[1] // 3 + 1)
        ImageDraw.Draw(picture).ellipse(box, tuple(chance.randbytes(3)))
    return picture


def encoded(picture, form="PNG", **options):
    picture.save(data := io.BytesIO(), form, **options)
    return data.getvalue()


def zipped(members, *, encrypted=False):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
            archive.getinfo(name).flag_bits |= encrypted
    return data.getvalue()


def office(part, xml, **others):
    relation = f'<Relationships><Relationship Target="{LINK}" TargetMode="External"/></Relationships>'
    folder, _, name = part.rpartition("/")
    return zipped(
        {"[Content_Types].xml": "<Types/>", part: xml, f"{folder}/_rels/{name}.rels": relation, **others}
    )


def docx(text=LURE, **others):
    runs = f"<w:r><w:t>{text[:7]}</w:t></w:r><w:r><w:t>{text[7:]}</w:t></w:r>"  # a word in two runs
    return office("word/document.xml", f"<w:document><w:p>{runs}</w:p></w:document>", **others)


def xlsx(text=LURE):
    return office(
        "xl/sharedStrings.xml", f"<sst>{''.join(f'<si><t>{word}</t></si>' for word in text.split())}</sst>"
    )


def pptx(text=LURE):
    return office("ppt/slides/slide1.xml", f"<p:sld><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:sld>")


def odt(text=LURE, manifest="<manifest/>"):
    content = f'<office:text><text:p>{text} <text:a xlink:href="{LINK}">Go</text:a></text:p></office:text>'
    return zipped({"mimetype": "text", "content.xml": content, "META-INF/manifest.xml": manifest})


def rtf(text=LURE):
    return (r'{\rtf1\ansi %s {\field{\*\fldinst{HYPERLINK "%s"}}{\fldrslt{Go}}}}' % (text, LINK)).encode()  # noqa: UP031


def ole(name, stream=b""):
    """A compound file (MS-CFB) with one stream."""
    end, free, stream = 0xFFFFFFFE, 0xFFFFFFFF, stream.ljust(4096, b"\0")
    head = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16)
    head += struct.pack("<5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    table = struct.pack("<10I", 0xFFFFFFFD, end, *range(3, 10), end)

    def entry(name, kind, child, start, size):
        fields = name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, free, child, start, size
        return struct.pack("<64sHBB3I36xIQ", *fields)

    entries = entry("Root Entry", 5, 1, end, 0) + entry(name, 2, free, 2, len(stream))
    return head.ljust(512, b"\xff") + table.ljust(512, b"\xff") + entries.ljust(512, b"\0") + stream


def xls(text=LURE, *, encrypted=False):
    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def book(sheet_at):
        lock = record(0x2F, bytes(6)) if encrypted else b""
        sheet = record(0x85, struct.pack("<IHBB", sheet_at, 0, 1, 0) + b"A")
        return record(0x809, struct.pack("<HH12x", 0x600, 5)) + lock + sheet + record(0xA)

    cell = record(0x204, struct.pack("<4HB", 0, 0, 0, len(text), 0) + text.encode())
    sheet = record(0x809, struct.pack("<HH12x", 0x600, 0x10)) + cell + record(0xA)
    return ole("Workbook", book(len(book(0))) + sheet)


def tar(name, compression=""):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode=f"w:{compression}") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = 4
        archive.addfile(entry, io.BytesIO(b"data"))
    return data.getvalue()


def rar(name, *, encrypted=False):
    def block(body):
        return struct.pack("<H", zlib.crc32(body) & 0xFFFF) + body

    about = 16, 16, 3, zlib.crc32(bytes(16)), 0, 29, 0x30, len(name), 0o100644
    entry = struct.pack("<BHHIIBIIBBHI", 0x74, 0x8000 | 4 * encrypted, 32 + len(name), *about) + name.encode()
    return b"Rar!\x1a\x07\0" + block(struct.pack("<BHH6x", 0x73, 0, 13)) + block(entry) + bytes(16)


def seven_zip(name, *, encrypted=False):
    coder = "24 06f10701 01 00" if encrypted else "01 00"  # AES, or a plain copy
    names = b"\0" + f"{name}\0".encode("utf-16-le")
    index = bytes.fromhex(f"01 04 06 00 01 09 10 00 07 0b 01 00 01 {coder} 0c 10 00 08 00 00 05 01 11")
    index += bytes([len(names)]) + names + bytes(2)
    start = struct.pack("<QQI", 16, len(index), zlib.crc32(index))
    return b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<I", zlib.crc32(start)) + start + bytes(16) + index


def iso(name):
    """An ECMA-119 image with one file."""

    def both(form, number):
        return struct.pack(f"<{form}", number) + struct.pack(f">{form}", number)

    def record(name, sector, size, flags):
        body = b"\0" + both("I", sector) + both("I", size) + bytes([99, 1, 1, 0, 0, 0, 0, flags, 0, 0])
        body += both("H", 1) + bytes([len(name)]) + name + bytes(1 - len(name) % 2)
        return bytes([len(body) + 1]) + body

    root = record(b"\0", 19, 2048, 2)
    volume = b"\1CD001\1\0" + b" " * 64 + bytes(8) + both("I", 30) + bytes(32) + both("H", 1) * 2
    volume += both("H", 2048) + both("I", 10) + struct.pack("<II", 18, 0) + struct.pack(">II", 18, 0) + root
    listing = root + record(b"\1", 19, 2048, 2) + record(name.encode() + b";1", 20, 4, 0)
    sectors = (
        [b""] * 16 + [volume.ljust(881, b" ") + b"\1", b"\xffCD001\1", b"", listing, b"data"] + [b""] * 9
    )
    return b"".join(sector.ljust(2048, b"\0") for sector in sectors)
