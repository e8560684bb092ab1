"""The old binary Word, Excel and PowerPoint formats. Encrypted files of the new ones come in this too."""

import io
from collections.abc import Iterator

import office_oxide
import olefile

from spamd.mail.attachments.archive import read_files
from spamd.mail.attachments.contents import Contents, Trait

_INSTALLERS = ("000C1084-", "000C1086-")  # how the class ids of .msi and .msp begin
_ATTACHED_NAME, _ATTACHED_DATA = "__substg1.0_3707", "__substg1.0_37010102"  # MS-OXMSG section 2.2.2


def read_ole(data: bytes) -> Contents:
    file = olefile.OleFileIO(io.BytesIO(data))
    if file.root.clsid.startswith(_INSTALLERS):
        return Contents(program="an installer")
    names = {name.lower() for path in file.listdir() for name in path}
    if _ATTACHED_DATA in names:
        return read_files(_attached(file))
    if "encryptedpackage" in names:
        return Contents(traits=[Trait.ENCRYPTED])
    found = Contents(traits=[Trait.MACROS] if "vba" in names else [])
    try:
        if "worddocument" in names:
            found.text = office_oxide.Document.from_bytes(data, "doc").plain_text()
        elif "workbook" in names:
            found.text = office_oxide.Document.from_bytes(data, "xls").plain_text()
        elif "powerpoint document" in names:
            found.text = office_oxide.Document.from_bytes(data, "ppt").plain_text()
    except office_oxide.OfficeOxideError as error:
        found.traits.append(Trait.ENCRYPTED if "encrypt" in str(error).lower() else Trait.UNREADABLE)
    return found


def _attached(message: olefile.OleFileIO) -> Iterator[tuple[str, bytes]]:
    """The names and bytes of the files in one of Outlook's `.msg`."""
    for *folder, stream in message.listdir():
        if stream == _ATTACHED_DATA:
            name = ""
            for form, encoding in (("001E", "latin-1"), ("001F", "utf-16-le")):
                if message.exists(path := [*folder, _ATTACHED_NAME + form]):
                    name = message.openstream(path).read().decode(encoding, "replace")
            yield name, message.openstream([*folder, stream]).read()
