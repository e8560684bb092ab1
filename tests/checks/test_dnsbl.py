import asyncio
import time

import pytest

from spamd import SpamdError
from spamd.admin.dns import findings
from spamd.checks import Incoming, Origin, dnsbl
from spamd.checks.resolver import Resolver
from spamd.config import load_settings
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from tests.dns import SERVFAIL, TIMEOUT
from tests.support import mail, nowhere

CLIENT, REVERSED = "198.51.100.27", "27.100.51.198"
ZEN, DBL, SURBL, URIBL = "zen.spamhaus.org", "dbl.spamhaus.org", "multi.surbl.org", "multi.uribl.com"
DNSWL, KEY = "list.dnswl.org", "s3cr3tk3y"
WELL_KNOWN = ["spamhaus", "surbl", "uribl", "dnswl"]


def serve(dns, *zones):
    for zone in zones:
        dns.add(f"2.0.0.127.{zone}", "A", "127.0.0.2")
        dns.add(f"test.{zone}", "A", "127.0.1.2")


@pytest.fixture
async def using(dns):
    """Names the lists, and returns a function that gives a message's signals and their details."""
    resolvers = []

    def use(*entries):
        site = nowhere(dns={"servers": [dns.address], "lists": entries}, users={"domains": ["example.com"]})
        resolvers.append(resolver := Resolver(site.settings.dns))

        async def arrive(text="See https://www.shop.example/offer", client=CLIENT):
            raw = mail(text)
            incoming = Incoming(raw, read_message(raw), Envelope(), Origin(client, "mx.example.org", ""))
            incoming = incoming._replace(deadline=time.monotonic() + 5)
            return {signal.name: signal.detail for signal in await dnsbl.check(incoming, site, resolver)}

        return arrive

    yield use
    for resolver in resolvers:
        resolver.close()


@pytest.mark.parametrize(
    ("name", "answers", "signal"),
    [
        (f"{REVERSED}.{ZEN}", "127.0.0.2 127.0.0.3 127.0.0.4 127.0.0.9 127.0.0.30", "client"),
        (f"{REVERSED}.{ZEN}", "127.0.0.10 127.0.0.11", "home-network"),
        (f"{REVERSED}.{ZEN}", "127.255.255.252 127.255.255.254 127.255.255.255 127.0.0.1 192.0.2.2", None),
        (f"shop.example.{DBL}", "127.0.1.2 127.0.1.6", "domain"),
        (f"example.org.{DBL}", "127.0.1.4", "domain"),
        (f"shop.example.{DBL}", "127.0.1.102 127.0.1.106", "abused-domain"),
        (f"shop.example.{DBL}", "127.0.1.255 127.255.255.254", None),
        (f"shop.example.{SURBL}", "127.0.0.8 127.0.0.16 127.0.0.64 127.0.0.192", "domain"),
        (f"shop.example.{SURBL}", "127.0.0.128", "abused-domain"),
        (f"shop.example.{SURBL}", "127.0.0.1 10.0.0.64", None),
        (f"example.org.{SURBL}", "127.0.0.64", None),
        (f"shop.example.{URIBL}", "127.0.0.2 127.0.0.14", "domain"),
        (f"shop.example.{URIBL}", "127.0.0.4 127.0.0.8", "abused-domain"),
        (f"shop.example.{URIBL}", "127.0.0.1 127.0.0.255", None),
        (f"{REVERSED}.{DNSWL}", "127.0.5.0 127.0.15.1", "allowed"),
        (f"{REVERSED}.{DNSWL}", "127.0.2.2 127.0.9.3", "trusted"),
        (f"{REVERSED}.{DNSWL}", "127.0.0.255 127.0.10.255", None),
        (f"{REVERSED}.bl.test", "127.0.0.2 127.0.4.7", "client"),
        ("shop.example.uri.test", "127.0.0.2", "domain"),
        (f"{REVERSED}.wl.test", "127.0.0.2", "allowed"),
    ],
)
async def test_return_codes(dns, using, name, answers, signal):
    serve(dns, ZEN, DBL, SURBL, URIBL, DNSWL, "bl.test", "uri.test", "wl.test")
    arrive = using(*WELL_KNOWN, "bl.test", "domains:uri.test", "allow:wl.test")
    for answer in answers.split():
        dns.remove(name)
        dns.add(name, "A", answer, ttl=0)
        assert list(await arrive()) == ([f"dnsbl.{signal}"] if signal else []), answer


async def test_no_list_is_asked_unless_it_is_named(dns, using):
    assert await using()() == {}
    assert not dns.queries


