"""What is particular to a message: its text without quotations, footers and the fixed wording of notices."""

import re

from spamd.mail.excerpt import STOCK_WORDS, TEXT_CHARS, Excerpt
from spamd.mail.text import visible

LEAST_WORDS = 3  # with fewer of its own, what a message quotes is all that it says
FOOTER_WORDS = 150
_LAID_OUT_CHARS = 4 * TEXT_CHARS

_ENCRYPTED = ("application/pgp-encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_QUOTED_LINE = re.compile(r"^[ \t]{0,8}>.*\n?", re.MULTILINE)
_MARK_FOLLOWS = re.compile(r".{0,250}+\n(?:.{1,250}+\n){0,5}?\s{0,20}+>\n")  # after the rest of its headers
_WROTE = r"(?:wrote|writes|schrieb [^\n]{0,100}|a écrit|escribió|escreveu|ha scritto|schreef[^\n]{0,100}) ?:"
_FIELD = r"[ \t*]{0,8}[^\W\d][\w ]{0,15}[:\uff1a]"
_TIME = r"\d[:.]\d\d\b"
# How mail programs introduce the message that is answered. In other languages, the shape tells: a time and
# an address before a colon, or a block of headers whose second has the time.
_ATTRIBUTION = re.compile(
    rf"^(?:(?:On|Am|Le|El|Em|Il|Op) [^\n]{{0,200}}\n)?[^\n]{{0,250}}{_WROTE}[ \t]*+$"
    rf"|^(?=.{{0,80}}{_TIME})[^<\n]{{0,200}}<\s?[^\s@]{{1,64}}@[^>]{{1,80}}>[^:]{{0,30}}[:\uff1a][ \t]*+$"
    r"|(?>(?:- ?){3,8}) ?(?i:original message|forwarded (?:message|by)|ursprüngliche nachricht"
    r"|message d'origine)"
    r"|^[ \t*]{0,8}(?:From|Von|De|Da|Van) ?:.{1,250}\n[ \t*]{0,8}(?:Sent|Date|Gesendet|Envoyé|Enviado"
    r"|Inviato) ?:"
    rf"|^{_FIELD}.{{1,250}}\n{_FIELD}(?=.{{0,80}}{_TIME}).{{1,100}}\n{_FIELD}.{{1,250}}\n{_FIELD}",
    re.MULTILINE,
)
_TAGS = re.compile(r"^\s*+(?:\[[^]]{0,40}\]\s*+){0,3}")  # a gateway's or a list's, in the subject
_GREETING = re.compile(r"^.{0,40},[ \t]*+$", re.MULTILINE)
_ANSWER = re.compile(rf"{_TAGS.pattern}(?:re|aw|fwd?|wg|sv|tr|rv) ?:", re.IGNORECASE)
# A meeting service's part of an invitation, which most of them rule off.
_DIAL_IN = re.compile(r"(_{20}|-::~:~::~).*\1|is inviting you to a scheduled .*")
_SIGN_OFF = r"(?i:(?:\w{1,12} ){0,2}(?:regards|sincerely|grü(?:ß|ss)en?|cordialement|saludos|saluti|groet)),?"
_FOOTER = re.compile(rf"\n(?:--|[_-]{{20,}}+|{_SIGN_OFF})[ \t]*+\n")
_NOTICE_FIELD = re.compile(
    r"(?:^|\s)(?:Final-Recipient|Action|Status|Diagnostic-Code|Remote-MTA|Last-Attempt-Date|Will-Retry-Until"
    r"|Received|Return-Path|Message-I[Dd]|Content-[\w-]{4,20}|MIME-Version|From|To|Date):.*(?:\n[ \t].*)*"
)


def without_quotes(excerpt: Excerpt) -> Excerpt | None:
    """None if it quotes nothing. Only an answer or a forward can, and its subject is a quotation too."""
    if not _is_answer(excerpt):
        return None
    text = _laid_out(excerpt)
    kept = _QUOTED_LINE.sub(">\n", text)
    # Answers may stand between marked quotations. One without marks runs to the end.
    for attribution in _ATTRIBUTION.finditer(kept):
        if not _MARK_FOLLOWS.match(kept, attribution.end()):
            kept = kept[: attribution.start()]
            break
    kept = _ATTRIBUTION.sub("", _QUOTED_LINE.sub("", kept))
    return _with(excerpt, "", kept) if len(kept) < len(text) else None


def own_text(excerpt: Excerpt) -> Excerpt | None:
    """None if all of it is its own, or it quotes and says nothing. Its links and markup may be the rest's."""
    from spamd.mail import stock  # slow to load, and judging does not need it

    if excerpt.attached and any(part.startswith("text/calendar") for part in excerpt.parts):
        sentences = stock.SENTENCE.split(" ".join(_DIAL_IN.sub(".", one) for one in excerpt.attached))
        return _with(excerpt, "", " ".join(one for one in sentences if not stock.is_stock(one)))
    if any(part.startswith(_ENCRYPTED) for part in excerpt.parts) and excerpt.is_brief(STOCK_WORDS):
        return _with(excerpt, "", "")
    if any(part.startswith("message/delivery-status") for part in excerpt.parts) or _is_daemon(excerpt):
        *notice, returned = _NOTICE_FIELD.split(_laid_out(excerpt))
        if notice:
            return _with(excerpt, "", returned)
    own = without_quotes(excerpt) or excerpt
    if own is not excerpt and not _has_a_point(own.text, excerpt):
        return None
    text = before = _laid_out(own)
    if (footer := _FOOTER.search(text, max(len(text) - 8 * FOOTER_WORDS, 0))) and footer.start():
        text = text[: footer.start()]
    text = stock.without(stock.ANY, text, excerpt)
    if not _has_a_point(_GREETING.sub("", text), excerpt):  # a notice and nothing else
        text = stock.without(stock.ADDED, before, excerpt)
    if own is excerpt and len(text.split()) == len(before.split()):
        return None
    return _with(excerpt, "" if _is_answer(excerpt) else _TAGS.sub("", excerpt.subject), text)


def is_only_greeting(own: Excerpt) -> bool:
    """Or links, of which the text keeps the scheme."""
    return {*_GREETING.sub("", own.text).split()} <= {"http", "https"}


def _is_answer(excerpt: Excerpt) -> bool:
    return (
        "in-reply-to" in excerpt.headers
        or "references" in excerpt.headers
        or bool(_ANSWER.match(excerpt.subject))
    )


def _is_daemon(excerpt: Excerpt) -> bool:
    return "mailer-daemon@" in excerpt.headers.get("from", "").lower()


def _has_a_point(text: str, excerpt: Excerpt) -> bool:
    """Some words, a link or a file."""
    return len(text.split(None, LEAST_WORDS)) >= LEAST_WORDS or "http" in text or bool(excerpt.files)


def _laid_out(excerpt: Excerpt) -> str:
    """A text that was cut to fit has lost its lines."""
    return excerpt.uncut[:_LAID_OUT_CHARS] if excerpt.uncut and not excerpt.attached else excerpt.text


def _with(excerpt: Excerpt, subject: str, text: str) -> Excerpt:
    headers = {name: value for name, value in excerpt.headers.items() if name in ("from", "reply-to")}
    return Excerpt(subject, visible(text, TEXT_CHARS, keep_layout=True), headers)
