"""Puts held mail and decisions into a site, without a daemon."""

import html
import json
import re
import secrets
import time
from email.message import EmailMessage
from email.policy import SMTP

from spamd.evidence import AUTHENTICATED, Signal
from spamd.judging.verdict import Action, Category, Outcome, Reason, Verdict
from spamd.mail.envelope import Envelope, Recipient
from spamd.quarantine import hold as quarantine
from spamd.records import Decision
from spamd.store import decisions, held, labels
from tests.support import evidence_of, letter

BOB, EVE = "bob@example.com", "eve@example.com"
MARKUP = "<img src=/pixel.png onerror=alert(1)>"


def decision(**fields):
    about = "bob@example.com", "ann@example.org", "Hello", "<1@example.org>", ""
    usual = Decision(secrets.token_hex(8), time.time(), *about, "ham", 0.02, "model", "deliver")
    return usual._replace(**fields)


def hold(node, raw, mailbox, probability=0.95, *, authenticated=False, address=None):
    """Returns its id."""
    evidence, recipient, scan_id = evidence_of(raw), Recipient(address or mailbox), secrets.token_hex(8)
    signals = [Signal(AUTHENTICATED)] if authenticated else []
    evidence = evidence._replace(envelope=Envelope("ann@example.org"), signals=signals)
    outcome = Outcome(
        recipient, mailbox, Verdict(Category.QUARANTINE, probability, Reason.MODEL, 5.5), Action.HOLD
    )
    quarantine.hold(node, scan_id, raw, evidence, [outcome])
    about = {"sender": evidence.sender, "subject": evidence.subject, "recipient": address or ""}
    about |= {"identity": evidence.identity, "arrival": json.dumps(evidence.arrival())}
    made = {"verdict": "quarantine", "probability": probability, "action": "hold"}
    decisions.add(node.database, [decision(scan_id=scan_id, mailbox=mailbox, **about, **made)])
    return held.of_scans(node.database, [scan_id])[0].id


def reports(node):
    """Whose each is, and whether it says spam, oldest first."""
    return [(label.mailbox, label.spam) for label in labels.after(node.database, 0, 1000)]


def undo(client, page):
    """Presses the button in that page's notice."""
    return client.post("revert", data={"undo": re.search(r'name="undo" value="(\w+)"', page.text)[1]})


def link(page, text):
    """Where the first link with this text leads."""
    return html.unescape(re.search(rf'href="([^"]*)">(?:<bdi>)?{re.escape(text)}', page.text)[1])


def hostile():
    """A message with markup in every place that is shown."""
    message = EmailMessage(SMTP)
    message["From"] = f'"{MARKUP}" <x&lt@example.org>'
    message["Subject"], message["Message-ID"] = (
        f'{MARKUP}" onfocus="alert(1) {{{{ 7*7 }}}}',
        "<img@example.org>",
    )
    escaped = MARKUP.replace("<", "&lt;")
    message.set_content(f"<p>{letter(1)} {escaped}</p>{MARKUP}<script>alert(1)</script>", subtype="html")
    message.add_attachment(b"data", "application", "octet-stream", filename=f"{MARKUP}.pdf")
    return message.as_bytes()
