"""A picture's QR codes, and a thumbnail to know it again by. Its text is not read."""

import io
import math

import zxingcpp
from PIL import AvifImagePlugin, Image, ImageFile

from spamd.mail.attachments.contents import THUMBNAIL_SIDE, Contents, Trait

MAX_PIXELS = 16 * 10**6  # as decoded: a JPEG is decoded at as little as an eighth of its width
SEARCH_PIXELS = 4 * 10**6  # a larger picture is scaled down before codes are looked for
_JPEG_SIDE = 1200
_LEAST_CODE_SIDE = 21  # modules
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF", "AVIF")
_QR_CODE = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)

Image.init()  # loads every format now, while files can still be opened
Image.MAX_IMAGE_PIXELS = None
ImageFile.LOAD_TRUNCATED_IMAGES = True  # viewers show what there is
AvifImagePlugin.DEFAULT_MAX_THREADS = 1


def read_picture(data: bytes) -> Contents:
    picture = Image.open(io.BytesIO(data), formats=_FORMATS)
    side = int(min(math.sqrt(picture.width * picture.height), 1.5 * min(picture.size)))
    picture.draft("L", (_JPEG_SIDE, _JPEG_SIDE))
    if picture.width * picture.height > MAX_PIXELS:
        return Contents(traits=[Trait.UNREAD])
    grey = _on_white(picture)
    if grey.width * grey.height > SEARCH_PIXELS:
        grey = grey.reduce(2)
    thumbnail = grey.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)
    return Contents(codes=qr_codes(grey.tobytes(), *grey.size), thumbnail=thumbnail.tobytes(), side=side)


def qr_codes(grey: bytes, width: int, height: int) -> list[str]:
    if min(width, height) < _LEAST_CODE_SIDE:
        return []
    rows = memoryview(grey).cast("B").cast("B", (height, width))
    return [code.text for code in zxingcpp.read_barcodes(rows, _QR_CODE)]


def _on_white(picture: Image.Image) -> Image.Image:
    """Black on a transparent background would otherwise be black on black."""
    if not picture.has_transparency_data:
        return picture.convert("L")
    shown = picture if picture.mode == "RGBA" else picture.convert("RGBA")
    page = Image.new("L", picture.size, "white")
    page.paste(shown.convert("L"), mask=shown)
    return page
