"""The text, links and QR codes of a PDF's first pages, and the names of the files that it carries."""

import ctypes
import math
import re
import time
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw as pdfium

from spamd.mail.attachments.contents import MAX_LISTED, TEXT_CHARS, Contents, Trait
from spamd.mail.attachments.picture import qr_codes

MAX_PAGES = 20
DRAWN_PAGES = 3  # a code may be made of lines or letters, so it is looked for in the page as drawn
PAGE_PIXELS = 1_500_000  # about 125 dots an inch
_ENOUGH_SECONDS = 0.1  # of processor time, after which no further page is begun
_BLOCKS = re.compile("[\u2580-\u25a0]")


def read_pdf(data: bytes) -> Contents:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            return Contents(traits=[Trait.ENCRYPTED])
        raise
    found, enough_at = Contents(), time.process_time() + _ENOUGH_SECONDS
    with closing(document):
        carried = range(min(document.count_attachments(), MAX_LISTED))
        found.names = [document.get_attachment(number).get_name() for number in carried]
        for number in range(min(len(document), MAX_PAGES)):
            with closing(document[number]) as page:
                text = page.get_textpage().get_text_bounded()
                found.text += text + "\n"
                found.links += _links(document, page)
                if number < DRAWN_PAGES and _may_show_code(page, text):
                    found.codes += _codes(page)
            if len(found.text) > TEXT_CHARS or time.process_time() > enough_at:
                break
    return found


def _may_show_code(page: pypdfium2.PdfPage, text: str) -> bool:
    """Drawing costs far more than the text, so a page that is empty or has only words is not drawn."""
    if not (count := pdfium.FPDFPage_CountObjects(page)):
        return pdfium.FPDFPage_GetAnnotCount(page) > 0
    has_words = any(map(str.isalpha, text)) and not _BLOCKS.search(text)
    objects = (pdfium.FPDFPage_GetObject(page.raw, at) for at in range(count))
    return not has_words or any(
        pdfium.FPDFPageObj_GetType(one) != pdfium.FPDF_PAGEOBJ_TEXT for one in objects
    )


def _codes(page: pypdfium2.PdfPage) -> list[str]:
    scale = math.sqrt(PAGE_PIXELS / math.prod(page.get_size()))
    # Not `grayscale`, which turns each picture grey once more before it is drawn.
    drawn = page.render(scale, force_bitmap_format=pdfium.FPDFBitmap_Gray)
    return qr_codes(drawn.buffer, drawn.width, drawn.height)


def _links(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    place, link = ctypes.c_int(), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page, place, link):
        action = pdfium.FPDFLink_GetAction(link)
        if size := pdfium.FPDFAction_GetURIPath(document, action, None, 0):
            target = ctypes.create_string_buffer(size)
            pdfium.FPDFAction_GetURIPath(document, action, target, size)
            yield target.value.decode(errors="replace")
