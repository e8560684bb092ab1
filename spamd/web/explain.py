"""The page that takes a message's verdict apart, and lets it be corrected.

Nothing is stored. The message travels in the form, so that it is still there for a second try on any node.
"""

from base64 import b64encode
from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import Base64Bytes, BaseModel, Field

from spamd import SpamdError, StoreError
from spamd.admin.links import Visitor
from spamd.checks.recall import recall_one
from spamd.judging.explanation import Explanation, Word, explain
from spamd.judging.grounds import in_words
from spamd.mailboxes import one_user
from spamd.quarantine import hold
from spamd.site import Site
from spamd.sources.given import one_message
from spamd.web.dependencies import JUDGING, TheSite, TheVisitor
from spamd.web.pages import PREFIX, Page
from spamd.web.places import Place
from spamd.web.reporting import report

KEPT_BYTES = 16 * 2**20
_PIECE_BYTES = 2**19  # a form's field may have 1 MiB
_DEPTHS = (0.01, 0.04, 0.15)  # the weights at which a word's colour deepens

router = APIRouter(prefix=PREFIX, include_in_schema=False)


class Opening(Place):
    id: int | None = None  # of a held message


class Asked(BaseModel):
    file: UploadFile | None = None
    text: str = ""
    user: str = Field("", max_length=1000)
    # What the page was showing, which is what its buttons report, whatever has been typed since.
    shown: list[Base64Bytes] = []
    shown_for: str = Field("", max_length=1000)
    label: Literal["spam", "ham"] | None = None


@router.get("/explain")
def explain_held(
    site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[Opening, Query()]
) -> Response:
    if asked.id is None:
        return show("explain.html", why=None, claim=None, text="", user="", shown=[])
    claim, raw = hold.fetch(site, asked.id, visitor.mailbox, or_hidden=True)
    why = explained(site, visitor, raw, claim.mailbox, hold.address_of(claim))
    return show("explain.html", claim=claim, **asked.for_page(), **_parts(why))


@router.post("/explain")
def explain_given(
    site: TheSite, visitor: TheVisitor, show: Page, asked: Annotated[Asked, Form()]
) -> Response:
    uploaded, raw = asked.file.file.read() if asked.file else b"", b"".join(asked.shown)
    form = {"claim": None, "text": asked.text, "user": asked.user}
    try:
        is_correction = bool(asked.label and raw)
        if uploaded and not is_correction:
            raw, form["text"] = one_message(uploaded, "that file", any_text=not asked.label), ""
        elif not is_correction and (asked.text.strip() or not raw):
            raw = one_message(asked.text.encode(errors="replace"), "the message", any_text=True)
        user = (asked.shown_for if is_correction else asked.user).strip() if visitor.is_admin else ""
        mailbox = site.mailboxes.name(one_user(user)) if user else visitor.owner
        if asked.label:
            form["notice"] = report(site, visitor, raw, mailbox, asked.label).in_words()
        why = explained(site, visitor, raw, mailbox, user)
    except StoreError:
        raise
    except SpamdError as error:
        warning = f"Nothing was {'reported' if asked.label else 'explained'}: {error}."
        return show("explain.html", 422, why=None, warning=warning, shown=_in_pieces(site, raw), **form)
    return show("explain.html", shown=_in_pieces(site, raw), mailbox=mailbox, **form, **_parts(why))


def explained(site: Site, visitor: Visitor, raw: bytes, mailbox: str, address: str = "") -> Explanation:
    evidence = recall_one(site, raw, mailbox)
    with JUDGING:
        return explain(site, evidence, mailbox, address=address, is_private=not visitor.is_admin)


def _in_pieces(site: Site, raw: bytes) -> list[str]:
    """None of a message that is too large to come back."""
    if len(raw) > min(KEPT_BYTES, site.settings.limits.message_bytes // 3):
        return []
    return [b64encode(raw[at : at + _PIECE_BYTES]).decode() for at in range(0, len(raw), _PIECE_BYTES)]


def _parts(why: Explanation) -> dict[str, object]:
    return {"why": why, "sentences": in_words(why.verdict), "pieces": _coloured(why)}


def _coloured(why: Explanation) -> Iterator[tuple[Word, str, str]]:
    """Each word, with the class that colours it and the space after it."""
    for word in why.words:
        end, depth = word.offset + len(word.spelling), sum(abs(word.weight) >= step for step in _DEPTHS)
        shade = f"{'spam' if word.weight > 0 else 'ham'} depth{depth}" if depth else ""
        yield word, shade, " " if why.text[end : end + 1].isspace() else ""
