"""What the cache keeps in place of names."""

import hashlib

from spamd.mail.domains import host_of, organisation
from spamd.mail.excerpt import Excerpt


def name_hash(name: str) -> int:
    """Stands for an address where its text must not be kept."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def link_hashes(excerpt: Excerpt) -> list[int]:
    """Of the organisations that it links to."""
    return [name_hash(organisation(host_of(link))) for link in excerpt.links]
