"""The old binary Word, Excel and PowerPoint formats. Encrypted files of the new ones come in this too."""

import io

import office_oxide
import olefile

from spamd.mail.attachments.contents import Contents, Trait


def read_ole(data: bytes) -> Contents:
    names = {name.lower() for path in olefile.OleFileIO(io.BytesIO(data)).listdir() for name in path}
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
