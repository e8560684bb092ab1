"""Whether the mail server vouches for a message's From address (RFC 8601)."""

from spamd.checks import Incoming
from spamd.checks.resolver import Resolver
from spamd.evidence import AUTHENTICATED, Signal
from spamd.mail.mime import FieldReader
from spamd.site import Site

NAME = "auth"

_RESULTS = FieldReader("authentication-results")
_FROM = FieldReader("from")
_SIGNERS = {"dmarc": ("from",), "dkim": ("d", "i"), "spf": ("mailfrom",)}


async def check(incoming: Incoming, site: Site, resolver: Resolver) -> list[Signal]:
    return []


def stored(incoming: Incoming, site: Site) -> list[Signal]:
    """A header with our server's id must say that the sender's domain passed DMARC, DKIM or SPF."""
    message, server_id = incoming.message, site.settings.authentication.server_id
    if not server_id or "@" not in message.sender or len(_FROM.all(message.head)) != 1:
        return []
    domain = message.sender.rpartition("@")[2]
    for _, value in _RESULTS.all(message.head)[:10]:
        text = " ".join(value[:4000].lower().split())
        if text.startswith((server_id, f'"{server_id}"')):
            for signer in _passed(text, server_id):
                if domain == signer or ("." in signer and domain.endswith(f".{signer}")):
                    return [Signal(AUTHENTICATED, f"{server_id} vouches for {signer}")]
    return []


def _passed(text: str, server_id: str) -> list[str]:
    import authres

    try:
        header = authres.AuthenticationResultsHeader.parse_value(text)
    except (authres.AuthResError, RecursionError):
        return []
    return [
        named.value.rpartition("@")[2]
        for result in header.results
        if header.authserv_id == server_id and getattr(result, "result", "") == "pass"
        for named in result.properties
        if named.name in _SIGNERS.get(result.method, ()) and named.value
    ]
