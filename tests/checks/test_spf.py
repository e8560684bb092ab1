import asyncio

import pytest
import yaml

from spamd.checks.authentication.spf import check_host
from spamd.checks.resolver import Resolver
from tests.dns import SERVFAIL
from tests.support import corpus, nowhere


async def result(dns, client, sender="ann@a.example", helo="out.a.example"):
    resolver = Resolver(nowhere(dns={"servers": [dns.address]}).settings.dns)
    try:
        return (await check_host(resolver, client, sender, helo)).word
    finally:
        resolver.close()


@pytest.mark.parametrize(
    ("terms", "client", "expected"),
    [
        ("ip4:192.0.2.0/28 -all", "192.0.2.15", "pass"),
        ("ip4:192.0.2.0/28 -all", "192.0.2.16", "fail"),
        ("ip4:192.0.2.1 ~all", "::ffff:192.0.2.1", "pass"),
        ("ip4:0.0.0.0/0 ~all", "2001:db8::1", "softfail"),
        ("ip6:2001:db8::/32", "2001:db8::1", "pass"),
        ("", "192.0.2.1", "neutral"),
        ("mx -all", "192.0.2.1", "pass"),
        ("a:out.a.example/24 -all", "192.0.2.9", "pass"),
        ("ptr -all", "192.0.2.1", "pass"),
        ("ptr -all", "192.0.2.2", "fail"),  # the name does not lead back
        ("include:b.example ?all", "198.51.100.1", "pass"),
        ("include:b.example ?all", "192.0.2.1", "neutral"),
        ("redirect=b.example", "192.0.2.1", "fail"),
        ("exists:%{ir}.%{l}.%{d2} -all", "192.0.2.1", "pass"),
        ("include:missing.example", "192.0.2.1", "permerror"),
        ("include:a.example", "192.0.2.1", "permerror"),
        ("a:x.example a:y.example a:z.example +all", "192.0.2.1", "permerror"),
        ("+all ip4:192.0.2", "192.0.2.1", "permerror"),
        ("include:broken.example -all", "192.0.2.1", "temperror"),
    ],
)
async def test_records(dns, terms, client, expected):
    dns.add("a.example", "TXT", f"v=spf1 {terms}", "v=spf10 +all")
    dns.add("a.example", "MX", "out.a.example")
    dns.add("b.example", "TXT", "v=spf1 ip4:198.51.100.1 -all")
    for name in ("out.a.example", "1.2.0.192.ann.a.example"):
        dns.add(name, "A", "192.0.2.1")
    dns.add("*.2.0.192.in-addr.arpa", "PTR", "out.a.example")
    dns.fail("broken.example", SERVFAIL)
    assert await result(dns, client) == expected


def publish(dns, zone):
    """The suite gives records of the old type SPF, which stand for TXT where it gives none of those."""
    dns.clear()
    for name, entries in zone.items():
        records = [record for entry in entries if entry != "TIMEOUT" for record in entry.items()]
        if all(kind != "TXT" for kind, _ in records):
            records += [("TXT", value) for kind, value in records if kind == "SPF"]
        dns.add(name, "TXT")
        for kind, value in records:
            if kind != "SPF" and value != "NONE":
                dns.add(name, kind, value)
        if "TIMEOUT" in entries:
            dns.fail(name)


@pytest.mark.corpora
async def test_the_suite_of_rfc_7208(dns):
    count, wrong = 0, {}
    for section in yaml.safe_load_all((corpus("suites") / "spf-rfc7208/rfc7208-tests.yml").read_bytes()):
        publish(dns, section["zonedata"])
        cases = section["tests"]
        asked = (result(dns, case["host"], case["mailfrom"], case["helo"]) for case in cases.values())
        for (name, case), word in zip(cases.items(), await asyncio.gather(*asked), strict=True):
            count += 1
            if word not in (case["result"] if isinstance(case["result"], list) else [case["result"]]):
                wrong[name] = word
    assert (count, wrong) == (203, {})
