"""SPF (RFC 7208): whether a domain lets a client send its mail. Explanations (`exp`) are not fetched."""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote

from spamd.checks.authentication.findings import Result, is_domain, is_within
from spamd.checks.authentication.spf_record import MACRO, Directive, PermanentError, parse
from spamd.checks.resolver import DnsError, Resolver
from spamd.mail.networks import packed

# The limits of 4.6.4.
MAX_TERMS = 10  # that ask DNS
MAX_VOID_LOOKUPS = 2
MAX_HOSTS = 10  # of one `mx` or `ptr`

MAX_NAME_CHARS = 253
_ESCAPES = {"%": "%", "_": " ", "-": "%20"}


async def check_host(resolver: Resolver, client: str, sender: str, helo: str, guess: str = "") -> Result:
    """With no sender, the HELO name is checked (2.4). `guess` is the record for a domain that has none."""
    local, _, domain = sender.rpartition("@") if sender else ("", "", helo)
    domain = domain.lower().removesuffix(".")
    if not is_domain(domain):
        return Result("none")
    try:
        check = _Check(resolver, client, local or "postmaster", domain, helo)
        return Result(await check.run(domain, guess), domain)
    except PermanentError:
        return Result("permerror", domain)
    except DnsError:
        return Result("temperror", domain)


class _Check:
    def __init__(self, resolver: Resolver, client: str, local: str, domain: str, helo: str) -> None:
        self._resolver = resolver
        self._client = packed(client).removeprefix(bytes(10) + b"\xff\xff")  # IPv4 mapped into IPv6 (5)
        self._is_ipv4 = len(self._client) == 4
        self._number = int.from_bytes(self._client)
        self._macros = {"s": f"{local}@{domain}", "l": local, "o": domain, "h": helo}
        self._terms = self._void_lookups = 0

    async def run(self, domain: str, guess: str = "") -> str:
        answer = await self._resolver.ask(domain, "TXT")
        texts = [text for text in answer.records if text[:7].lower() in ("v=spf1", "v=spf1 ")]
        if not (texts or guess):
            return "none"
        if len(texts) > 1:
            raise PermanentError
        directives, redirect = parse(texts[0] if texts else guess)
        for one in directives:
            if self._is_in(one.network, one) if one.network else await self._matches(one, domain):
                return one.result
        return await self._follow(await self._target(redirect, domain)) if redirect else "neutral"

    async def _follow(self, domain: str) -> str:
        if (result := await self.run(domain)) == "none":
            raise PermanentError
        return result

    async def _matches(self, directive: Directive, domain: str) -> bool:
        if directive.mechanism == "all":
            return True
        target = await self._target(directive.target, domain)
        match directive.mechanism:
            case "include":
                return await self._follow(target) == "pass"
            case "exists":
                return bool(await self._ask(target, "A"))
            case "ptr":
                return any(is_within(name, target) for name in await self._client_names())
            case "a":
                addresses = await self._ask(target, "A" if self._is_ipv4 else "AAAA")
                return any(self._is_in(packed(address), directive) for address in addresses)
        if len(hosts := await self._ask(target, "MX")) > MAX_HOSTS:
            raise PermanentError
        for host in hosts:
            if any(self._is_in(address, directive) for address in await self._addresses(host)):
                return True
        return False

    def _is_in(self, network: bytes, directive: Directive) -> bool:
        host_bits = 32 - directive.bits4 if self._is_ipv4 else 128 - directive.bits6
        return len(network) == len(self._client) and not (int.from_bytes(network) ^ self._number) >> host_bits

    async def _ask(self, name: str, kind: str) -> tuple[str, ...]:
        records = (await self._resolver.ask(name, kind)).records
        self._void_lookups += not records
        if self._void_lookups > MAX_VOID_LOOKUPS:
            raise PermanentError
        return records

    async def _addresses(self, host: str) -> list[bytes]:
        return [*map(packed, (await self._resolver.ask(host, "A" if self._is_ipv4 else "AAAA")).records)]

    async def _client_names(self) -> list[str]:
        """Those that lead back to the client. A failed lookup only loses a name (5.5)."""
        names = []
        with suppress(DnsError):
            pointers = await self._resolver.ask(ip_address(self._client).reverse_pointer, "PTR")
            for name in pointers.records[:MAX_HOSTS]:
                with suppress(DnsError):
                    names += [name] * (self._client in await self._addresses(name))
        return names

    async def _target(self, spec: str, domain: str) -> str:
        """The name that a term asks about, with its macros expanded (7.3). The term counts to the limit."""
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise PermanentError
        if "%" in spec:
            address = ".".join(map(str, self._client) if self._is_ipv4 else self._client.hex())
            values = self._macros | {"d": domain, "i": address, "v": "in-addr" if self._is_ipv4 else "ip6"}
            names = await self._client_names() if "%{p" in spec.lower() else []
            values["p"] = max(names, key=lambda name: is_within(name, domain), default="unknown")
            spec = MACRO.sub(lambda macro: _expand(macro, values), spec[-2 * MAX_NAME_CHARS :])
        name = (spec or domain).lower().removesuffix(".")
        return name if len(name) <= MAX_NAME_CHARS else name[-MAX_NAME_CHARS - 1 :].partition(".")[2]


def _expand(macro: re.Match[str], values: dict[str, str]) -> str:
    letter, count, reverse, delimiters, escape = macro.groups()
    if escape:
        return _ESCAPES[escape]
    parts = re.split(f"[{re.escape(delimiters or '.')}]", values[letter.lower()][: 2 * MAX_NAME_CHARS])
    text = ".".join((parts[::-1] if reverse else parts)[-int(count or 0) :])
    return quote(text, safe="", errors="replace") if letter.isupper() else text
