"""Who may come in: the administrator's token, and signed links that expire."""

import hashlib
import hmac
from contextlib import suppress
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from spamd import DAY, SpamdError
from spamd.cache.hashes import name_hash
from spamd.config import Settings
from spamd.protocols.probe import reachable
from spamd.records import SITE
from spamd.site import Site
from spamd.store import decisions, secrets

TOKEN, LINK_KEY = "token", "link-key"  # the secrets' names
PAGES = "/m/"  # a page's path is this, the link's secret, and the page's name


class Visitor(NamedTuple):
    mailbox: str | None  # None for the administrator, who sees every mailbox. Never empty.

    @property
    def is_admin(self) -> bool:
        return self.mailbox is None

    @property
    def owner(self) -> str:
        """Whose lists, thresholds and reports this visitor makes."""
        return SITE if self.mailbox is None else self.mailbox


ADMIN = Visitor(None)


def renew_secrets(site: Site) -> None:
    secrets.drop(site.database, TOKEN, LINK_KEY)


def revoke(site: Site, visitor: Visitor) -> None:
    """Ends their links so far, those to the lists and shared mailboxes that they own too."""
    secrets.renew(site.database, _revocation(visitor.owner))


def is_known(site: Site, mailbox: str) -> bool:
    return mailbox in site.mailboxes.known() or decisions.exist(site.database, mailbox)


def admin_token(site: Site) -> str:
    return site.settings.web.token or secrets.get(site.database, TOKEN)


def link_for(site: Site, visitor: Visitor) -> str:
    if not (base := base_url(site.settings)):
        raise SpamdError("a link needs web.url, the address at which users reach the pages")
    secret = _signer(site).dumps(_claim(site, visitor))
    return f"{base}{PAGES}{secret}/{'overview' if visitor.is_admin else 'held'}"


def digest_link(site: Site, mailbox: str) -> str:
    return base_url(site.settings) and link_for(site, Visitor(mailbox))


def base_url(settings: Settings) -> str:
    """Empty if the pages have no address that a browser could open."""
    listen = settings.web.listen
    return settings.web.url.rstrip("/") or (f"http://{reachable(listen)}" if listen and listen.port else "")


class Keys:
    """Checks tokens and signatures from memory, so that a hanging database cannot hold up the metrics."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._signer: URLSafeTimedSerializer | None = None
        # The token's hash outlives the process, for a start while the database is down.
        self._cache = site.settings.state_dir / "token.sha256"
        self._token_hash = _hash(site.settings.web.token) if site.settings.web.token else b""
        with suppress(OSError):
            self._token_hash = self._token_hash or self._cache.read_bytes()

    def refresh(self) -> None:
        """Makes the secrets if there are none, and follows a renewal or a restore."""
        self._signer = _signer(self._site)
        if (current := _hash(admin_token(self._site))) != self._token_hash:
            self._token_hash = current
            with suppress(OSError):
                self._cache.touch(0o600)
                self._cache.write_bytes(current)

    def is_admins(self, token: str) -> bool:
        """Never waits, and is False until the token is known."""
        return hmac.compare_digest(_hash(token), self._token_hash)

    def by_token(self, token: str) -> Visitor | None:
        """A link's secret serves as a token too, for its own mailbox."""
        if not self._token_hash:
            self.refresh()
        return ADMIN if self.is_admins(token) else self.by_link(token)

    def by_link(self, secret: str) -> Visitor | None:
        signer = self._signer or _signer(self._site)
        try:
            claim = signer.loads(secret, max_age=self._site.settings.web.link_days * DAY)  # type: ignore[arg-type]
        except BadData:
            return None
        visitor = Visitor(claim.get("mailbox") or None)
        # A name that has since become an alias would file its reports in somebody else's mailbox.
        is_mailbox = self._site.mailboxes.name(visitor.owner) == visitor.owner
        return visitor if is_mailbox and claim == _claim(self._site, visitor) else None


def _claim(site: Site, visitor: Visitor) -> dict[str, object]:
    """What a link must say today. That changes with a revocation, and with a shared mailbox's owner."""
    claim: dict[str, object] = {"admin": True} if visitor.is_admin else {"mailbox": visitor.mailbox}
    owners = [one for one in [site.mailboxes.owner(visitor.owner)] if one not in ("", visitor.owner)]
    revocations = secrets.find(site.database, [_revocation(one) for one in (visitor.owner, *owners)])
    if terms := " ".join([*owners, *revocations]):
        claim["terms"] = _hash(terms)[:16].decode()
    return claim


def _revocation(mailbox: str) -> str:
    """The name of a secret. It outlives an erasure, and so must not spell the address."""
    return f"revocation {name_hash(mailbox):x}"


def _signer(site: Site) -> URLSafeTimedSerializer:
    key = secrets.get(site.database, LINK_KEY)
    return URLSafeTimedSerializer(key, "link", signer_kwargs={"digest_method": hashlib.sha256})


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest().encode()
