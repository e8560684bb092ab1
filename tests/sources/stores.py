"""Made-up mail as mail programs store it, and what a site has learned from it."""

import json
import plistlib

from spamd.mail.message import read_message
from tests.support import letter, mail

FROM_LINE = b"From ann@example.org Sat Jan  2 10:00:00 2027\n"
RECEIVED = b"Received: from example.org by mx.example.com; Sat, 2 Jan 2027 10:00:00 +0000\n"


def note(subject, **headers):
    """A delivered message. `headers` are its sender's."""
    return RECEIVED + mail(letter(subject, 20), subject, **headers).replace(b"\r\n", b"\n")


def mbox(*messages, from_line=FROM_LINE):
    return b"".join(from_line + raw + b"\n" for raw in messages)


def thunderbird(subject, status="0001", status2="00000000"):
    notes = f"X-Account-Key: account1\nX-Mozilla-Status: {status}\nX-Mozilla-Status2: {status2}\n"
    return mbox(notes.encode() + note(subject), from_line=b"From - Sat Jan 02 10:00:00 2027\n")


def takeout(subject, labels, **headers):
    notes = "X-GM-THRID: 1790000000000000001\n" + (f"X-Gmail-Labels: {labels}\n" if labels else "")
    from_line = b"From 1790000000000000001@xxx Sat Jan 02 10:00:00 +0000 2027\n"
    return mbox(notes.encode() + note(subject, **headers), from_line=from_line).replace(b"\n", b"\r\n")


def emlx(raw, flags=1):
    return b"%-10d\n" % len(raw) + raw + plistlib.dumps({"flags": flags, "remote-id": "7"})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def subjects(found):
    return [read_message(stored.read()).excerpt.subject for stored in found]


def identities(messages):
    return [read_message(raw).identity for raw in messages]


def learned(site):
    rows = json.loads(site.run("feedback", "list", "--json", "--limit", 1000))
    return {row["subject"]: row["label"] for row in rows}
