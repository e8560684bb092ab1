"""The kinds of value that settings have, and how each is written."""

import re
import tomllib
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
)


def _expanded(path: Path) -> Path:
    if "\0" in str(path):
        raise ValueError("expected a path with no NUL in it")
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("expected a path, or ~USER with a user who exists") from None


@dataclass(frozen=True)
class Address:
    """A TCP host and port, or the path of a Unix socket."""

    host: str = ""
    port: int = 0
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.startswith("unix:") and text != "unix:":
            return cls(path=text.removeprefix("unix:"))
        host, _, port = text.rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 65536):
            raise ValueError("expected host:port or unix:PATH")
        return cls(host.strip("[]"), int(port))

    def __str__(self) -> str:
        if self.path:
            return f"unix:{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class NextHop:
    """Where mail goes after spamd. A Maildir's folder is `address.path`."""

    scheme: str
    address: Address

    @classmethod
    def parse(cls, text: str) -> Self:
        scheme, _, rest = text.partition(":")
        scheme = scheme.lower()
        if scheme == "maildir" and rest:
            return cls(scheme, Address(path=str(_expanded(Path(rest)))))
        if scheme in ("smtp", "lmtp") and rest.startswith("//"):
            return cls(scheme, Address.parse(rest[2:].rstrip("/")))
        raise ValueError("expected smtp://host:port, lmtp://host:port, lmtp://unix:PATH or maildir:PATH")

    def __str__(self) -> str:
        if self.scheme == "maildir":
            return f"maildir:{self.address.path}"
        return f"{self.scheme}://{self.address}"


def _or_off(kind: type[Address] | type[NextHop]) -> PlainValidator:
    def parse(value: object) -> Address | NextHop | None:
        return None if str(value).lower() in ("", "off", "none") else kind.parse(str(value))

    return PlainValidator(parse)


def split_list(value: object) -> object:
    """In the environment a list is written `a,b` or `["a", "b"]`."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("[") and not re.match(r"\s*\[[\w.]*:", value):  # as `[::1]:53` does
        return tomllib.loads(f"items = {value}")["items"]
    return value.replace(",", " ").split()


def mail_address(text: str) -> str:
    if text and not ("@" in text and text.isprintable()):
        raise ValueError("expected a mail address")
    return text


def _name_server(value: object) -> Address:
    text = str(value)
    has_port = text.count(":") == 1 or "]:" in text
    try:
        server = Address.parse(text) if has_port else Address(text.strip("[]"), 53)
        ip_address(server.host)
    except ValueError:
        raise ValueError("expected an IP address, IP:port or [IPv6]:port") from None
    return server


def _dns_list(text: str) -> str:
    zone = r"(domains:|allow:)?[\w-]{1,63}(\.[\w-]{1,63})+"
    text = text.lower().removesuffix(".")
    if not re.fullmatch(rf"spamhaus(:\w+)?|surbl|uribl|dnswl|spamcop|{zone}", text, re.ASCII):
        raise ValueError(
            "expected spamhaus, spamhaus:KEY, surbl, uribl, dnswl, spamcop, ZONE, domains:ZONE or allow:ZONE"
        )
    return text


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Listen = Annotated[Address | None, _or_off(Address)]
Network = Annotated[IPv4Network | IPv6Network, PlainValidator(lambda text: ip_network(str(text), False))]
Networks = Annotated[tuple[Network, ...], BeforeValidator(split_list)]
NameServer = Annotated[Address, PlainValidator(_name_server)]
DnsList = Annotated[str, AfterValidator(_dns_list)]
Domain = Annotated[str, AnyCase]
MailAddress = Annotated[str, AnyCase, AfterValidator(mail_address)]
UserPath = Annotated[Path, AfterValidator(_expanded)]
Hop = Annotated[NextHop | None, _or_off(NextHop)]
ActionName = Annotated[Literal["deliver", "tag", "hold", "reject"], AnyCase]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)
