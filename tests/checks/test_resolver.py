import asyncio

import pytest

from spamd import SpamdError
from spamd.checks import nameservers, queries
from spamd.checks.resolver import Answer, DnsError, Resolver
from spamd.config import Dns, load_settings
from tests.dns import NXDOMAIN, REFUSED, SERVFAIL, TIMEOUT, DnsServer
from tests.support import free_port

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


async def fails(resolver, name):
    try:
        await resolver.ask(name, "A")
    except DnsError:
        return True
    return False


async def test_answers_and_failures_are_kept_for_their_time(dns, resolver):
    dns.add("kept.example", "A", "192.0.2.1")
    dns.add("brief.example", "A", "192.0.2.1", ttl=0)
    dns.fail("broken.example", SERVFAIL)
    names = ["kept.example", "absent.example", "broken.example", "brief.example"]
    assert [await fails(resolver, name) for name in names * 2] == [False, False, True, False] * 2
    assert [*map(dns.count, names)] == [1, 1, 1, 2]


async def test_the_cache_is_bounded(dns, resolver, monkeypatch):
    monkeypatch.setattr("spamd.checks.resolver.CACHE_BYTES", 4000)
    dns.add("*.example", "TXT", "x" * 1000)
    for name in "abacab":
        await resolver.ask(f"{name}.example", "TXT")
    assert [dns.count(f"{name}.example") for name in "abc"] == [1, 2, 1]


async def test_an_answer_of_very_many_records_is_a_failure(dns, resolver):
    dns.add("example.org", "A", *(f"10.0.{number // 256}.{number % 256}" for number in range(400)))
    assert await fails(resolver, "example.org")


async def test_dead_domains_give_way_to_other_mail_and_turn_nothing_off(dns, resolver, monkeypatch, caplog):
    monkeypatch.setattr(queries, "MAX_SENT", 8)
    dns.fail("*.dead.example")
    dns.add("*.example.org", "A", "192.0.2.1")
    slow = [asyncio.create_task(fails(resolver, f"{number}.dead.example")) for number in range(16)]
    await asyncio.sleep(0)
    assert not await fails(resolver, "a.example.org")
    assert not slow[-1].done()
    assert all(await asyncio.gather(*slow))
    assert not await fails(resolver, "b.example.org")
    assert not caplog.text


async def test_a_burst_waits_its_turn(dns, resolver, monkeypatch):
    monkeypatch.setattr(queries, "MAX_SENT", 4)
    monkeypatch.setattr(queries, "PATIENCE_SECONDS", 3)
    assert not any(await asyncio.gather(*(fails(resolver, f"{number}.example") for number in range(40))))


async def test_a_silent_resolver_is_not_asked_until_it_is_back(dns, resolver, monkeypatch, caplog):
    monkeypatch.setattr(queries, "PROBE_PAUSE_SECONDS", 0.05)
    caplog.set_level("INFO", "spamd")
    dns.fault = TIMEOUT
    assert await fails(resolver, "first.example")
    assert await fails(resolver, "second.example")
    assert not dns.count("second.example")
    dns.fault = None
    while await fails(resolver, "first.example"):
        await asyncio.sleep(0.05)
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


async def test_a_resolver_that_denies_everything_is_not_believed_for_long(dns, resolver):
    dns.fault = NXDOMAIN
    assert [await fails(resolver, f"{number}.example") for number in range(40)][-10:] == [True] * 10
    dns.fault = None
    dns.add("example.org", "A", "192.0.2.1")
    assert not await fails(resolver, "example.org")
    assert not await fails(resolver, "0.example")


@pytest.mark.parametrize("fault", [TIMEOUT, REFUSED])
async def test_the_second_server_stands_in_for_the_first(dns, fault):
    with DnsServer() as broken:
        broken.fault = fault
        resolver = Resolver(Dns(servers=[f"127.0.0.1:{free_port()}", broken.address, dns.address]))
        assert not await fails(resolver, "a.example")
        assert not await fails(resolver, "b.example")
        assert not broken.count("b.example")
        resolver.close()


async def test_closing_ends_every_wait(dns, resolver):
    dns.fault = TIMEOUT
    waiting = asyncio.create_task(fails(resolver, "a.example"))
    await asyncio.sleep(0)
    resolver.close()
    assert await waiting
    assert await fails(resolver, "b.example")


@pytest.mark.parametrize(
    ("text", "servers"),
    [
        ("[]", []),
        ("192.0.2.1, 192.0.2.2:5353", ["192.0.2.1:53", "192.0.2.2:5353"]),
        ("[::1]:5353 2001:db8::53", ["[::1]:5353", "[2001:db8::53]:53"]),
        ('["[::1]:5353"]', ["[::1]:5353"]),
    ],
)
def test_servers(text, servers):
    assert [*map(str, load_settings(environment={"SPAMD_DNS__SERVERS": text}).dns.servers)] == servers


@pytest.mark.parametrize("text", ["dns.example", "192.0.2.1:0", "192.0.2.1:x", "unix:/run/dns", "192.0.2"])
def test_a_server_is_an_ip_address(text):
    with pytest.raises(SpamdError, match="expected an IP address"):
        load_settings(environment={"SPAMD_DNS__SERVERS": text})


def test_the_systems_servers(tmp_path, monkeypatch):
    monkeypatch.setattr(nameservers, "RESOLV_CONF", path := tmp_path / "resolv.conf")
    assert [*map(str, nameservers.of_the_system())] == ["127.0.0.1:53"]
    path.write_text("search lan\n#nameserver 192.0.2.9\nnameserver 192.0.2.1 # ours\nnameserver\t::1\n")
    assert [*map(str, nameservers.of_the_system())] == ["192.0.2.1:53", "[::1]:53"]
