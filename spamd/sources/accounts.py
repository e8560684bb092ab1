"""A whole mail account, as a Maildir tree or over IMAP, and what each of its folders can teach."""

import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient, imap_utf7
from imapclient.exceptions import IMAPClientError

from spamd import SpamdError
from spamd.sources.files import Readable, find_messages, is_maildir

_JUNK = re.compile(
    r"(junk|spam)([ -]?(e-?mail|mail|verdacht))?|bulk( mail)?|(courrier |éléments )?indésirables?|pourriels?"
    r"|(correo )?no deseado|(posta )?indesiderata|lixo eletr[oô]nico|ongewenste? ?(e-mail)?|skräppost"
    r"|uønsket (e-?)?(mail|post)|roskaposti|wiadomości-śmieci|nevyžádaná pošta|levélszemét|спам"
    r"|нежелательная почта|迷惑メール|垃圾邮件|垃圾郵件|스팸|정크 메일"
)
_GOOD = re.compile(
    r"inbox|sent( items| mail| messages)?|gesendet(e (elemente|objekte))?|(éléments |messages )?envoyés"
    r"|(elementos |itens )?enviad[oa]s|(posta )?inviata|verzonden( items)?|skickat"
    r"|отправленные|送信済み.*|已发送.*"
    r"|archives?|archiv|archivo|archivio|archief|arquivo|arkiv|архив|アーカイブ|归档"
)
_FETCHED_AT_ONCE = 20


class Folder(NamedTuple):
    name: str
    spam: bool | None  # None: it could hold either, as Trash does, and is left out
    messages: Sequence[Readable]


def label_of(names: list[str], flags: Sequence[bytes] = ()) -> bool | None:
    """By the folder's IMAP special use, else by its name. Folders below an archive are archives too."""
    names = [name.casefold() for name in names]
    names = names[1:] if len(names) > 1 and names[0] == "inbox" else names
    if rb"\Junk" in flags or _JUNK.fullmatch(names[-1]):
        return True
    if rb"\Sent" in flags or rb"\Archive" in flags or _GOOD.fullmatch(names[0]):
        return False
    return None


def maildir_folders(root: Path) -> list[Folder]:
    """Both layouts: `.Archive.2024` beside `cur`, and `Archive/2024`."""
    if not is_maildir(root) and is_maildir(root / "Maildir"):
        root /= "Maildir"
    # The root is the Inbox, unless it is itself a folder of a larger tree.
    own_name = root.resolve().name.lstrip(".").split(".")
    is_subfolder = is_maildir(root.resolve().parent) or label_of(own_name)
    own_name, folders = own_name if is_subfolder else ["Inbox"], []
    for path in sorted(_maildirs(root)) if root.is_dir() else ():
        relative = path.relative_to(root).as_posix()
        with suppress(UnicodeError):  # Dovecot writes names in IMAP's own encoding unless told otherwise
            relative = imap_utf7.decode(relative.encode("ascii"))
        names = [name for name in re.split(r"[./]", relative) if name] or own_name
        folders.append(Folder("/".join(names), label_of(names), find_messages(str(path))))
    if not folders:
        raise SpamdError(f"{root} is not a Maildir. For other mail, say what it is with --spam or --ham.")
    return folders


def _maildirs(folder: Path) -> Iterator[Path]:
    if is_maildir(folder):
        yield folder
    for child in folder.iterdir():
        if child.name not in ("cur", "new", "tmp") and child.is_dir() and not child.is_symlink():
            yield from _maildirs(child)


def imap_login(url: str) -> str:
    parts = urlsplit(url)
    if not (parts.username and parts.hostname) or parts.password:
        raise SpamdError("expected imaps://USER@HOST, with the password in IMAP_PASSWORD or typed when asked")
    return unquote(parts.username)


@contextmanager
def imap_folders(url: str, password: str) -> Iterator[list[Folder]]:
    """Reads only. The password crosses a network only under TLS."""
    parts, tls = urlsplit(url), ssl.create_default_context()
    try:
        with IMAPClient(
            parts.hostname, parts.port, ssl=parts.scheme == "imaps", ssl_context=tls, timeout=60
        ) as client:
            if parts.scheme == "imap" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
                client.starttls(tls)
            client.login(imap_login(url), password)
            yield [
                _imap_folder(client, name, flags, (separator or b"/").decode())
                for flags, separator, name in client.list_folders()
                if rb"\Noselect" not in flags and rb"\NonExistent" not in flags
            ]
    except (IMAPClientError, OSError, ValueError) as error:
        raise SpamdError(f"IMAP at {parts.hostname} failed: {error}") from None


def _imap_folder(client: Any, name: str, flags: Sequence[bytes], separator: str) -> Folder:
    client.select_folder(name, readonly=True)
    fetcher = _Fetcher(client, name, sorted(client.search("UNDELETED")))
    messages = [_ImapMessage(fetcher, place) for place in range(len(fetcher.uids))]
    return Folder(name, label_of(name.split(separator), flags), messages)


class _Fetcher:
    """Fetches ahead, since a round trip for each message is slow."""

    def __init__(self, client: Any, folder: str, uids: list[int]) -> None:
        self._client, self.folder, self.uids = client, folder, uids
        self._fetched: dict[int, dict[bytes, Any]] = {}

    def fetch(self, place: int) -> bytes:
        if self.uids[place] not in self._fetched:
            self._client.select_folder(self.folder, readonly=True)
            self._fetched = self._client.fetch(self.uids[place : place + _FETCHED_AT_ONCE], ["BODY.PEEK[]"])
        if raw := self._fetched.pop(self.uids[place], {}).get(b"BODY[]"):
            return bytes(raw)
        raise SpamdError(f"message {self.uids[place]} has left {self.folder}")


class _ImapMessage(NamedTuple):
    fetcher: _Fetcher
    place: int

    def read(self) -> bytes:
        return self.fetcher.fetch(self.place)
