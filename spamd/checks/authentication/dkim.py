"""DKIM (RFC 6376) with RSA and Ed25519 (RFC 8463), and without SHA-1 or short keys (RFC 8301).

A valid signature that leaves room for a stranger's text gives "policy", and no pass.
"""

import asyncio
import time
from binascii import a2b_base64
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key

from spamd.checks.authentication import canonical
from spamd.checks.authentication.findings import MAX_SIGNATURES, are_aligned, is_domain, is_within
from spamd.checks.resolver import DnsError, Resolver

MAX_READ = 50  # signatures among which those to try are chosen
MAX_SIGNATURE_BYTES = 10_000
MAX_KEY_RECORDS, MAX_KEY_CHARS = 3, 2500
MIN_RSA_BITS, MAX_RSA_BITS = 1024, 8192
CLOCK_SLACK_SECONDS = 300

# Readers show the top one of these, and a signature covers the bottom one (8.15).
_SHOWN = b"from sender reply-to to cc subject date".split()
_SHOWN += [b"content-type", b"content-transfer-encoding", b"content-disposition"]
_FORMS = {"simple": False, "relaxed": True}

Tags = dict[str, str]


class Signature(NamedTuple):
    field: bytes
    tags: Tags
    domain: str  # empty if `d=` is none
    identity: str  # the domain of `i=`


class Key(NamedTuple):
    public: RSAPublicKey | Ed25519PublicKey
    flags: list[str]
    is_short: bool = False


class Verifier:
    """Of one message, with LF line ends."""

    def __init__(self, head: bytes, body: bytes, resolver: Resolver) -> None:
        self._fields, self._body, self._resolver = canonical.split_fields(head), body, resolver
        self._hashes: dict[bool, tuple[bytes, int]] = {}
        self._hashing = asyncio.Lock()

    def count(self, name: bytes) -> int:
        """Of the header fields with that name."""
        return len(self._fields.get(name, ()))

    def signatures(self, author: str) -> list[Signature]:
        """Those to try. The ones that could prove the author come first."""
        found = [*map(_signature, self._fields.get(b"dkim-signature", [])[:MAX_READ])]
        if len(found) > 1:
            found.sort(key=lambda one: not are_aligned(one.domain, author))
        return found[:MAX_SIGNATURES]

    async def verify(self, signature: Signature) -> str:
        """The result, in the words of RFC 8601."""
        try:
            return await self._verify(signature)
        except (KeyError, ValueError):  # a tag is missing or malformed
            return "permerror"
        except DnsError:
            return "temperror"

    async def _verify(self, signature: Signature) -> str:
        tags = signature.tags
        names = tags["h"].lower().encode("latin-1").split(b":")
        header_form, _, body_form = tags.get("c", "simple").lower().partition("/")
        is_relaxed, data, algorithm = _FORMS[header_form], _decoded(tags["b"]), tags["a"].lower()
        if algorithm == "rsa-sha1":
            return "policy"
        if (
            algorithm not in ("rsa-sha256", "ed25519-sha256")
            or b"from" not in names
            or not _is_usable(signature)
        ):
            return "permerror"
        digest, length = await self._body_hash(_FORMS[body_form or "simple"])
        if "l" in tags and int(tags["l"]) != length:
            return "policy" if int(tags["l"]) < length else "fail"
        if digest != _decoded(tags["bh"]):
            return "fail"

        answer = await self._resolver.ask(f"{tags['s']}._domainkey.{signature.domain}", "TXT")
        signed = canonical.signed_headers(self._fields, names, signature.field, is_relaxed)
        result = "permerror"
        for text in answer.records[:MAX_KEY_RECORDS]:
            key = _key(text[:MAX_KEY_CHARS], algorithm)
            if key and ("s" not in key.flags or signature.identity == signature.domain):
                if _is_valid(key, data, signed):
                    return self._worth(key, names)
                result = "fail"
        return result

    def _worth(self, key: Key, names: list[bytes]) -> str:
        """Of a valid signature."""
        if key.is_short or self._has_unsigned_twin(names):
            return "policy"
        return "neutral" if "y" in key.flags else "pass"

    async def _body_hash(self, is_relaxed: bool) -> tuple[bytes, int]:
        async with self._hashing:
            if is_relaxed not in self._hashes:
                self._hashes[is_relaxed] = await canonical.hash_body(self._body, is_relaxed)
        return self._hashes[is_relaxed]

    def _has_unsigned_twin(self, signed: list[bytes]) -> bool:
        for name in _SHOWN:
            if (count := len(self._fields.get(name, ()))) > 1 and count > signed.count(name):
                return True
        return False


def _signature(field: bytes) -> Signature:
    tags = _tags(field.partition(b":")[2]) if len(field) <= MAX_SIGNATURE_BYTES else {}
    domain = named if is_domain(named := tags.get("d", "").lower()) else ""
    return Signature(field, tags, domain, tags.get("i", domain).rpartition("@")[2].lower())


def _is_usable(signature: Signature) -> bool:
    """6.1.1."""
    tags = signature.tags
    return (
        tags["v"] == "1"
        and bool(signature.domain)
        and is_within(signature.identity, signature.domain)
        and "dns/txt" in tags.get("q", "dns/txt").split(":")
        and ("x" not in tags or int(tags["x"]) > time.time() - CLOCK_SLACK_SECONDS)
    )


def _is_valid(key: Key, data: bytes, signed: bytes) -> bool:
    try:
        if isinstance(key.public, RSAPublicKey):
            key.public.verify(data, signed, PKCS1v15(), SHA256())
        else:
            key.public.verify(data, sha256(signed).digest())
    except InvalidSignature:
        return False
    return True


@lru_cache(512)
def _key(record: str, algorithm: str) -> Key | None:
    """3.6.1. None if it is revoked, malformed, or meant for something else."""
    tags = _tags(record.encode("latin-1"))
    kind = tags.get("k", "rsa").lower()
    if (
        tags.get("v", "DKIM1") != "DKIM1"
        or f"{kind}-sha256" != algorithm
        or "sha256" not in tags.get("h", "sha256").split(":")
        or not {"*", "email"} & {*tags.get("s", "*").split(":")}
    ):
        return None
    flags = tags.get("t", "").split(":")
    try:
        data = _decoded(tags.get("p", ""))
        if kind == "ed25519":
            return Key(Ed25519PublicKey.from_public_bytes(data), flags)
        public = load_der_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        return None
    if not isinstance(public, RSAPublicKey) or public.key_size > MAX_RSA_BITS:
        return None
    return Key(public, flags, public.key_size < MIN_RSA_BITS)


def _tags(text: bytes) -> Tags:
    """3.2. No value that is read here has white space that counts. A repeated tag voids the list."""
    specs = [
        spec.partition("=") for spec in text.translate(None, b" \t\r\n").decode("latin-1").split(";") if spec
    ]
    tags = {name: value for name, _, value in specs}
    return tags if len(tags) == len(specs) else {}


def _decoded(text: str) -> bytes:
    return a2b_base64(text + "==")  # the padding is optional (2.10)
