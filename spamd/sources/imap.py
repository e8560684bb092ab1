"""Mail accounts over IMAP, which are only read. What the server will not give is skipped."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

from spamd import SpamdError
from spamd.sources.accounts import Account, Folder, decode_name
from spamd.sources.files import Warn
from spamd.sources.formats import MESSAGE_BYTES, TOO_LARGE
from spamd.sources.imap_server import FAILURES, Server
from spamd.sources.roles import JUNK_KEYWORDS, LABELS, Role, left_out, role_of_folder
from spamd.sources.stored import Readable

SEARCHED_AT_ONCE = 20_000  # the answer is one line, and imaplib takes none above a megabyte
MOST_REFUSALS = 3  # of a master user who never got in; more could get it locked out
_FETCHED_AT_ONCE = 100
_FETCHED_BYTES = 2**21


@contextmanager
def imap_folders(url: str, password: str, warn: Warn, own_folders: bool = False) -> Iterator[list[Folder]]:
    with closing(Server(url, password)) as server:
        yield _folders(server, "", warn, own_folders)


def imap_accounts(server: Server, logins: Iterable[str], warn: Warn, own_folders: bool) -> list[Account]:
    """As a master user reads them."""
    accounts = []
    for login in logins:
        try:
            folders = _folders(server, login, lambda text: warn(f"{login}: {text}"), own_folders)  # noqa: B023
            accounts.append(Account(login, folders))
        except SpamdError as error:
            accounts.append(Account(login, problem=str(error)))
        if len(accounts) == MOST_REFUSALS and all(one.problem for one in accounts):
            tried = ", ".join(one.login for one in accounts)
            raise SpamdError(f"cannot log in as a master user for {tried}: {accounts[-1].problem}")
    return accounts


def expect(messages: Iterable[Readable]) -> None:
    """Says which will be read next, so that no others are fetched ahead and then kept."""
    for message in messages:
        if isinstance(message, _Message):
            message.fetcher.expected.append(message.place)


def _folders(server: Server, account: str, warn: Warn, own_folders: bool) -> list[Folder]:
    try:
        server.open(account)
        listed = server.ask(account, lambda client: client.list_folders())
        shared = server.ask(account, _shared_prefixes)
    except FAILURES as error:
        raise SpamdError(server.failure(error)) from None
    folders = []
    for spelt_flags, separator, spelt_name in listed:
        flags = {flag.lower() for flag in spelt_flags}
        path = spelt_name.decode(errors="replace") if isinstance(spelt_name, bytes) else spelt_name
        name, between = decode_name(path), (separator or b"/").decode()
        is_shared = f"{path}{between}".startswith(shared) and path.upper() != "INBOX"
        if is_shared or flags & {rb"\noselect", rb"\nonexistent"}:
            continue
        use = role_of_folder(name.split(between), flags, own_folders)
        spam = LABELS.get(use)
        try:
            roles = server.ask(account, partial(_roles, server, path))
        except FAILURES as error:
            warn(f"skipped: the folder {name} cannot be read: {error}")
            continue
        uids = roles.pop(Role.UNKNOWN)
        for role in {True: [Role.DELETED], False: [*roles], None: []}[spam]:
            if unfit := uids & roles[role]:
                warn(left_out(name, len(unfit), role))
                uids -= unfit
        fetcher = _Fetcher(server, account, path, sorted(uids))
        folders.append(Folder(name, spam, [_Message(fetcher, place, use) for place in range(len(uids))]))
    return folders


def _shared_prefixes(client: Any) -> tuple[str, ...]:
    """Of other people's folders and public ones (RFC 2342), which say nothing of this account's mail."""
    _, others, public = client.namespace() if client.has_capability("NAMESPACE") else ((), (), ())
    prefixes = (prefix for prefix, _ in (*(others or ()), *(public or ())) if prefix)
    return tuple(one.decode(errors="replace") if isinstance(one, bytes) else one for one in prefixes)


def _roles(server: Server, path: str, client: Any) -> dict[Role, set[int]]:
    """The UIDs of a folder's deleted messages, of those marked as junk, and under UNKNOWN of all."""
    facts = server.select(path, afresh=True)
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

    def __init__(self, server: Server, account: str, path: str, uids: list[int]) -> None:
        self._server, self._account, self._path, self._uids = server, account, path, uids
        self._sizes: dict[int, int] = {}
        self._fetched: dict[int, dict[bytes, Any]] = {}
        self._singly_until = 0
        self.expected: deque[int] = deque()

    def name(self, place: int) -> str:
        whose = self._account and f"{self._account}'s "
        return f"message {self._uids[place]} of {whose}{decode_name(self._path)}"

    def key(self, place: int) -> str:
        validity = self._server.validity[self._account, self._path]
        parts = self._server.url, self._account, self._path, validity, self._uids[place]
        return repr(parts) if validity else ""

    def fetch(self, place: int) -> bytes:
        is_expected = bool(self.expected) and self.expected.popleft() == place
        uid, later = self._uids[place], self.expected if is_expected else range(place + 1, len(self._uids))
        while uid not in self._fetched:
            ahead = [*islice(later, 0 if place < self._singly_until else _FETCHED_AT_ONCE - 1)]
            uids = [uid, *(self._uids[one] for one in ahead)]
            try:
                self._fetched = self._server.ask(self._account, partial(self._bodies, uids))
                break
            except FAILURES as error:
                if not ahead:
                    raise SpamdError(f"{self.name(place)} cannot be read: {error}") from None
                self._singly_until = max(place, *ahead) + 1  # one damaged message must not cost the others
        if self._sizes.get(uid, 0) > MESSAGE_BYTES:
            raise SpamdError(f"{self.name(place)} {TOO_LARGE}")
        if not (raw := self._fetched.pop(uid, {}).get(b"BODY[]")):
            raise SpamdError(f"{self.name(place)} is empty or gone")
        self._server.losses = 0
        return bytes(raw)

    def _bodies(self, uids: list[int], client: Any) -> dict[int, dict[bytes, Any]]:
        self._server.select(self._path)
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

    @property
    def key(self) -> str:
        return self.fetcher.key(self.place)

    def read(self) -> bytes:
        return self.fetcher.fetch(self.place)
