"""The mail that the site itself sends to its users."""

from collections.abc import Mapping
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP, SMTPUTF8
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path

from spamd.config import Settings
from spamd.mail.envelope import Envelope, Recipient
from spamd.templating import templates_in

_templates = templates_in(Path(__file__).parent)


def compose(
    settings: Settings, address: str, subject: str, template: str, values: Mapping[str, object], now: float
) -> tuple[Envelope, bytes]:
    """From the template's `.txt` and `.html`. An address that no header can hold raises as `email` does."""
    local, _, domain = address.rpartition("@")
    sender, recipient = parseaddr(settings.digest.sender)[1], Address(username=local, domain=domain).addr_spec
    is_ascii = (sender + recipient).isascii()
    message = EmailMessage(SMTP if is_ascii else SMTPUTF8)
    message["From"], message["To"], message["Subject"] = settings.digest.sender, recipient, subject
    message["Date"] = formatdate(now)
    message["Message-ID"] = make_msgid(domain=settings.hostname)
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834: an absence notice would quote the link
    message["X-Auto-Response-Suppress"] = "All"
    text, page = (
        _templates.get_template(f"{template}.{kind}").render(values, title=subject, settings=settings)
        for kind in ("txt", "html")
    )
    message.set_content(text, cte="quoted-printable")
    message.add_alternative(page, subtype="html", cte="quoted-printable")
    return Envelope(sender, (Recipient(recipient),), "" if is_ascii else "SMTPUTF8"), message.as_bytes()
