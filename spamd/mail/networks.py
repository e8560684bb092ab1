"""Who is behind an IP address."""

import socket
from bisect import bisect
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_network

# Not `is_private`, which also holds for the ranges that manuals and tests use as the outside.
_PRIVATE = {
    4: "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16",
    6: "::1/128 fc00::/7 fe80::/10",
}
# In order, where each range starts and where it is over.
_EDGES = {
    version: [edge for one in map(ip_network, ranges.split()) for edge in (int(one[0]), int(one[-1]) + 1)]
    for version, ranges in _PRIVATE.items()
}


def packed(address: str) -> bytes:
    """Raises OSError if it is none. Several times as fast as `ip_address`."""
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


@lru_cache(1024)
def read_address(text: str) -> IPv4Address | IPv6Address | None:
    """None also for 0.0.0.0 and ::, which name nobody."""
    address = _any_address(text)
    return address if address and int(address) else None


def _any_address(text: str) -> IPv4Address | IPv6Address | None:
    """Without the interface, as in fe80::1%eth0, which means nothing to DNS."""
    try:
        return unmapped(IPv6Address(IPv6Address(text).packed)) if ":" in text else IPv4Address(packed(text))
    except (OSError, ValueError):
        return None


def unmapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv4 address that is written as IPv6 (::ffff:192.0.2.1), as itself."""
    return getattr(address, "ipv4_mapped", None) or address


def is_private(address: IPv4Address | IPv6Address) -> bool:
    return bisect(_EDGES[address.version], int(address)) % 2 == 1


@lru_cache(1024)
def network_of(client: str) -> str:
    """What one owner usually has. Empty for a private address, behind which anybody may be."""
    if not (address := _any_address(client)) or is_private(address):
        return ""
    if address.version == 4:
        return f"{socket.inet_ntoa(address.packed[:3] + bytes(1))}/24"
    return str(ip_network((address, 48), False))
