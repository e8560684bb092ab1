"""Who is behind an IP address."""

from bisect import bisect
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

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


def unmapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv4 address that is written as IPv6 (::ffff:192.0.2.1), as itself."""
    return getattr(address, "ipv4_mapped", None) or address


def is_private(address: IPv4Address | IPv6Address) -> bool:
    return bisect(_EDGES[address.version], int(address)) % 2 == 1


@lru_cache(1024)
def network_of(client: str) -> str:
    """What one owner usually has. Empty for a private address, behind which anybody may be."""
    try:
        address = ip_address(client)
    except ValueError:
        return ""
    address = unmapped(address)
    return (
        "" if is_private(address) else str(ip_network((address, 24 if address.version == 4 else 48), False))
    )
