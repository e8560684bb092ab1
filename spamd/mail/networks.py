"""Who is behind an IP address."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# Not `is_private`, which also holds for the ranges that manuals and tests use as the outside.
_PRIVATE_4 = "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"
_PRIVATE = [*map(ip_network, (*_PRIVATE_4, "fc00::/7", "fe80::/10"))]


def is_private(address: IPv4Address | IPv6Address) -> bool:
    return address.is_loopback or any(address in network for network in _PRIVATE)


@lru_cache(1024)
def network_of(client: str) -> str:
    """What one owner usually has. Empty for a private address, behind which anybody may be."""
    try:
        address = ip_address(client)
    except ValueError:
        return ""
    return (
        "" if is_private(address) else str(ip_network((address, 24 if address.version == 4 else 48), False))
    )
