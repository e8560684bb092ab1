"""The connection to an IMAP server. A password crosses a network only under TLS.

One account is logged in at a time, however many are read, and a lost connection is made again.
"""

import os
import re
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from spamd import SpamdError
from spamd.sources.accounts import decode_name

T = TypeVar("T")

_PAUSES = (0, 1, 3)  # seconds before each try to connect again
_MOST_LOSSES = 12  # of the connection, with no message read between them
_LOSSES = (IMAPClientAbortError, OSError)
FAILURES = (IMAPClientError, OSError, ValueError)
_ATOM = re.compile(r"[\w.@+=/-]+", re.ASCII)


def imap_login(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.username and parts.hostname and not parts.password:
            return unquote(parts.username)
    raise SpamdError("expected imaps://USER@HOST, with the password in IMAP_PASSWORD or typed when asked")


class Server:
    """An `account` is one that the login reads as a master user, or "" for its own."""

    def __init__(self, url: str, password: str) -> None:
        self.url, self._url, self._login, self._password = url, urlsplit(url), imap_login(url), password
        self._client: Any = None
        self._account, self._process = "", os.getpid()
        self._selected: str | None = None
        self._ways = [self._by_sasl, self._by_separator]  # for a master user, until one has worked
        self._refused: dict[str, str] = {}
        self._given_up = ""
        self.validity: dict[tuple[str, str], int | None] = {}  # by account and folder
        self.losses = 0

    def open(self, account: str) -> None:
        self.close()
        self._account = account
        ways = self._ways if account else [lambda: self._log_in(self._login)]
        for way in ways:
            try:
                self._connect()
                way()
            except FAILURES as error:
                self._drop()
                if way is ways[-1] or not isinstance(error, LoginError):
                    raise
            else:
                self._ways = [way] if account else self._ways
                return

    def close(self) -> None:
        if self._is_connected():
            with suppress(*FAILURES):
                self._client.logout()
        self._drop()

    def failure(self, error: Exception) -> str:
        return f"IMAP at {self._url.hostname} failed: {error}"

    def ask(self, account: str, question: Callable[[Any], T]) -> T:
        """Asks once more if the connection is lost. Raises SpamdError once the server seems gone for good."""
        with suppress(*_LOSSES):
            return self._try(account, question)
        return self._try(account, question)

    def select(self, path: str, afresh: bool = False) -> dict[bytes, Any]:
        """What the server says of the folder; nothing if it was selected already."""
        if path == self._selected and not afresh:
            return {}
        self._selected = None
        facts = self._client.select_folder(path, readonly=True)
        validity = facts.get(b"UIDVALIDITY")
        if self.validity.setdefault((self._account, path), validity) != validity:
            raise SpamdError(f"the folder {decode_name(path)} was renumbered while it was read")
        self._selected = path
        return facts

    def _connect(self) -> None:
        url = self._url
        is_secure = url.scheme == "imaps"
        is_loopback = url.hostname in ("localhost", "127.0.0.1", "::1")
        tls = None if is_loopback and not is_secure else _tls()
        self._client = IMAPClient(url.hostname, url.port, ssl=is_secure, ssl_context=tls, timeout=60)
        self._process, self._selected = os.getpid(), None
        self._client.folder_encode = False  # one name that is wrongly encoded would fail the whole list
        if tls and not is_secure:
            self._client.starttls(tls)

    def _by_sasl(self) -> None:
        """RFC 4616's authorization identity, which needs no separator to be set."""
        if not self._client.has_capability("AUTH=PLAIN"):
            raise LoginError("it does not offer AUTH=PLAIN")
        self._client.plain_login(self._login, self._password, self._account)

    def _by_separator(self) -> None:
        self._log_in(f"{self._account}*{self._login}")

    def _log_in(self, login: str) -> None:
        client = self._client
        # The library sends LOGIN in ASCII, and the name as it is.
        if _ATOM.fullmatch(login) and self._password.isascii():
            client.login(login, self._password)
        elif client.has_capability("AUTH=PLAIN"):
            client.plain_login(login, self._password)
        else:
            client._imap._encoding = "utf-8"
            client.login(client._imap._quote(login), self._password)

    def _is_connected(self) -> bool:
        if self._process != os.getpid():  # a fork leaves its parent's connection alone
            self._client = None
        return self._client is not None

    def _try(self, account: str, question: Callable[[Any], T]) -> T:
        is_open = self._is_connected() and self._account == account
        if not (is_open or self._given_up or account in self._refused):
            self._reopen(account)
        if why := self._given_up or self._refused.get(account):
            raise SpamdError(f"{why}; run the command again for the rest")
        try:
            return question(self._client)
        except _LOSSES as error:
            self._drop()
            self.losses += 1
            self._given_up = self.failure(error) if self.losses >= _MOST_LOSSES else ""
            raise

    def _reopen(self, account: str) -> None:
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                self.open(account)
                return
            except FAILURES as error:
                last = error
        if account and isinstance(last, LoginError):
            self._refused[account] = f"{account}: {self.failure(last)}"
        else:
            self._given_up = self.failure(last)

    def _drop(self) -> None:
        if self._is_connected():
            with suppress(OSError):
                self._client.shutdown()
        self._client = None


_tls = cache(ssl.create_default_context)  # reading the authorities takes longer than a login
