"""Which mail is a mailing, and whose."""

import re

from spamd.mail.addresses import read_mailbox
from spamd.mail.domains import domain_of, is_free_mail, party
from spamd.mail.excerpt import Excerpt

_ENDS_CHARS = 3000  # of the text, where the way out is offered

_WAY_OUT = re.compile(
    r"un-?subscri|opt[ -]?out|(?:remove|removed) (?:yourself|me|from)|to be removed|subscription (?:cent"
    r"|pref)"
    r"|stop (?:receiving|getting)|(?:no longer|not) (?:wish|want) to receive|(?:e-?mail|your) preferences"
    r"|fewer e-?mails|abmeld|abbestell|désabonn|désinscri|darse de baja|darte de baja|cancelar (?:la "
    r"|a )?(?:su|in)s"
    r"|descadastr|disiscri|afmelden|uitschrijven|avregistrer|wypisz|отписа|配信停止|退订|수신 ?거부"
)
# What a customer has set off themselves. Shops send it from the same address, and often with the same footer.
_TRANSACTION = re.compile(
    # Orders and money
    r"\b(?:receipt|invoice|(?:your|order|payment|booking) (?:\S+ ){0,2}(?:order|purchase|booking|reservation"
    r"|refund|return|payment|parcel|package|shipment|delivery|statement|tickets?|code|ride)\b"
    r"|(?:order|ticket|case) (?:#|no\b|number|\d)|shipped|dispatched|delivered\b|(?:out|scheduled) for deliv"
    r"|(?:order|payment|booking|reservation|refund|card|appointment) (?:is |was )?(?:confirm|received|issued"
    r"|failed|declined|remind)|subscription (?:will )?renew"
    # Accounts and shared files
    r"|password|passcode|security (?:alert|code)|(?:sign(?:ed)?|log)[ -]?in\b|verif(?:y your|ication)"
    r"|one-time|magic link|(?:confirm|activate) your (?:e-?mail|account)|(?:was|been) (?:locked|changed)"
    r"|shared .{0,80}with you"
    # The same in other languages
    r"|rechnung|quittung|passwort|(?:bestell|versand)bestätigung|(?:ihre|deine) bestellung|facture"
    r"|mot de passe|(?:votre|de) commande|factura|recibo|contraseña|[st]u pedido|fatura|senha|seu pedido"
    r"|fattura|ricevuta|tuo ordine|factuur|(?:je|uw) bestelling|wachtwoord|парол)"
    r"|パスワード|ご注文|密码|验证码"
)
_OFFER = re.compile(r"\d ?% off|\bdeals\b")  # "20% off your next order"
_LIST_ID = re.compile(r"<([^<>\s]+)>")


def is_transaction(excerpt: Excerpt) -> bool:
    """A receipt, a sign-in code or the like, or an imitation of one."""
    subject = excerpt.subject.lower()
    return bool(_TRANSACTION.search(subject)) and not _OFFER.search(subject)


def list_of(excerpt: Excerpt) -> str:
    """RFC 2919, or what older list servers write."""
    if value := excerpt.headers.get("list-id", "").lower():
        return found[1] if (found := _LIST_ID.search(value)) else value
    return excerpt.headers.get("mailing-list", "").lower().partition(";")[0].removeprefix("list ")


def mailer_of(excerpt: Excerpt, sender: str) -> str:
    """The organisation whose mailing this is; empty for other mail, such as receipts and people's letters."""
    headers = excerpt.headers
    if not sender or is_transaction(excerpt):
        return ""
    if list_id := list_of(excerpt):
        author = read_mailbox(headers.get("from", "")).name.lower()
        # On a list that puts its own address in From, only the name tells the members apart.
        return f"{author if ' via ' in author else party(sender)} on {list_id}"
    is_marked = "list-unsubscribe" in headers or headers.get("precedence", "").lower() in ("bulk", "list")
    if not (is_marked or ("in-reply-to" not in headers and _offers_way_out(excerpt))):
        return ""
    # A mailing service may send for all its customers from one domain, and the answers go to each.
    domain, answers_to = domain_of(sender), party(read_mailbox(headers.get("reply-to", "")).address)
    # People and receipts mention a way out too, so the words alone speak only of their own address.
    is_numbered = sum(map(str.isdigit, sender.partition("@")[0])) > 3  # a new address for each message
    mailer = domain if (is_marked or is_numbered) and not is_free_mail(domain) else sender
    return mailer if answers_to in ("", party(sender)) else f"{mailer} for {answers_to}"


def _offers_way_out(excerpt: Excerpt) -> bool:
    text = excerpt.uncut or excerpt.text
    return bool(
        _WAY_OUT.search(" ".join(f"{text[:_ENDS_CHARS]} {text[_ENDS_CHARS:][-_ENDS_CHARS:]}".lower().split()))
    )
