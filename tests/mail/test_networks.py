from ipaddress import ip_address, ip_network

import pytest

from spamd.mail.networks import is_private, network_of

RANGES = (
    "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 ::1 fc00::/7 fe80::/10"
)


@pytest.mark.parametrize("network", [*map(ip_network, RANGES.split())], ids=str)
def test_a_private_range_is_private_from_end_to_end_and_no_further(network):
    addresses = network[0] - 1, network[0], network[-1], network[-1] + 1
    assert [*map(is_private, addresses)] == [False, True, True, False]


def test_the_ranges_for_manuals_are_the_outside():
    assert not any(is_private(ip_address(one)) for one in ("192.0.2.1", "203.0.113.1", "2001:db8::1"))


def test_an_ipv4_address_in_ipv6_form_has_its_own_network():
    assert (network_of("::ffff:192.0.2.1"), network_of("::ffff:127.0.0.1")) == ("192.0.2.0/24", "")
