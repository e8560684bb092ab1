"""Messages for the checks that need no network, with what the other checks are to have found."""

from email.header import Header

from spamd.checks import Incoming, Origin, gather
from spamd.evidence import Signal
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from tests.support import nowhere

USER = "bob@harbour.example"
USERS = {"domains": ["harbour.example"]}
TEXT = (
    "Here is what we talked about last week. Have a look when you find the time, and let me know what you "
    "think of it. There is no hurry at all."
)
PASSED = ("spf.pass", "dkim.pass", "dmarc.pass", "auth.pass")
FAILED = ("spf.none", "dkim.none", "dmarc.none", "auth.fail")
LISTED = ("spf.pass", "dkim.fail", "dkim.pass", "dmarc.fail", "auth.fail", "auth.indirect")


def letter(sender="Ann Reed <ann@reed.example>", subject="Plans", text=TEXT, links=(), to=USER, **headers):
    """With `links`, each a target or a target and its text, it is HTML beside plain text."""
    subject = subject if subject.isascii() else Header(subject, "utf-8").encode()
    head = f"From: {sender}\nTo: {to}\nSubject: {subject}\n"
    head += "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    if not links:
        return f"{head}Content-Type: text/plain; charset=utf-8\n\n{text}\n"
    pairs = [(link, "Open") if isinstance(link, str) else link for link in links]
    anchors = " ".join(f'<a href="{target}">{shown}</a>' for target, shown in pairs)
    return (
        f"{head}Content-Type: multipart/alternative; boundary=b\n\n--b\n\nSee the other part.\n"
        f"--b\nContent-Type: text/html; charset=utf-8\n\n<p>{text}</p>{anchors}\n--b--\n"
    )


def evidence_with(message, found=(), origin=Origin(), users=USERS):  # noqa: B008
    raw = message.encode()
    incoming = Incoming(raw, read_message(raw), Envelope(), origin, [USER])
    return gather.complete(incoming, [*map(Signal, found)], nowhere(users=users))


def facts(family, message, found=(), **others):
    """The signals of one check, without its name."""
    names = evidence_with(message, found, **others).signal_names
    return [name.removeprefix(f"{family}.") for name in names if name.startswith(f"{family}.")]
