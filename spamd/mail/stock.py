"""The fixed wording that gateways, lists, lawyers and services put around what people write."""

import re

WORDS_PER_PHRASE = 30  # a paragraph is stock if it has a phrase in every so many words

_PHRASES = (
    # A gateway's warning
    r"(?:from|originated) outside|external (?:e-?mail|sender|source|message)|recogni[sz]e the sender",
    r"(?:do not|don't|never|before) (?:click|open)|content is safe|you don't often get|scanned (?:for|by)",
    r"außerhalb (?:der|ihrer|unserer)|externe (?:e-?mail|absender)|expéditeur externe|remitente externo",
    # A company's disclaimer
    r"(?:is|are|be|contains?|strictly) (?:confidential|privileged)|intended (?:recipient|solely|only|for)",
    r"(?:received|not the) (?:this|intended)|notify (?:the sender|us)|strictly prohibited|any attachments",
    r"(?:no|any|accepts?) (?:liability|responsibility)|registered (?:in|office|number|trademark)|viruses",
    r"(?:views|opinions) (?:or \w+ )?(?:expressed|presented)|before printing|unauthori[sz]ed (?:use|review)",
    r"vertrauliche|irrtümlich|richtige adressat|geschäftsführ|handelsregister|amtsgericht",
    r"par erreur|sont confidentiel|por error|por engano|per errore|información confidencial",
    # A list's or a service's small print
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
_PHRASE = re.compile(rf"\b(?:{'|'.join(_PHRASES)})|©")


def is_stock(paragraph: str) -> bool:
    words = paragraph.lower().replace("\u2019", "'").split()
    return len(_PHRASE.findall(" ".join(words))) * WORDS_PER_PHRASE >= len(words) > 0
