"""What a file is, by its content and its name. The type that its sender declares decides nothing."""

import re
from enum import StrEnum

from spamd.mail.text import visible

HEAD_BYTES = 2048
DISK_HEAD_BYTES = 0x8006  # ECMA-119 section 8.1: the mark of a disc image ends here
SHORTCUT = b"L\0\0\0\x01\x14\x02\0"  # of Windows
TNEF = b"\x78\x9f\x3e\x22"

# Executables, installers and shortcuts, and kinds of script that hardly any project has.
PROGRAMS = frozenset(
    """
    exe scr pif cpl dll ocx xll msi msp msix msixbundle appx appxbundle appinstaller application appref-ms
    gadget diagcab chm hta vbs vbe jse wsf wsh wsc sct msc iqy pyw pyz pyzw
    lnk scf settingcontent-ms library-ms search-ms searchconnector-ms
    dmg mpkg terminal fileloc inetloc scpt deb rpm appimage flatpakref apk xapk apks jnlp
    """.split()  # noqa: SIM905
)
# These run on a double click too, but a source archive may hold them.
SCRIPTS = frozenset("js bat cmd ps1 reg jar url pkg command applescript desktop".split())  # noqa: SIM905


class Kind(StrEnum):
    """In the order in which they are read: what is cheap, or likely to be a lure, comes first."""

    HTML = "html"
    SVG = "svg"
    CALENDAR = "calendar"
    MAIL = "mail"
    PDF = "pdf"
    ZIP = "zip"  # and the Office and OpenDocument formats, which are zip files
    OLE = "ole"  # the old Office formats, and encrypted new ones
    RTF = "rtf"
    ARCHIVE = "archive"
    PICTURE = "picture"
    TEXT = "text"
    PROGRAM = "program"
    OTHER = "other"
    CREDENTIAL = "credential"  # a signature, key or visiting card: it goes with all of a sender's mail


def _patterns(by_kind: dict[Kind, bytes], flags: int = 0) -> re.Pattern[bytes]:
    return re.compile(b"|".join(b"(?P<%s>%s)" % (kind.encode(), one) for kind, one in by_kind.items()), flags)


# How a content type begins in RFC 5652. An S/MIME signature is signed data (2) whose own data (1) is absent.
_CMS = rb"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"
_EXECUTABLE = b"|".join(
    [
        rb"MZ.{0,62}\0",
        rb"\x7fELF(?!.{12}(?:[\x01\x04]\0|\0[\x01\x04]))",  # but no object file or core dump
        rb"[\xce\xcf]\xfa\xed\xfe|\xfe\xed\xfa[\xce\xcf]|\xca\xfe\xba\xbe\0\0\0[\x01-\x13]",  # Mach-O
        rb"dex\n\d{3}\0|!<arch>\ndebian-binary|\xed\xab\xee\xdb|ITSF\x03\0",  # Android, deb, rpm, chm
        SHORTCUT,
    ]
)
_ARCHIVE = b"|".join(
    [
        rb"7z\xbc\xaf|Rar!\x1a|MSCF\0|..-lh\d-.{13}[\0-\x03]",  # the last is lzh
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
        rb"\x5d\0\0..(?:\xff{8}|.{4}\0{4})\0",  # lzma has no mark, only its usual settings and a size
        rb".{257}ustar[\0 ]|.{100}[\0 0-7]{48}[ 0-7]{5}[0-7](?:\0 |[ 0-7]\0)",  # nor has an old tar
        rb"07070[12][\dA-Fa-f]{104}|070707[0-7]{70}",  # cpio
        TNEF,
    ]
)
_BINARY = _patterns(
    {
        Kind.PICTURE: rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0{4}|RIFF.{4}WEBP|II\*\0|MM\0\*|.{4}ftypavif",
        Kind.ZIP: rb"PK\x03\x04",
        Kind.OLE: rb"\xd0\xcf\x11\xe0",
        Kind.RTF: rb"\{\\rt",
        Kind.ARCHIVE: _ARCHIVE,
        Kind.PROGRAM: _EXECUTABLE,
        Kind.CREDENTIAL: rb"\x30.{1,4}%s\x02.{1,80}(?:\x30\x0b%s\x01|%s\x01\0\0)" % (_CMS, _CMS, _CMS),
        Kind.PDF: rb".{0,1024}?%PDF-\d",
    },
    re.DOTALL,
)
_TAG = rb"<(?:!doctype html|html|head|body|script|meta|form|iframe|div|table|img|style|span|h1|[ap])[\s>]"
_TEXTUAL = _patterns(
    {
        Kind.CALENDAR: rb"BEGIN:VCALENDAR",
        Kind.CREDENTIAL: rb"BEGIN:VCARD|-----BEGIN (?:PGP (?:SIGNATURE|PUBLIC|MESSAGE)|CERTIFICATE|PKCS7)",
        Kind.HTML: _TAG,
        Kind.SVG: rb"(?=<).*?<svg[\s>]",
    },
    re.DOTALL | re.IGNORECASE,
)
_ANY_TAG = re.compile(_TAG + rb"|<svg[\s>]", re.IGNORECASE)
_HEADER = re.compile(rb"From |[!-9;-~]+:")
_MAIL_FIELDS = re.compile(rb"(?im)^(received|from|subject|mime-version|message-id|content-type):")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_BOOT_SECTOR = re.compile(
    rb"[\xeb\xe9].{509}\x55\xaa|.{446}[\0\x80].{63}\x55\xaa|conectix|vhdxfile", re.DOTALL
)

