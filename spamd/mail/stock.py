"""The fixed wording that gateways, lists, lawyers and services put around what people write."""

import re
from collections.abc import Callable
from functools import cache

import re2

from spamd.mail.excerpt import Excerpt

WORDS_PER_PHRASE = 30  # a paragraph is stock if it has a phrase in every so many words
REACH = 3  # and a third of its words are in the sentences that have them

_ADDED = (
    # A gateway's warning
    r"(?:from|originated) outside|external (?:e-?mail|sender|source|message)|recogni[sz]e the sender",
    r"(?:do not|don't|never|before) (?:click|open)|content is safe|you don't often get|scanned (?:for|by)",
    r"außerhalb (?:der|ihrer|unserer)|externe (?:e-?mail|absender)|expéditeur externe|remitente externo",
    r"externen (?:absender|quelle|links)|anhänge|den absender|extérieur de|cliquez pas|pièces jointes"
    r"|fuera de la organi|no haga clic|archivos adjuntos|buiten (?:de|onze) organi|klik niet|geen bijlagen"
    r"|all'esterno|non (?:cliccare|fare clic|aprire)|fora da organi|não clique|utanför organi|klicka inte"
    r"|uden ?for organi|utenfor organi|klikk? ikke|spoza organi|nie klikaj|внешнего отправ|не открывайте",
    # A company's disclaimer
    r"(?:is|are|be|contains?|strictly) (?:confidential|privileged)|intended (?:recipient|solely|only|for)",
    r"(?:received|not the) (?:this|intended)|notify (?:the sender|us)|strictly prohibited|any attachments",
    r"(?:no|any|accepts?) (?:liability|responsibility)|registered (?:in|office|number|trademark)|viruses",
    r"(?:views|opinions) (?:or \w+ )?(?:expressed|presented)|before printing|unauthori[sz]ed (?:use|review)",
    r"vertrauliche|irrtümlich|richtige adressat|geschäftsführ|handelsregister|amtsgericht",
    r"par erreur|sont confidentiel|por error|por engano|per errore|información confidencial",
    r"(?:sono|informazioni) riservat|dal destinatario|su destinatario|destinataires|geadresseerde"
    r"|aansprakelijk|(?:voor u|uitsluitend) (?:is )?bestemd",
)
_SMALL_PRINT = (
    # A list's or a service's
    r"(?:get|got|receiv\w+|sent) this (?:\w+ )?(?:e-?mail|message|notification|invitation)s? because",
    r"(?:message|e-?mail|notification) was sent (?:to|by|from|automatically)|automat(?:ed"
    r"|ically) (?:message|gen)",
    r"(?:do not|don't) reply|not monitored|all rights reserved|copyright|©|privacy (?:policy|notice"
    r"|statement)",
    r"terms (?:of|and|&) (?:service|use|conditions)|help (?:cent|and contact|& contact)|contact us",
    r"(?:will )?never ask|(?:can|may|please) (?:safely )?(?:ignore|disregard)|stop (?:getting|receiving)",
    r"(?:manage|change|update) (?:your )?(?:\w+ )?(?:preferences|settings)|unsubscribe from this group",
    r"(?:see|view) this (?:discussion|e-?mail)|mailing list|learn more|sent from my",
    r"nicht auf diese|alle rechte|ne pas répondre|tous droits|no responda|todos los derechos|não responda",
    # A meeting
    r"join (?:with|the|on|by|now|zoom|meeting)|meeting (?:id|link|options)|passcode"
    r"|forward(?:ing)? this invit",
)
ADDED = re.compile(rf"\b(?:{'|'.join(_ADDED)})|外部から|開いたりしない|外部邮件|请勿点击")  # on the way
ANY = re.compile(rf"{ADDED.pattern}|\b(?:{'|'.join(_SMALL_PRINT)})|©")
SENTENCE = re.compile(r"(?<=[.!?]) ")
_PARAGRAPH = re.compile(r"\n[ \t]*+\n")


def without(wording: re.Pattern[str], text: str, source: Excerpt) -> str:
    paragraphs = text.split("\n") if source.markup else _PARAGRAPH.split(text)
    return "\n".join(one for one in paragraphs if not is_stock(one, wording))


def is_stock(paragraph: str, wording: re.Pattern[str] = ANY) -> bool:
    words = paragraph.lower().replace("\u2019", "'").split()
    may_have = _screen(wording.pattern)
    if not may_have(text := " ".join(words)):
        return False
    likely = filter(may_have, SENTENCE.split(text))
    sentences = [(one.count(" ") + 1, len(wording.findall(one))) for one in likely]
    reach = sum(min(phrases * WORDS_PER_PHRASE, length * REACH) for length, phrases in sentences)
    return reach >= len(words) > 0


@cache
def _screen(pattern: str) -> Callable[[str], object]:
    """Finds all that the pattern does and a little more, far sooner. RE2's words are of ASCII only."""
    screen = re2.Set.SearchSet()
    screen.Add(pattern.replace(r"\b", "").replace(r"\w", r"\S"))
    screen.Compile()
    return lambda text: screen.Match(text.encode(errors="replace"))
