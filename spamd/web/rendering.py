"""Templates, and the words and figures that they share. Loads no web framework."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from spamd.judging.verdict import Action, Reason
from spamd.store.records import Source

_HERE = Path(__file__).parent
# They are part of each page, so that there is nothing to fetch without a link.
_STYLE, _SCRIPT = ((_HERE / "static" / name).read_text("utf-8") for name in ("style.css", "script.js"))

_WORDS = {
    Reason.GTUBE: "holds the spam test string",
    Reason.BLOCK_LIST: "sender is blocked",
    Reason.ALLOW_LIST: "sender is allowed",
    Reason.NEAR_COPY: "much like a reported message",
    Reason.GENUINE: "the real sender of a reported forgery",
    Reason.NOT_READY: "the filter was still learning",
    Reason.MODEL: "judged by its wording",
    Reason.NEIGHBOURS: "judged by its wording and similar mail",
    Reason.ERROR: "passed unfiltered after a fault",
    Action.DELIVER: "Delivered",
    Action.TAG: "Tagged as spam",
    Action.HOLD: "Held",
    Action.REJECT: "Rejected",
    Source.TRAIN: "bulk training",
    Source.MARK: "the command line",
    Source.TELL: "a mail program",
    Source.WEB: "these pages",
    Source.API: "the API",
    Source.RELEASE: "a release",
}


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(template).render(values)


def percent(probability: float) -> str:
    """Never rounds to a certainty."""
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def plural(number: float, noun: str) -> str:
    return f"{number:,g} {noun}{'' if number == 1 else 's'}" if number < 1000 else f"{number:,.0f} {noun}s"


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_POLICY = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

_templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(style=Markup(_STYLE), script=Markup(_SCRIPT))
_templates.filters.update(
    percent=percent,
    plural=plural,
    utc=utc,
    number="{:,}".format,
    in_words=lambda code: _WORDS.get(code, code),
)
