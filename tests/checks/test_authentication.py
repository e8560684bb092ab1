import pytest

from tests.checks.signals import signals_of


@pytest.mark.parametrize(
    ("results", "believed"),
    [
        ("mx.example.com; dmarc=pass (p=reject) header.from=mail.bank.example", True),
        ("MX.example.com;\r\n\tDKIM=pass header.d=bank.example header.s=a; spf=none", True),
        ("mx.example.com; spf=pass smtp.mailfrom=bounce@mail.bank.example", True),
        ("mx.example.com; dkim=fail header.d=bank.example", False),
        ("mx.example.com; dkim=pass header.d=evil.example", False),
        ("mx.example.com; dkim=pass header.d=ank.example", False),
        ("mx.example.com; dkim=pass header.d=example", False),
        ("mx.example.com; spf=fail (dkim=pass header.d=bank.example) smtp.mailfrom=a@b", False),
        ("mx.example.com.evil.example; dmarc=pass header.from=mail.bank.example", False),
        ("elsewhere.example; dmarc=pass header.from=mail.bank.example", False),
        ("mx.example.com; none", False),
        ("mx.example.com; ((( =", False),
    ],
)
def test_only_our_servers_pass_for_the_senders_domain_counts(results, believed):
    message = f"Authentication-Results: {results}\r\nFrom: <news@mail.bank.example>\r\n\r\nhi"
    assert signals_of(message, authentication={"server_id": "mx.example.com"}) == ["auth.pass"] * believed
    assert signals_of(message) == []


def test_a_second_from_header_voids_it():
    head = "Authentication-Results: mx; dkim=pass header.d=bank.example\nFrom: a@bank.example\n"
    assert signals_of(head, authentication={"server_id": "mx"}) == ["auth.pass"]
    assert signals_of(head + "From: b@other.example\n", authentication={"server_id": "mx"}) == []
