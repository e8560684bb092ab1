"""`attachment.program` takes mail out of the ham class, so it must be right both ways."""

import gzip
import io
import lzma
import struct
import tarfile
import time
import zlib

import pytest

from spamd.checks import Incoming, attachments
from spamd.mail.attachments import reading
from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.attachments.names import file_names
from spamd.mail.attachments.summary import with_attachments
from spamd.mail.message import read_message
from tests.mail.attachments import files
from tests.mail.attachments.files import mail_with, zipped

EXE = b"MZ\x90\0".ljust(60, b"\0") + b"\x40\0\0\0PE\0\0"  # headers alone, here and below
ELF = b"\x7fELF\2\1\1".ljust(16, b"\0")
PATCH = b"diff --git a/run.bat b/run.bat\n--- a/run.bat\n+++ b/run.bat\n@@ -1 +1 @@\n-@echo on\n+@echo off\n"
JAR = zipped({"META-INF/MANIFEST.MF": "Main-Class: A", "A.class": b"\xca\xfe\xba\xbe\0\0\0\x34"})
CODE = b"/* Enough of it to be more than a token. */\n"
SHELL = b"#!/bin/sh\necho 'Enough of it to be more than a token.'\n"
MAC_NOTE = b"\0\5\x16\7\0\2\0\0Mac OS X".ljust(120, b"\0")
HARMLESS = {f"{number}.txt": b"words" for number in range(1000)}


def read(raw):
    return with_attachments(read_message(raw), time.monotonic() + 60)


def detail(raw):
    incoming = Incoming(raw, read(raw), None, None, ())
    return {one.name: one.detail for one in attachments.check(incoming, None)}.get("attachment.program")


def part(headers, body="words"):
    start = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHello\n--b\n"
    return f"{start}{headers}\n\n{body}\n--b--\n".encode()


def tarred(members, mode=0o644):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), mode
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def project(paths, **options):
    return zipped(dict.fromkeys(paths.split(), CODE), **options)


def from_mac(paths, **options):
    notes = ["__MACOSX/{}{}._{}".format(*path.rpartition("/")) for path in paths.split()]
    return zipped(dict.fromkeys(paths.split(), CODE) | dict.fromkeys(notes, MAC_NOTE), **options)


def with_shell(script, others):
    return tarred({script: SHELL} | dict.fromkeys(others.split(), CODE), 0o755)


def old_tar(name):
    header = bytearray(tarfile.TarInfo(name).tobuf()[:257].ljust(512, b"\0"))
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    return bytes(header) + bytes(1024)


def cpio(name):
    entries = (f"070707{0:012}100644{0:035}{len(one) + 1:06o}{0:011}{one}\0" for one in (name, "TRAILER!!!"))
    return "".join(entries).encode()


def lzh(name):
    header = struct.pack("<5s12xBxB", b"-lh0-", 0x20, len(name)) + name.encode() + bytes(2)
    return bytes([len(header), sum(header) % 256]) + header + bytes(1)


def cab(name):
    entry = struct.pack("<IIHHHH", 4, 0, 0, 0, 0, 0) + name.encode() + b"\0"
    head = struct.pack("<4s4xI4xI4xBBHHHHH", b"MSCF", 56 + len(entry), 44, 3, 1, 1, 1, 0, 0, 0)
    return head + struct.pack("<IHH", 44 + len(entry), 1, 0) + entry + struct.pack("<IHH", 0, 4, 4) + b"data"


def tnef(name, content=b"words"):
    long = f"{name}\0".encode("utf-16-le")
    properties = struct.pack("<IHHII", 1, 0x1F, 0x3707, 1, len(long)) + long
    values = {0x69002: bytes(14), 0x18010: b"SHORT~1\0", 0x6800F: content, 0x69005: properties}
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BII", 2, key, len(value)) + value + bytes(2) for key, value in values.items()
    )


