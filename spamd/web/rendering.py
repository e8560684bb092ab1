"""The pages' templates, and the words that they share."""

import base64
import hashlib
import secrets
from enum import StrEnum
from pathlib import Path

from markupsafe import Markup

from spamd.judging.verdict import REASON_IN_WORDS, Action
from spamd.records import Source
from spamd.templating import templates_in

_HERE = Path(__file__).parent


def _joined(common: str) -> str:
    """That static file, and then by name the others of its kind, so that they can refine it."""
    first = _HERE / "static" / common
    others = sorted(set(first.parent.glob(f"*{first.suffix}")) - {first})
    return "".join(path.read_text("utf-8") for path in (first, *others))


# They are part of each page, so that there is nothing to fetch without a link.
_STYLE, _SCRIPT = _joined("style.css"), _joined("script.js")

_WORDS: dict[StrEnum, str] = {
    **REASON_IN_WORDS,
    Action.DELIVER: "Delivered",
    Action.TAG: "Tagged as spam",
    Action.HOLD: "Held",
    Action.REJECT: "Rejected",
    Source.TRAIN: "bulk training",
    Source.MARK: "the command line",
    Source.TELL: "a mail program",
    Source.WEB: "these pages",
    Source.API: "the API",
    Source.FORWARD: "a forwarded message",
    Source.RELEASE: "a release",
    Source.ADMIN: "the administrator",
    Source.CAMPAIGN: "the administrator, with a whole campaign",
}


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
_templates.filters.update(in_words=lambda code: _WORDS.get(code, code))
