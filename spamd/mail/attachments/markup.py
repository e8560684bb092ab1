"""An attached page or drawing. A browser opens it, so its scripts run and its forms work."""

import html
import re

from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.html import read_html

# Wherever it stands: in a link, a form, a refresh or a script. A namespace or a DTD is no link.
_ADDRESS = re.compile(r"""(?i)(xmlns[\w:-]{0,40}=["']|//EN"\s{1,40}")?(https?://[^\s"'<>\\]+)""")
_SCRIPT = re.compile(r"(?i)<(?:\w{1,20}:)?script[\s>]|\son(?:load|error)\s*=|javascript:")
_SVG_BLOCK = re.compile(r"(?i)<(/?)(?:svg|text|foreignObject)(?=[\s>])")


def read_page(source: str) -> Contents:
    links = [html.unescape(link) for is_name, link in _ADDRESS.findall(source) if not is_name]
    return Contents(read_html(source).text, links, traits=[Trait.SCRIPT] if _SCRIPT.search(source) else [])


def read_svg(source: str) -> Contents:
    return read_page(_SVG_BLOCK.sub(r"<\1div", source))