def locked_7z(first, second):
    names = b"\0" + f"{first}\0{second}\0".encode("utf-16-le")
    index = bytes.fromhex("01 04 06 00 01 09 10 00 07 0b 01 00 01 24 06f10701 01 00 0c 10 00")
    index += bytes.fromhex("08 0d 02 09 08 00 00 05 02 11") + bytes([len(names)]) + names + bytes(2)
    start = struct.pack("<QQI", 16, len(index), zlib.crc32(index))
    return b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<I", zlib.crc32(start)) + start + bytes(16) + index


def installer():
    data = bytearray(files.ole("Tables"))
    data[1104:1120] = bytes.fromhex("84100c00 0000 0000 c000000000000046")
    return bytes(data)


def disk(content):
    return b"\xeb\x3c\x90".ljust(510, b"\0") + b"\x55\xaa" + bytes(4096) + content


NAMES = """a.exe A.SCR a.msi a.lnk a.url a.hta a.bat a.vbs invoice.js a.ps1 a.jar a.apk a.dmg a.pkg a.command
    a.deb a.AppImage invoice.pdf.exe invoice.pdf.com invoice.pdf.sh a.exe. a.exe::$DATA a.exe.gz"""
PROGRAMS = {
    **dict.fromkeys(NAMES.split(), b"words"),
    "invoice\u202efdp.exe": b"words",
    "invoice.e\u200bxe": b"words",
    "share.url": b"[InternetShortcut]\nURL=file://example.net/a\n",
    "empty.exe": b"",
    "dos.com": b"\xb4\x4c\xcd\x21\0",
    "windows.pdf": EXE,
    "report for example.com": EXE,
    "linux.txt": ELF + b"\2\0",
    "mac.jpg": b"\xcf\xfa\xed\xfe\7\0\0\1",
    "java.dat": JAR,
    "android.zip": zipped({"AndroidManifest.xml": "", "classes.dex": ""}),
    "installer.doc": installer(),
    "outlook.msg": files.ole("__substg1.0_37010102", EXE),
    "mac.zip": zipped({"A.app/Contents/MacOS/A": "#!/bin/sh"}),
    "renamed.zip": zipped({"a.pdf": EXE}),
    "padded.zip": zipped({f"a.pdf{' ' * 400}.exe": ""}),
    "readme.zip": project("README.md LICENSE readme.html invoice.js"),
    "makefile.zip": project("README Makefile Invoice/invoice.js"),
    "project.zip": project("Makefile src/a.c bin/a.exe"),
    "disguise.zip": project("Makefile src/a.c src/a.pdf.js"),
    "vbs.zip": project("Makefile a.c b.c c.c a.h docs/a.vbs"),
    "min.zip": project("Invoice.min.js a.htm"),
    "folder.zip": project("docs/Invoice.bat a.h"),
    "spaced.zip": zipped(dict.fromkeys(["docs/Invoice 2027.js", "package.json", "a.h"], CODE)),
    "tokens.zip": zipped({"index.js": CODE, "package.json": "{}", "index.html": "<html>", "a.c": ""}),
    "book.zip": zipped({"a/Invoice.js": CODE, "mimetype": "", "META-INF/container.xml": ""}),
    "alone.tgz": with_shell("install.sh", "README"),
    "from-mac.zip": from_mac("Invoice.js"),
    "no-note.zip": project("a.html a_files/a.js __MACOSX/._Invoice.js"),
    "locked-note.zip": project("__MACOSX/._a.exe", encrypted=True),
    "packed.zip": zipped({"a.vbs.xz": lzma.compress(b"words")}),
    "old.tar": old_tar("a.exe"),
    "a.tar.lzma": lzma.compress(old_tar("a.exe"), lzma.FORMAT_ALONE, preset=0),
    "a.lzma": lzma.compress(EXE, lzma.FORMAT_ALONE, preset=0),
    "locked.zip": zipped({"a.txt": "", "a.exe": ""}, encrypted=True),
    "locked.7z": locked_7z("a.txt", "a.exe"),
    "locked.rar": files.rar("a.exe", encrypted=True),
    "a.7z": files.seven_zip("a.js"),
    "a.rar": files.rar("a.js"),
    "a.cpio": cpio("a.exe"),
    "a.lzh": lzh("a.exe"),
    "a.cab": cab("a.exe"),
    "a.iso": files.iso("A.EXE"),
    "a.img": disk(EXE),
    "a.gz": gzip.compress(EXE),
    "a.xz": lzma.compress(EXE),
    "runs.tar.gz": tarred({"Invoice": b"#!/bin/sh\n"}, 0o755),
    "late.zip": zipped(HARMLESS | {"a.exe": ""}),
    "late.tar.gz": tarred(HARMLESS | {"a.exe": b""}),
    "far.tar.gz": tarred({"zeros": bytes(25 * 2**20), "a.exe": b""}),
    "nested.zip": zipped({"a.dat": tarred({"b.zip": zipped({"c.7z": files.seven_zip("a.exe")})})}),
    "cut.zip": zipped({"a.exe": ""})[:-10],
    "mail.zip": zipped({"a.eml": mail_with(("a.js", b"words"))}),
    "a.eml": mail_with(("a.zip", zipped({"a.exe": ""}))),
    "a.docx": files.docx(**{"a.exe": ""}),
    "winmail.dat": tnef("a long name.js"),
}
SOURCES = "a.c a.py a.rs A.java a.ts a.sh a.pl run.bat.patch a.js.diff example.com Makefile"
OTHERS = {
    **dict.fromkeys(SOURCES.split(), PATCH),
    "repro.sh": b"#!/bin/sh\nmount /mnt\n",
    "report for example.com": b"\1\2\3",
    "example.com.pdf": files.pdf(),
    "example.com.gz": gzip.compress(b"a log"),
    "google.com!example.com!1!2.zip": zipped({"google.com!example.com!1!2.xml": "<feedback/>"}),
    "zones.zip": zipped({"example.com": "$TTL 60", "example.com/a.txt": ""}),
    "bookmark.url": b"[InternetShortcut]\nURL=https://example.net/\n",
    "mz.txt": b"MZ is the code of Mozambique.\n",
    "core": ELF + b"\4\0",
    "a.o": ELF + b"\1\0",
    "java.zip": zipped(
        {"p/build.gradle": CODE, "p/gradlew.bat": CODE, "p/gradle/wrapper/gradle-wrapper.jar": JAR}
    ),
    "c.tar.gz": with_shell("p/configure", "p/a.c"),
    "debian.tar.gz": with_shell("debian/rules", "debian/control"),
    "repro.tgz": with_shell("repro.sh", "bug.c"),
    "patches.tgz": with_shell("apply.sh", "0001.patch"),
    "docker.tgz": with_shell("entrypoint.sh", "app.py Dockerfile"),
    "node.tgz": tarred({"package/package.json": CODE, "package/left-pad.js": CODE}),
    "modules.zip": project("p/src/a.js p/src/b.js p/src/c.js"),
    "large.zip": project("a.c b.c c.c a.h Start.bat"),
    "saved.zip": zipped(
        dict.fromkeys(["My page.html", "My page_files/a b.js", "My page_files/b/c.js"], CODE)
    ),
    "site.zip": project("index.html script.js"),
    "styled.zip": project("index.html style.css slider.js"),
    "loaded.zip": zipped({"a.html": '<html><script src="./Chart.min.js?1"></script>', "Chart.min.js": CODE}),
    "mac-site.zip": from_mac("site/index.html site/script.js example.com"),
    "mac-saved.zip": from_mac("a.html a_files/a.js"),
    "mac-locked.zip": from_mac("p/build.gradle p/gradlew.bat", encrypted=True),
    "mac.tgz": tarred({"index.html": CODE, "script.js": CODE, "._script.js": MAC_NOTE}),
    "a.epub": project("mimetype META-INF/container.xml OPS/a.xhtml OPS/quiz.js"),
    "logs.zip": zipped({"example.com.xz": lzma.compress(b"a log")}),
    "a.docx": files.docx(**{"word/embeddings/a.xlsx": files.xlsx()}),
    "a.odt": files.odt(),
    "a.ics": files.invitation(),
    "signature.asc": b"-----BEGIN PGP SIGNATURE-----\n",
    "a.img": disk(b"MZ\0 by chance"),
    "winmail.dat": tnef("a.txt"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_the_signal(name):
    assert detail(mail_with((name, PROGRAMS[name])))


@pytest.mark.parametrize("name", OTHERS)
def test_other_files_do_not(name):
    assert detail(mail_with((name, OTHERS[name]))) is None


@pytest.mark.parametrize(
    "headers",
    [
        "Content-Type: text/plain; name=a.bat\nContent-Disposition: inline",
        "Content-Type: a/b; name=a.exe\nContent-Disposition: attachment; filename=a.pdf",
        "Content-Type: a/b; name=a.pdf\nContent-Disposition: attachment; filename=a.exe",
        "Content-Disposition: attachment; filename=a.pdf; filename=a.exe",
        "Content-Disposition: attachment; filename=my invoice.exe",
        'Content-Disposition: attachment; filename="a.exe . "',
        "Content-Disposition: attachment; filename*0*=utf-8''a%2Ee; filename*1=xe",
        "Content-Disposition: attachment; filename*=utf-8''a.pdf; filename=a.exe",
        "Content-Disposition: attachment; filename*=utf-8''a.exe%00.pdf",
        'Content-Type: a/b; name="=?utf-8?b?YS5leGU=?="',
        pytest.param(f'Content-Type: a/b; name="a.pdf{" " * 3000}.exe"', id="padded"),
    ],
)
def test_a_name_counts_however_it_is_written(headers):
    assert detail(part(headers)).endswith((".exe is a program.", ".bat is a program."))


@pytest.mark.parametrize("subject", ["Welcome to example.com", "Learn Node.js", "Trouble with setup.exe"])
def test_an_attached_messages_subject_is_no_file_name(subject):
    headers = f'Content-Type: message/rfc822\nContent-Disposition: attachment; filename="{subject}"'
    assert detail(part(headers, mail_with(subject=subject).decode())) is None


def test_the_detail_names_the_file_and_the_member():
    raw = mail_with(("a.zip", zipped({"b.zip": zipped({"pay.exe": ""})})))
    assert detail(raw) == "a.zip holds a program: b.zip/pay.exe."
    assert detail(mail_with(("invoice\u202efdp.exe", b"words"))) == "invoicefdp.exe is a program."


def test_a_program_is_found_after_many_files_and_after_its_own_copy():
    harmless = [(f"{number}.zip", zipped({f"{number}.txt": ""})) for number in range(60)]
    assert detail(mail_with(*harmless, ("a.zip", zipped({"a.js": ""}))))
    assert detail(mail_with(("a.html", files.page()), ("a.hta", files.page())))


def test_names_count_when_no_helper_answers(monkeypatch):
    monkeypatch.setattr(reading.POOL, "recall_or_read", lambda *_: (Contents(traits=[Trait.POSTPONED]), 0.0))
    assert detail(mail_with(("a.exe", zipped({"a.txt": ""}))))
    assert detail(mail_with(("a.zip", zipped({"a.exe": ""}))))
    assert detail(mail_with(("a.zip", OTHERS["java.zip"]))) is None


def test_names_count_past_the_limit_of_files(monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILES", 0)
    assert detail(mail_with(("a.eml", mail_with(("a.exe", b"words"))))) == "a.exe is a program."


def test_rules_are_given_every_name():
    archive = zipped(HARMLESS | {"more.txt": "", "folder/c.iso": "", "d.iso.xz": ""})
    raw = mail_with(("a.iso. ", b""), ("a.eml", mail_with(("b.iso", b"words"))), ("a.zip", archive))
    assert {"a.iso", "a.eml", "b.iso", "a.zip", "c.iso", "d.iso"} < set(file_names(read(raw)))