async def test_an_ipv6_client(dns, using):
    serve(dns, ZEN)
    dns.add(f"5.2.{'0.' * 22}8.b.d.0.1.0.0.2.{ZEN}", "A", "127.0.0.3")
    assert list(await using(ZEN)(client="2001:db8::25")) == ["dnsbl.client"]


@pytest.mark.parametrize(
    ("link", "asked"),
    [
        ("https://A.B.Shop.co.uk:8080/x?y=http://other.example", ["shop.co.uk"]),
        ("(https://bank.example@shop.example).", ["shop.example"]),
        ("https://%73hop.example\\@bank.example", ["shop.example"]),
        ("https://bücher.example/", ["xn--bcher-kva.example"]),
        ("http://11.22.33.44/", ["44.33.22.11"]),
        ("http://10.0.0.1/ http://[::1]/ http://wiki/ http://nas.local/ https://www.example.com/", []),
    ],
)
async def test_what_a_list_is_told_of_a_link(dns, using, link, asked):
    serve(dns, SURBL)
    await using("surbl")(link)
    assert [name.removesuffix(f".{SURBL}") for name, _ in dns.queries[2:]] == asked  # after the probes


@pytest.mark.parametrize("entry", [f"spamhaus:{KEY}", f"{KEY}.zen.dq.spamhaus.net"])
async def test_a_key_is_used_and_never_shown(dns, using, caplog, entry):
    serve(dns, f"{KEY}.zen.dq.spamhaus.net")
    dns.add(f"{REVERSED}.{KEY}.zen.dq.spamhaus.net", "A", "127.0.0.2")
    assert await using(entry)() == {
        "dnsbl.client": f"zen.dq.spamhaus.net lists the client {CLIENT} as a source of spam."
    }
    settings = nowhere(dns={"servers": [dns.address], "lists": [entry]}).settings
    assert KEY not in caplog.text + str(await asyncio.to_thread(findings, settings))


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ("127.0.0.2", "it lists everything"),
        ("127.255.255.254", "it answers 127.255.255.254"),
        ("192.0.2.80", "it answers 192.0.2.80"),
        (None, "it does not have its test entry"),
        (SERVFAIL, "it cannot be asked (SERVFAIL)"),
    ],
)
async def test_a_list_that_fails_its_probes_is_ignored_and_named(dns, using, caplog, answer, why):
    if answer == SERVFAIL:
        dns.fail(f"*.{ZEN}", answer)
    elif answer:
        dns.add(f"*.{ZEN}", "A", answer)
    dns.add(f"{REVERSED}.{ZEN}", "A", "127.0.0.2")
    arrive = using(ZEN)
    assert await arrive() == await arrive() == {}
    assert not dns.count(f"{REVERSED}.{ZEN}")
    assert caplog.text.count(f"{ZEN} is ignored: {why}") == 1
    settings = nowhere(dns={"servers": [dns.address], "lists": [ZEN]}).settings
    resolver, listed = await asyncio.to_thread(findings, settings)
    assert (resolver.grade, listed.grade) == ("ok", "warning")
    assert listed.text.startswith(f"{ZEN} is ignored: {why}")


async def test_a_list_that_begins_to_list_everything_is_dropped_until_it_stops(dns, using, monkeypatch):
    monkeypatch.setattr(dnsbl, "DOUBT_SECONDS", 0)
    monkeypatch.setattr(dnsbl, "REPROBE_WAIT_SECONDS", 30)
    serve(dns, ZEN)
    arrive = using(ZEN)
    assert await arrive(client="192.0.2.1") == {}
    dns.add(f"*.{ZEN}", "A", "127.0.0.2")
    assert await arrive(client="192.0.2.2") == {}
    dns.remove(f"*.{ZEN}")
    dns.add(f"{REVERSED}.{ZEN}", "A", "127.0.0.2")
    assert list(await arrive()) == ["dnsbl.client"]


async def test_a_silent_list_does_not_cost_the_others_their_signals(dns, using):
    serve(dns, ZEN)
    dns.add(f"{REVERSED}.{ZEN}", "A", "127.0.0.2")
    dns.fail(f"*.{SURBL}", TIMEOUT)
    assert list(await using("surbl", ZEN)()) == ["dnsbl.client"]


def test_lists_are_named_in_the_environment_too():
    def named(text):
        return load_settings(environment={"SPAMD_DNS__LISTS": text}).dns.lists

    assert named("Spamhaus, domains:uri.test.") == ("spamhaus", "domains:uri.test")
    with pytest.raises(SpamdError, match=r"expected spamhaus, .* not 'spamhouse'"):
        named("spamhouse")
