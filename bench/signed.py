"""Modern mail that passes SPF, DKIM and DMARC, and the DNS records that make it so.

The messages are those of `phishing`, `wanted` and `subscribed`, shuffled. Each gets a new sender and
Message-ID, loses its old signatures, and is signed relaxed/relaxed. Each domain has a client of its own, with
a name in DNS. Eight domains in ten sign with RSA 2048, one with RSA 1024 and one with Ed25519. Keys are slow
to make, so there are ten, but no two domains have the same record.

dkimpy takes too long over this many signatures, so it only gives the canonical forms.
"""

import random
from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from ipaddress import ip_network
from itertools import count
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from dkim.canonicalization import Relaxed

from bench import rig
from bench.clients import Mail, Origin, split
from tests.support import letter

CORPORA = ("phishing", "wanted", "subscribed")
NETWORK = ip_network("198.18.0.0/15")  # set aside for benchmarks (RFC 2544)

_DROPPED = (b"from", b"sender", b"return-path", b"message-id", b"dkim-signature")
_DROPPED += (b"arc-seal", b"arc-message-signature", b"arc-authentication-results")
_SIGNED = b"from to cc reply-to subject date message-id mime-version list-unsubscribe".split()
_SIGNED += [b"content-type", b"content-transfer-encoding", b"content-disposition"]
_numbers = count(1)

Field = tuple[bytes, bytes]


class Key(NamedTuple):
    private: rsa.RSAPrivateKey | Ed25519PrivateKey

    @property
    def kind(self) -> str:
        return "ed25519" if isinstance(self.private, Ed25519PrivateKey) else "rsa"

    @property
    def public(self) -> bytes:
        key = self.private.public_key()
        if self.kind == "ed25519":
            return key.public_bytes_raw()
        return key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)

    def sign(self, data: bytes) -> bytes:
        if self.kind == "ed25519":
            return self.private.sign(sha256(data).digest())
        return self.private.sign(data, PKCS1v15(), SHA256())


class Domain(NamedTuple):
    name: str
    address: str
    key: Key

    @property
    def host(self) -> str:
        return f"mail.{self.name}"

    @property
    def texts(self) -> dict[str, str]:
        """Its TXT records."""
        key = f"v=DKIM1; k={self.key.kind}; n={self.name}; p={b64encode(self.key.public).decode()}"
        return {
            self.name: f"v=spf1 ip4:{self.address} -all",
            f"mail._domainkey.{self.name}": key,
            f"_dmarc.{self.name}": f"v=DMARC1; p=reject; rua=mailto:reports@{self.name}",
        }


class Original(NamedTuple):
    fields: list[Field]
    body: bytes
    body_hash: str


def new_domains(number: int) -> list[Domain]:
    """No filter has heard of these."""
    return [_domain(next(_numbers)) for _ in range(number)]


def mail_from(domains: list[Domain], originals: list[Original]) -> list[Mail]:
    """Each domain sends as many as the others, in a mixed order."""
    senders = [domains[number % len(domains)] for number in range(len(originals))]
    random.Random(0).shuffle(senders)
    return [*map(_signed, originals, senders)]


def read(messages: list[Mail]) -> Iterator[Original]:
    for message in messages:
        fields, body = split(message.raw)
        fields = [(name, text.replace(b"\n", b"\r\n")) for name, text in fields]
        body = body.removesuffix(b"\r\n") + b"\r\n"
        body_hash = b64encode(sha256(Relaxed.canonicalize_body(body)).digest()).decode()
        yield Original([field for field in fields if field[0].lower() not in _DROPPED], body, body_hash)


@cache
def modern() -> list[Original]:
    originals = [*read(rig.mail(*CORPORA))]
    random.Random(0).shuffle(originals)
    return originals


@cache
def _keys() -> list[Key]:
    keys = [rsa.generate_private_key(65537, bits) for bits in [2048] * 8 + [1024]]
    return [*map(Key, [*keys, Ed25519PrivateKey.generate()])]


def _domain(number: int) -> Domain:
    address = NETWORK[number % NETWORK.num_addresses]
    return Domain(f"{letter(number, 1)}{number}.example", str(address), _keys()[number % len(_keys())])


def _signed(original: Original, domain: Domain) -> Mail:
    person = letter(domain.name, 2).title()
    sender = f"{person.replace(' ', '.').lower()}@{domain.name}"
    fields = [
        (b"From", f" {person} <{sender}>".encode()),
        (b"Message-ID", f" <{next(_numbers)}@{domain.name}>".encode()),
        *original.fields,
    ]
    head = b"".join(b"%s:%s\r\n" % field for field in [_signature(fields, original, domain), *fields])
    return Mail(head + b"\r\n" + original.body, Origin(domain.address, domain.host, sender))


def _signature(fields: list[Field], original: Original, domain: Domain) -> Field:
    """RFC 6376, 3.7. Fields of one name are signed from the bottom up."""
    covered = [field for field in reversed(fields) if field[0].lower() in _SIGNED]
    tags = (
        f" v=1; a={domain.key.kind}-sha256; c=relaxed/relaxed; d={domain.name}; s=mail;\r\n"
        f"\th={b':'.join(name for name, _ in covered).decode()};\r\n\tbh={original.body_hash};\r\n\tb="
    ).encode()
    lines = Relaxed.canonicalize_headers([*covered, (b"DKIM-Signature", tags)])
    data = b"".join(b"%s:%s" % line for line in lines).removesuffix(b"\r\n")
    return b"DKIM-Signature", tags + b64encode(domain.key.sign(data))
