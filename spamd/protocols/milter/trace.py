"""The `Received` header of mail that the milter holds or copies, in place of the one that it is not shown.

A copy's also carries a seal, by which the milter knows it again if the relay is filtered too.
"""

import hmac
import re
import secrets
import time
from email.utils import formatdate

from spamd.mail.envelope import Envelope
from spamd.mail.headers import header_end

SEAL_SECONDS = 120  # it holds once or twice this long, so that no recipient can use it later

_KEY = secrets.token_bytes(32)  # the workers inherit it
_SEAL = re.compile(rb"\(spamd, copy ([0-9a-f]{32})\)")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9.:_\[\]-]")
_NEAR_THE_TOP = 8192


def received(raw: bytes, envelope: Envelope, hostname: str, *, sealed: bool = False) -> tuple[str, str]:
    """RFC 5321, 4.4. It names no recipient."""
    helo, client, queue_id = (
        _NOT_IN_A_NAME.sub("_", text) for text in (envelope.helo, envelope.client, envelope.queue_id)
    )
    literal = f" (unknown [{'IPv6:' * (':' in client)}{client}])" if client else ""
    seal = f", copy {_seal(raw, envelope, time.time())}" if sealed else ""
    lines = (
        f"from {helo or 'unknown'}{literal}",
        f"by {hostname} (spamd{seal})",
        f"with ESMTP{queue_id and f' id {queue_id}'}; {formatdate(localtime=True)}",
    )
    return "Received", "\n\t".join(lines)


def is_sealed(raw: bytes, envelope: Envelope) -> bool:
    found = _SEAL.search(raw, 0, _NEAR_THE_TOP)
    if not found:
        return False
    times = time.time(), time.time() - SEAL_SECONDS
    return any(hmac.compare_digest(found[1].decode(), _seal(raw, envelope, then)) for then in times)


def _seal(raw: bytes, envelope: Envelope, now: float) -> str:
    """Of the sender and the body, as a mail server may add headers."""
    seal = hmac.new(_KEY, ascii((envelope.sender, now // SEAL_SECONDS)).encode(), "sha256")
    seal.update(memoryview(raw)[header_end(raw) :])
    return seal.hexdigest()[:32]
