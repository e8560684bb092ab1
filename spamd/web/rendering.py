"""The pages' templates, and the words that they share."""

import base64
import hashlib
import secrets
from pathlib import Path

from markupsafe import Markup

from spamd.judging.verdict import REASON_IN_WORDS
from spamd.templating import templates_in

_HERE = Path(__file__).parent


def _joined(common: str) -> str:
    """That static file, and then by name the others of its kind, so that they can refine it."""
    first = _HERE / "static" / common
    others = sorted(set(first.parent.glob(f"*{first.suffix}")) - {first})
    return "".join(path.read_text("utf-8") for path in (first, *others))


# They are part of each page, so that there is nothing to fetch without a link.
_STYLE, _SCRIPT = _joined("style.css"), _joined("script.js")


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(template).render(values)


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_POLICY = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

_templates = templates_in(_HERE / "templates")
_templates.globals.update(style=Markup(_STYLE), script=Markup(_SCRIPT), nonce=lambda: secrets.token_hex(8))
_templates.filters.update(in_words=lambda code: REASON_IN_WORDS.get(code, code))
