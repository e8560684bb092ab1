import asyncio

import pytest

from spamd.checks.resolver import Answer, DnsError, Resolver
from spamd.config import Dns

NO_SUCH_NAME = Answer((), exists=False)


@pytest.fixture
async def resolver(dns):
    opened = Resolver(Dns(servers=[dns.address]))
    yield opened
    opened.close()


@pytest.mark.parametrize(
    ("kind", "values", "records"),
    [
        ("A", ["192.0.2.1", "192.0.2.2"], ("192.0.2.1", "192.0.2.2")),
        ("AAAA", ["2001:DB8:0::1"], ("2001:db8::1",)),
        ("MX", [(20, "b.example."), (5, "A.example")], ("a.example", "b.example")),
        ("MX", [(0, "")], ("",)),
        ("PTR", ["Mail.Example.org."], ("mail.example.org",)),
        ("TXT", [["v=spf1 ", "-all"], "other"], ("v=spf1 -all", "other")),
        ("TXT", ["", b"\x96\0\r"], ("", "\x96\0\r")),
        ("TXT", ["k" * 1000], ("k" * 1000,)),
        ("TXT", ["needs TCP " * 900], ("needs TCP " * 900,)),
        ("TXT", [], ()),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_records(dns, resolver, kind, values, records):
    dns.add("example.org", kind, *values)
    dns.add("alias.example.org", "CNAME", "example.org")
    assert await resolver.ask("Example.ORG.", kind) == Answer(records)
    assert await resolver.ask("alias.example.org", kind) == Answer(records)
    assert await resolver.ask("other.example.org", kind) == NO_SUCH_NAME


@pytest.mark.parametrize("label", ["a:b/c", "100% a", "srs0=x+y", "a\\065", "@", "a\0b"])
async def test_a_label_may_hold_what_spf_macros_put_there(dns, resolver, label):
    dns.add(f"{label}.example.org", "A", "127.0.0.2")
    assert (await resolver.ask(f"{label}.example.org", "A")).records == ("127.0.0.2",)


@pytest.mark.parametrize(
    "name", ["", ".", "a..b", ".a", "a" * 64 + ".org", "a." * 127 + "a", "é.org", "\udc80"]
)
async def test_a_name_that_dns_cannot_hold_does_not_exist(dns, resolver, name):
    assert await resolver.ask(name, "A") == NO_SUCH_NAME
    assert not dns.queries


async def test_a_loop_of_aliases_is_a_failure(dns, resolver):
    dns.add("a.example", "CNAME", "a.example")
    with pytest.raises(DnsError):
        await resolver.ask("a.example", "A")


async def test_equal_questions_share_a_query_that_outlives_the_first_to_ask(dns, resolver):
    dns.add("example.org", "A", "192.0.2.1")
    first, *others = [asyncio.create_task(resolver.ask("example.org", "A")) for _ in range(5)]
    await asyncio.sleep(0)
    first.cancel()
    assert set(await asyncio.gather(*others)) == {Answer(("192.0.2.1",))}
    assert dns.count("example.org") == 1
