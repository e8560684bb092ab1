"""An attached page or drawing. A browser opens it, so its scripts run and its forms work."""

import html
import re

from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.html import read_html

# Wherever it stands: in a link, a form, a refresh or a script. A namespace or a DTD is no link.
_ADDRESS = re.compile(r"""(?i)(xmlns[\w:-]{0,40}=["']|//EN"\s{1,40}")?(https?://[^\s"'<>\\]+)""")
_SCRIPT = re.compile(r"(?i)<(?:\w{1,20}:)?script[\s>]|\son(?:load|error)\s*=|javascript:")
_ONLY_IN_XML = re.compile(r"(?i)<!\[CDATA\[|\]\]>|<(?:title|style|textarea|iframe)\b[^<>]{0,500}/>")
_SVG_BLOCK = re.compile(r"(?i)<(/?)(?:svg|text|foreignObject)(?=[\s>])")


def read_page(source: str, *, is_drawing: bool = False) -> Contents:
    """Hidden text counts where a script can reveal it, and in a drawing, which hides by other rules."""
    links = [html.unescape(link) for is_name, link in _ADDRESS.findall(source) if not is_name]
    if is_drawing or source.lstrip().startswith("<?xml"):
        source = _ONLY_IN_XML.sub("", source)
    page, has_script = read_html(source), bool(_SCRIPT.search(source))
    text = f"{page.text}\n{page.hidden}".strip() if has_script or is_drawing else page.text
    return Contents(text, links, traits=[Trait.SCRIPT] if has_script else [])


def read_svg(source: str) -> Contents:
    return read_page(_SVG_BLOCK.sub(r"<\1div", source), is_drawing=True)
