"""What is particular to a message: its text without quotations, footers and the fixed wording of notices."""

import re

from spamd.mail.excerpt import TEXT_CHARS, Excerpt
from spamd.mail.text import visible

LEAST_WORDS = 3  # with fewer of its own, what a message quotes is all that it says
FOOTER_WORDS = 150
_LAID_OUT_CHARS = 4 * TEXT_CHARS

_ENCRYPTED = ("application/pgp-encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_QUOTED_LINE = re.compile(r"^[ \t]{0,8}>.*\n?", re.MULTILINE)
_WROTE = r"(?:wrote|writes|schrieb [^\n]{0,100}|a écrit|escribió|escreveu|ha scritto|schreef[^\n]{0,100}) ?:"
# How mail programs introduce the message that is answered.
_ATTRIBUTION = re.compile(
    rf"^(?:(?:On|Am|Le|El|Em|Il|Op) [^\n]{{0,200}}\n)?[^\n]{{0,250}}{_WROTE}[ \t]*+$"
    r"|(?:- ?){3,8}+ ?(?i:original message|forwarded (?:message|by)|ursprüngliche nachricht"
    r"|message d'origine)"
    r"|^[ \t*]{0,8}(?:From|Von|De|Da|Van) ?:.{1,250}\n[ \t*]{0,8}(?:Sent|Date|Gesendet|Envoyé|Enviado"
    r"|Inviato) ?:",
    re.MULTILINE,
)
_HINT = re.compile(
    r"\n ?>|:[ \t]*+\n|-----|- - -|\n[ \t*]{0,8}(?:Sent|Date|Gesendet|Envoyé|Enviado|Inviato) ?:"
)
_ANSWER = re.compile(r"\s*+(?:\[[^]]{0,40}\]\s*+)?(?:re|aw|fwd?|wg|sv|tr|rv) ?:", re.IGNORECASE)
_FOOTER = re.compile(r"\n(?:-- ?|[_-]{20,}+[ \t]*+)\n")
_PARAGRAPH = re.compile(r"\n[ \t]*+\n")
_SENTENCE = re.compile(r"(?<=[.!?]) ")
_NOTICE_FIELD = re.compile(
    r"(?:^|\s)(?:Final-Recipient|Action|Status|Diagnostic-Code|Remote-MTA|Last-Attempt-Date|Will-Retry-Until"
    r"|Received|Return-Path|Message-I[Dd]|Content-[\w-]{4,20}|MIME-Version|From|To|Date):.*(?:\n[ \t].*)*"
)


def without_quotes(excerpt: Excerpt) -> Excerpt | None:
    """None if it quotes nothing. An answer's subject is a quotation too."""
    text = _laid_out(excerpt)
    if not _HINT.search(text):
        return None
    kept = _QUOTED_LINE.sub("", text)
    if len(kept) < len(text):  # the answers may stand between the quotations
        kept = _ATTRIBUTION.sub("", kept)
    elif attribution := _ATTRIBUTION.search(text):
        kept = text[: attribution.start()]
    else:
        return None
    return _with(excerpt, "" if _ANSWER.match(excerpt.subject) else excerpt.subject, kept)


def own_text(excerpt: Excerpt) -> Excerpt | None:
    """None if all of it is its own, or next to nothing is. Its links and markup may be the rest's."""
    from spamd.mail.stock import is_stock  # slow to load, and judging does not need it

    if excerpt.attached and any(part.startswith("text/calendar") for part in excerpt.parts):
        sentences = _SENTENCE.split(" ".join(excerpt.attached))
        return _with(excerpt, "", " ".join(one for one in sentences if not is_stock(one)))
    if any(part.startswith(_ENCRYPTED) for part in excerpt.parts):
        return _with(excerpt, "", "")
    if any(part.startswith("message/delivery-status") for part in excerpt.parts) or _is_daemon(excerpt):
        *notice, returned = _NOTICE_FIELD.split(_laid_out(excerpt))
        return _with(excerpt, "", returned if notice else "")
    own = without_quotes(excerpt) or excerpt
    text = before = _laid_out(own)
    if (footer := _FOOTER.search(text, max(len(text) - 8 * FOOTER_WORDS, 0))) and footer.start():
        text = text[: footer.start()]
    paragraphs = text.split("\n") if excerpt.markup else _PARAGRAPH.split(text)
    text = "\n".join(one for one in paragraphs if not is_stock(one))
    if not _says_something(text):
        text = before  # a notice and nothing else
    if not _says_something(text) or (own is excerpt and len(text.split()) == len(before.split())):
        return None
    return _with(excerpt, own.subject, text)


def _is_daemon(excerpt: Excerpt) -> bool:
    return "mailer-daemon@" in excerpt.headers.get("from", "").lower()


def _says_something(text: str) -> bool:
    return len(text.split(None, LEAST_WORDS)) >= LEAST_WORDS


def _laid_out(excerpt: Excerpt) -> str:
    """A text that was cut to fit has lost its lines."""
    return excerpt.uncut[:_LAID_OUT_CHARS] if excerpt.uncut and not excerpt.attached else excerpt.text


def _with(excerpt: Excerpt, subject: str, text: str) -> Excerpt:
    headers = {name: value for name, value in excerpt.headers.items() if name in ("from", "reply-to")}
    return Excerpt(subject, visible(text, TEXT_CHARS, keep_layout=True), headers)
