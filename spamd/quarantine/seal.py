"""The seal on the site's own mail, by which any node knows it again if the relay is filtered too.

A digest is full of spam's subjects, and would be held in its turn.
"""

import hmac
import re

from spamd.mail.message import read_message
from spamd.site import Site
from spamd.store import secrets

_KEY = "seal-key"
_SEAL = re.compile(rb"X-Spamd-Seal: ([0-9a-f]{32})")
_NEAR_THE_TOP = 8192
_MOST_BYTES = 2**20


def sealed(site: Site, raw: bytes) -> bytes:
    return b"X-Spamd-Seal: " + _seal(site, raw) + b"\r\n" + raw


def seal_on(raw: bytes) -> bytes:
    """The one that it shows, if any. Quick, and no proof."""
    found = _SEAL.search(raw, 0, _NEAR_THE_TOP)
    return found[1] if found and len(raw) < _MOST_BYTES else b""


def is_sealed(site: Site, raw: bytes) -> bool:
    """Asks the database."""
    return hmac.compare_digest(seal_on(raw), _seal(site, raw))


def _seal(site: Site, raw: bytes) -> bytes:
    key, identity = secrets.get(site.database, _KEY), read_message(raw).identity
    return hmac.new(key.encode(), identity.encode(), "sha256").hexdigest()[:32].encode()
