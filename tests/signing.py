"""Signs made-up mail with dkimpy, and gives the DNS record that publishes the key."""

from base64 import b64encode
from functools import cache

import dkim
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


def signed(message, domain, kind="rsa", canonical="relaxed/relaxed", **options):
    """`kind` is "rsa" or "ed25519", and is the selector too. The options are those of `dkim.sign`."""
    raw = message if isinstance(message, bytes) else message.encode()
    options = {
        "signature_algorithm": f"{kind}-sha256".encode(),
        "canonicalize": tuple(canonical.encode().split(b"/")),
        "linesep": b"\r\n" if b"\r\n" in raw else b"\n",
    } | options
    return dkim.sign(raw, kind.encode(), domain.encode(), _keys(kind)[0], **options) + raw


def key_name(domain, kind="rsa"):
    return f"{kind}._domainkey.{domain}"


def key_text(kind="rsa"):
    """The TXT record that belongs at `key_name`."""
    return f"v=DKIM1; k={kind}; p={b64encode(_keys(kind)[1]).decode()}"


@cache
def _keys(kind):
    if kind == "ed25519":
        key = ed25519.Ed25519PrivateKey.generate()
        return b64encode(key.private_bytes_raw()), key.public_key().public_bytes_raw()
    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    return private, key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
