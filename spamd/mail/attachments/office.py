"""Word, Excel, PowerPoint and OpenDocument files, which are all zip files of XML."""

import re
from contextlib import suppress
from xml.parsers import expat
from zipfile import ZipFile

from spamd.mail.attachments.contents import TEXT_CHARS, Contents, Trait
from spamd.mail.attachments.picture import read_picture

XML_BYTES = 2**20  # read from all of a document's parts of one sort
MAX_PARTS = 40
MAX_PICTURES = 4
PICTURE_BYTES = 2**20

_TEXT = re.compile(
    r"word/(document|header|footer)\d*\.xml|xl/(sharedStrings|worksheets/sheet\d+|drawings/drawing\d+)\.xml"
    r"|ppt/slides/slide\d+\.xml|content\.xml"
)
_RELATIONS = re.compile(r".*\.rels|META-INF/manifest\.xml")
_PICTURE = re.compile(r"(?i)(.*media|Pictures)/.*\.(png|jpe?g|gif|bmp)")
_MACROS = re.compile(r"(?i).*vbaProject\.bin|xl/macrosheets/.*|Basic/.+/.*\.xml")
_EMBEDDED = re.compile(r".*/embeddings/.+")
_ENDS_WORD = {"p", "h", "br", "tab", "s", "si", "c", "line-break", "table-cell"}
_NOT_TEXT = {"v", "posOffset", "align", "col", "row", "colOff", "rowOff", "delText", "binary-data"}


def is_document(archive: ZipFile) -> bool:
    names = archive.namelist()
    return ("[Content_Types].xml" in names or "mimetype" in names) and any(map(_TEXT.fullmatch, names))


def read_document(archive: ZipFile) -> Contents:
    names = sorted(archive.namelist(), key=lambda name: (name.count("/"), len(name), name))  # 2 before 10
    reader = _Reader()
    for sort in (_RELATIONS, _TEXT):
        if Trait.ENCRYPTED not in reader.found.traits:
            reader.read(archive, list(filter(sort.fullmatch, names))[:MAX_PARTS])
    found = reader.found
    found.names = list(filter(_EMBEDDED.fullmatch, names))
    if any(map(_MACROS.fullmatch, names)):
        found.traits.append(Trait.MACROS)
    pictures = [
        name for name in filter(_PICTURE.fullmatch, names) if archive.getinfo(name).file_size < PICTURE_BYTES
    ]
    for name in pictures[:MAX_PICTURES]:
        with suppress(OSError):  # the document still opens
            found.codes += read_picture(archive.read(name)).codes
    return found


class _Reader:
    def __init__(self) -> None:
        self.found = Contents()
        self._element = ""

    def read(self, archive: ZipFile, names: list[str]) -> None:
        room = XML_BYTES
        for name in names:
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
            with archive.open(name) as part:
                while room > 0 and len(self.found.text) < TEXT_CHARS and (piece := part.read(2**14)):
                    room -= len(piece)
                    parser.Parse(piece)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._element = name.rpartition(":")[2]
        if self._element in _ENDS_WORD and not self.found.text.endswith(" "):
            self.found.text += " "
        elif self._element == "encryption-data":
            self.found.traits = [Trait.ENCRYPTED]
        elif attributes.get("TargetMode") == "External":
            self.found.links.append(attributes.get("Target", ""))
        elif self._element == "a" and "xlink:href" in attributes:
            self.found.links.append(attributes["xlink:href"])

    def _text(self, text: str) -> None:
        if self._element not in _NOT_TEXT:
            self.found.text += text