_EXTENSIONS = {
    Kind.HTML: "html htm shtml shtm xhtml xht hta",
    Kind.SVG: "svg",
    Kind.CALENDAR: "ics vcs",
    Kind.MAIL: "eml mht mhtml",
    Kind.PDF: "pdf",
    Kind.ZIP: "zip",
    Kind.PICTURE: "png jpg jpeg gif bmp webp tif tiff avif",
    Kind.PROGRAM: " ".join((PROGRAMS | SCRIPTS) - {"hta"}),
}
_BY_EXTENSION = {extension: kind for kind, names in _EXTENSIONS.items() for extension in names.split()}


def as_saved(name: str) -> str:
    """What a file of this name is called on disk, less its folder and the characters that do not show."""
    name = name.partition("\0")[0].replace("\\", "/").rstrip("/").rpartition("/")[2]
    if not name.isascii():
        name = visible(name, len(name), keep_layout=True)
    # Windows drops dots and spaces at the end, and the name of a file's main stream.
    name = name.strip().rstrip(". \t")
    return name[:-7] if name[-7:].upper() == "::$DATA" else name


def extension(name: str) -> str:
    _, dot, ending = name.rpartition(".")
    return ending.lower() if dot else ""


def kind_by_name(name: str) -> Kind | None:
    return _BY_EXTENSION.get(extension(as_saved(name)))


def is_executable(head: bytes) -> bool:
    found = _BINARY.match(head)
    return found is not None and found.lastgroup == Kind.PROGRAM


def is_disk(data: bytes) -> bool:
    """Whether it is an image of a disc (ISO 9660 or UDF) or of a disk."""
    return data.startswith((b"CD001", b"BEA01"), DISK_HEAD_BYTES - 5) or bool(_BOOT_SECTOR.match(data))


def kind_of(name: str, data: bytes) -> Kind:
    named, head = kind_by_name(name), data[:HEAD_BYTES]
    if named in (Kind.HTML, Kind.SVG) and _ANY_TAG.search(data, 0, 2**20):
        return named  # a browser opens it, whatever it begins with
    found = _BINARY.match(head)
    only_mentions_pdf = (
        named in (Kind.MAIL, Kind.CALENDAR) and found and found.lastgroup == Kind.PDF and head[:1] != b"%"
    )
    if found and not only_mentions_pdf:
        return Kind(str(found.lastgroup))
    if is_disk(data):
        return Kind.ARCHIVE
    if head.startswith(_UTF16):
        head = head[2:].replace(b"\0", b"")
    head = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if found := _TEXTUAL.match(head):
        return Kind(str(found.lastgroup))
    if named not in (None, Kind.PDF, Kind.PICTURE, Kind.PROGRAM):  # the first two always have their marks
        return named
    if _HEADER.match(head) and len({*_MAIL_FIELDS.findall(data[: 8 * HEAD_BYTES].partition(b"\n\n")[0])}) > 1:
        return Kind.MAIL
    if named is Kind.PROGRAM:
        return named
    if _CONTROL.search(head):
        return Kind.OTHER
    return Kind.HTML if head.startswith(b"<") and _ANY_TAG.search(head) else Kind.TEXT
