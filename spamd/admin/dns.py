"""What `spamd doctor` finds out about the resolvers and the DNS lists."""

import asyncio

from spamd.admin.findings import Finding, Grade
from spamd.checks import dns_lists, nameservers
from spamd.checks.queries import PROBE_SECONDS, ROOT
from spamd.checks.resolver import Resolver
from spamd.config import Address, Dns, Settings

WITHOUT = "Mail is judged without SPF, DKIM, DMARC and DNS lists"
RESOLVER_FIX = "Name a working resolver in dns.servers, such as Unbound on this machine."
LIST_FIX = (
    "Check its name and key in dns.lists. Lists refuse public resolvers and heavy use: run a resolver of "
    "your own, or subscribe."
)


def findings(settings: Settings) -> list[Finding]:
    if settings.dns.servers != ():
        return asyncio.run(_examine(settings.dns))
    if settings.dns.lists:
        return [Finding("dns", Grade.WARNING, "DNS is off, so dns.lists is not used.", RESOLVER_FIX)]
    return [Finding("dns", Grade.OK, f"DNS is off. {WITHOUT}.")]


async def _examine(settings: Dns) -> list[Finding]:
    servers, resolver = nameservers.choose(settings.servers), Resolver(settings)
    try:
        return await asyncio.gather(
            _examine_servers(servers),
            *(_examine_list(one, resolver) for one in dns_lists.named(settings.lists)),
        )
    finally:
        resolver.close()


async def _examine_servers(servers: list[Address]) -> Finding:
    faults = await asyncio.gather(*map(_fault_of, servers))
    text = " ".join(
        f"The resolver {server} {fault or 'works'}." for server, fault in zip(servers, faults, strict=True)
    )
    if not any(faults):
        return Finding("dns", Grade.OK, text)
    if all(fault == "does not answer" for fault in faults):
        text += f" {WITHOUT}."
    return Finding("dns", Grade.WARNING, text, RESOLVER_FIX)


async def _fault_of(server: Address) -> str:
    reply = await nameservers.ask([server], ROOT, PROBE_SECONDS)
    if reply in (nameservers.SILENCE, nameservers.UNREACHABLE):
        return "does not answer"
    if reply.answer and reply.answer.exists:
        return ""
    return f"answers {reply.fault or 'NXDOMAIN'} for the root of DNS, so it knows at most zones of its own"


async def _examine_list(one: dns_lists.DnsList, resolver: Resolver) -> Finding:
    if fault := await dns_lists.fault_of(one, resolver):
        return Finding("dns list", Grade.WARNING, f"{one.name} is ignored: {fault}.", LIST_FIX)
    return Finding("dns list", Grade.OK, f"{one.name} passes its tests.")
