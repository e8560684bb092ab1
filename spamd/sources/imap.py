"""A mail account over IMAP, which is only read. A password crosses a network only under TLS.

A folder or a message that the server will not give is skipped, and a lost connection is made again.
"""

import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamd import SpamdError
from spamd.sources.accounts import Folder, decode_name
from spamd.sources.files import Warn
from spamd.sources.formats import MESSAGE_BYTES, TOO_LARGE
from spamd.sources.roles import JUNK_KEYWORDS, LABELS, Role, left_out, role_of_folder

T = TypeVar("T")

SEARCHED_AT_ONCE = 20_000  # the answer is one line, and imaplib takes none above a megabyte
_FETCHED_AT_ONCE = 100
_FETCHED_BYTES = 2**21
_PAUSES = (0, 1, 3)  # seconds before each try to connect again
_MOST_LOSSES = 12  # of the connection, with no message read between them
_LOSSES = (IMAPClientAbortError, OSError)
_FAILURES = (IMAPClientError, OSError, ValueError)
_ATOM = re.compile(r"[\w.@+=/-]+", re.ASCII)


def imap_login(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.username and parts.hostname and not parts.password:
            return unquote(parts.username)
    raise SpamdError("expected imaps://USER@HOST, with the password in IMAP_PASSWORD or typed when asked")


@contextmanager
def imap_folders(url: str, password: str, warn: Warn) -> Iterator[list[Folder]]:
    with closing(_Connection(url, password)) as connection:
        try:
            connection.open()
            listed = connection.ask(lambda client: client.list_folders())
        except _FAILURES as error:
            raise SpamdError(connection.failure(error)) from None
        folders = []
        for spelt_flags, separator, spelt_name in listed:
            flags = {flag.lower() for flag in spelt_flags}
            if flags & {rb"\noselect", rb"\nonexistent"}:
                continue
            path = spelt_name.decode(errors="replace") if isinstance(spelt_name, bytes) else spelt_name
            name = decode_name(path)
            use = role_of_folder(name.split((separator or b"/").decode()), flags)
            spam = LABELS.get(use)
            try:
                roles = connection.ask(partial(_roles, connection, path))
            except _FAILURES as error:
                warn(f"skipped: the folder {name} cannot be read: {error}")
                continue
            uids = roles.pop(Role.UNKNOWN)
            for role in {True: [Role.DELETED], False: [*roles], None: []}[spam]:
                if unfit := uids & roles[role]:
                    warn(left_out(name, len(unfit), role))
                    uids -= unfit
            fetcher = _Fetcher(connection, path, sorted(uids))
            folders.append(Folder(name, spam, [_Message(fetcher, place, use) for place in range(len(uids))]))
        yield folders


class _Connection:
    def __init__(self, url: str, password: str) -> None:
        self._url, self._login, self._password = urlsplit(url), imap_login(url), password
        self._client: Any = None
        self._selected: str | None = None
        self._validity: dict[str, int | None] = {}
        self._given_up = ""
        self.losses = 0

    def open(self) -> None:
        url, tls = self._url, ssl.create_default_context()
        client = IMAPClient(url.hostname, url.port, ssl=url.scheme == "imaps", ssl_context=tls, timeout=60)
        self._client, self._selected = client, None
        client.folder_encode = False  # one name that is wrongly encoded would fail the whole list
        if url.scheme == "imap" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
            client.starttls(tls)
        # The library sends LOGIN in ASCII, and the name as it is.
        if _ATOM.fullmatch(self._login) and self._password.isascii():
            client.login(self._login, self._password)
        elif client.has_capability("AUTH=PLAIN"):
            client.plain_login(self._login, self._password)
        else:
            client._imap._encoding = "utf-8"
            client.login(client._imap._quote(self._login), self._password)

    def close(self) -> None:
        if self._client:
            with suppress(*_FAILURES):
                self._client.logout()
        self._drop()

    def failure(self, error: Exception) -> str:
        return f"IMAP at {self._url.hostname} failed: {error}"

    def ask(self, question: Callable[[Any], T]) -> T:
        """Asks once more if the connection is lost. Raises SpamdError once the server seems gone for good."""
        with suppress(*_LOSSES):
            return self._try(question)
        return self._try(question)

    def select(self, path: str, afresh: bool = False) -> dict[bytes, Any]:
        """What the server says of the folder; nothing if it was selected already."""
        if path == self._selected and not afresh:
            return {}
        self._selected = None
        facts = self._client.select_folder(path, readonly=True)
        if self._validity.setdefault(path, facts.get(b"UIDVALIDITY")) != facts.get(b"UIDVALIDITY"):
            raise SpamdError(f"the folder {decode_name(path)} was renumbered while it was read")
        self._selected = path
        return facts

    def _try(self, question: Callable[[Any], T]) -> T:
        if not (self._client or self._given_up):
            self._reopen()
        if self._given_up:
            raise SpamdError(f"{self._given_up}; run the command again for the rest")
        try:
            return question(self._client)
        except _LOSSES as error:
            self._drop()
            self.losses += 1
            self._given_up = self.failure(error) if self.losses >= _MOST_LOSSES else ""
            raise

    def _reopen(self) -> None:
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                self.open()
            except _FAILURES as error:
                self._drop()
                self._given_up = self.failure(error)
            else:
                self._given_up = ""
                return

    def _drop(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.shutdown()


def _roles(connection: _Connection, path: str, client: Any) -> dict[Role, set[int]]:
    """The UIDs of a folder's deleted messages, of those marked as junk, and under UNKNOWN of all."""
    facts = connection.select(path, afresh=True)
    keywords = [flag for flag in facts.get(b"FLAGS", ()) if flag.decode("latin-1").lower() in JUNK_KEYWORDS]
    roles: dict[Role, set[int]] = {Role.UNKNOWN: set(), Role.DELETED: set(), Role.FLAGGED: set()}
    # From the end, as messages move down when another client removes one.
    for last in range(facts[b"EXISTS"], 0, -SEARCHED_AT_ONCE):
        numbers = f"{max(last - SEARCHED_AT_ONCE + 1, 1)}:{last}"
        roles[Role.UNKNOWN].update(client.search([numbers]))
        roles[Role.DELETED].update(client.search([numbers, "DELETED"]))
        for keyword in keywords:
            roles[Role.FLAGGED].update(client.search([numbers, "KEYWORD", keyword]))
    return roles


class _Fetcher:
    """Fetches a few megabytes ahead, since a round trip for each message is slow."""

    def __init__(self, connection: _Connection, path: str, uids: list[int]) -> None:
        self._connection, self._path, self._uids = connection, path, uids
        self._sizes: dict[int, int] = {}
        self._fetched: dict[int, dict[bytes, Any]] = {}
        self._singly_until = 0

    def name(self, place: int) -> str:
        return f"message {self._uids[place]} of {decode_name(self._path)}"

    def fetch(self, place: int) -> bytes:
        uid = self._uids[place]
        if uid not in self._fetched:
            count = 1 if place < self._singly_until else _FETCHED_AT_ONCE
            try:
                self._fetched = self._connection.ask(partial(self._bodies, self._uids[place : place + count]))
            except _FAILURES as error:
                if count == 1:
                    raise SpamdError(f"{self.name(place)} cannot be read: {error}") from None
                self._singly_until = place + count  # one damaged message must not cost its neighbours
                return self.fetch(place)
        if self._sizes.get(uid, 0) > MESSAGE_BYTES:
            raise SpamdError(f"{self.name(place)} {TOO_LARGE}")
        if not (raw := self._fetched.pop(uid, {}).get(b"BODY[]")):
            raise SpamdError(f"{self.name(place)} is empty or gone")
        self._connection.losses = 0
        return bytes(raw)

    def _bodies(self, uids: list[int], client: Any) -> dict[int, dict[bytes, Any]]:
        self._connection.select(self._path)
        if uids[0] not in self._sizes:
            facts = client.fetch(uids, ["RFC822.SIZE"])
            self._sizes = {uid: facts.get(uid, {}).get(b"RFC822.SIZE") or 0 for uid in uids}
        if self._sizes[uids[0]] > MESSAGE_BYTES:
            return {}
        totals = accumulate(self._sizes.get(uid, MESSAGE_BYTES) for uid in uids)
        count = max(sum(total <= _FETCHED_BYTES for total in totals), 1)
        return client.fetch(uids[:count], ["BODY.PEEK[]"])


class _Message(NamedTuple):
    fetcher: _Fetcher
    place: int
    role: Role

    @property
    def name(self) -> str:
        return self.fetcher.name(self.place)

    def read(self) -> bytes:
        return self.fetcher.fetch(self.place)
