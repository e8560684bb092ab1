"""Which files are programs. One takes its message out of the ham class, so source code must not count."""

import re
from collections.abc import Iterable, Sequence

from spamd.mail import mime
from spamd.mail.attachments.kinds import (
    HEAD_BYTES,
    PROGRAMS,
    SCRIPTS,
    Kind,
    as_saved,
    extension,
    is_executable,
    kind_of,
)
from spamd.mail.attachments.names import every_file, head_of, names_of, unpacked
from spamd.mail.attachments.projects import Member, Project

# A double click opens these in an editor. People send them as source, so they count only in disguise.
_INTERPRETED = {"sh", "bash", "zsh", "run", "py", "pl", "rb"}
_DISGUISE = re.compile(
    r"(?i)(?:\.(?:pdf|docx?|xlsx?|pptx?|rtf|od[ts]|txt|jpe?g|png|gif|mp[34]|zip)[\s_.]*|\s{3})\.\w+$"
)
_DOMAIN = re.compile(r"[\s@!]|\..+\.")
_WEB_ADDRESS = re.compile(rb"(?im)^URL=https?://")
_FILE_ADDRESS = re.compile(rb"(?im)^[ \t]*+URL[ \t]*+=(?!https?://)|\\\\|file:")
_APPLE_DOUBLE = b"\0\5\x16\7"  # RFC 1740


def program_among(parts: Iterable[mime.Part]) -> str | None:
    """The name of the first file that is a program by its name or its first bytes. It may be empty."""
    for part in every_file(parts):
        head = head_of(part)
        # An attached message is often named after its subject, which may end in anything.
        is_subject = part.media_type in mime.EMBEDDED and kind_of("", head) is Kind.MAIL
        for name in names_of(part):
            runs = _is_program(name, head) or _is_script(name, head)
            if runs and (not is_subject or _DISGUISE.search(name)):
                return name
    return None


def program_inside(members: Sequence[Member]) -> str:
    """The path of the first member that is a program. Empty if there is none."""
    files, scripts = _without_mac_notes(members), []
    for member in files:
        name, head = unpacked(as_saved(member.path)), member.head
        if _is_program(name, head) or ".app/contents/macos/" in member.path.lower():
            return member.path or "a file"
        is_command = member.may_run and extension(name) in ("", "sh") and (head or b"").startswith(b"#!")
        if is_command or _is_script(name, head):
            scripts.append(member)
    if not scripts:
        return ""
    project = Project(files)
    return next((script.path for script in scripts if not project.includes(script)), "")


def _without_mac_notes(members: Sequence[Member]) -> list[Member]:
    """A Mac keeps the attributes of `a/b.js` in `a/._b.js`, or in a zip in `__MACOSX/a/._b.js`."""
    paths = {member.path for member in members}

    def is_note(member: Member) -> bool:
        folder, slash, name = member.path.removeprefix("__MACOSX/").rpartition("/")
        if not name.startswith("._"):
            return False
        return member.head.startswith(_APPLE_DOUBLE) if member.head else folder + slash + name[2:] in paths

    return [member for member in members if not is_note(member)]


def _is_program(name: str, head: bytes | None) -> bool:
    """Whatever lies beside it."""
    ending = extension(name)
    if ending in PROGRAMS or (head and is_executable(head)):
        return True
    if ending == "com" and not _DOMAIN.search(name):  # `example.com` may be a zone file or a log
        return head is None or kind_of("", head) is Kind.OTHER
    return (ending in SCRIPTS or ending in _INTERPRETED or ending == "com") and bool(_DISGUISE.search(name))


def _is_script(name: str, head: bytes | None) -> bool:
    """A bookmark is only a link, unless it points at a file."""
    if extension(name) == "url" and head and len(head) < HEAD_BYTES:
        return not _WEB_ADDRESS.search(head) or bool(_FILE_ADDRESS.search(head))
    return extension(name) in SCRIPTS
