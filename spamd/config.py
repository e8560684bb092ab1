"""Settings, from a TOML file and SPAMD_* environment variables. The environment wins."""

import difflib
import logging
import os
import re
import socket
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from spamd import SpamdError
from spamd.files import read_text

MAX_WORKERS = 256
SYSTEM_CONFIG = Path("/etc/spamd/spamd.toml")
SYSTEM_STATE = Path("/var/lib/spamd")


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
            return cls(scheme, Address(path=str(Path(rest).expanduser())))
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


def _split_list(value: object) -> object:
    """In the environment a list is written `a,b` or `["a", "b"]`."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("[") and not re.match(r"\s*\[[\w.]*:", value):  # as `[::1]:53` does
        return tomllib.loads(f"items = {value}")["items"]
    return value.replace(",", " ").split()


def _mail_address(text: str) -> str:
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


def _default_state_dir() -> Path:
    if os.geteuid() == 0 or SYSTEM_STATE.exists():
        return SYSTEM_STATE
    return Path.home() / ".local/state/spamd"


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Listen = Annotated[Address | None, _or_off(Address)]
Network = Annotated[IPv4Network | IPv6Network, PlainValidator(lambda text: ip_network(str(text), False))]
Networks = Annotated[tuple[Network, ...], BeforeValidator(_split_list)]
NameServer = Annotated[Address, PlainValidator(_name_server)]
DnsList = Annotated[str, AfterValidator(_dns_list)]
Domain = Annotated[str, AnyCase]
MailAddress = Annotated[str, AnyCase, AfterValidator(_mail_address)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
ActionName = Annotated[Literal["deliver", "tag", "hold", "reject"], AnyCase]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class Smtp(Section):
    listen: Listen = Field(Address("127.0.0.1", 10025), description="The SMTP proxy. Needs `relay`.")


class Lmtp(Section):
    listen: Listen = Field(Address("127.0.0.1", 10027), description="The LMTP proxy. Needs `relay`.")


class Milter(Section):
    listen: Listen = Field(Address("127.0.0.1", 10028), description="The milter.")


class Spamc(Section):
    listen: Listen = Field(Address("127.0.0.1", 10783), description="SPAMC, for `spamc` and Exim.")
    tell_socket: UserPath | None = Field(
        None, description="A second SPAMC listener, on a Unix socket. Its clients may teach."
    )
    tell_spool: UserPath | None = Field(
        None,
        description="The folder in which Dovecot leaves reports. Default: `tell_socket` with `.spool` added, "
        "or `/var/spool/spamd-filter` if that is under `/run`.",
    )
    tell_networks: Networks = Field((), description="Networks that may teach (TELL) over TCP.")


class Web(Section):
    listen: Listen = Field(Address("127.0.0.1", 8783), description="Pages, API, metrics and health check.")
    url: str = Field("", description="The pages' address as users reach it. Default: from `web.listen`.")
    token: str = Field("", description="The administrator's API token. Default: made at first start.")
    link_days: float = Field(7, gt=0, le=3650, description="How long a signed link works.")


class Thresholds(Section):
    quarantine: float = Field(0.90, gt=0, lt=1, description="Mail leaves the ham class at this probability.")
    spam: float = Field(0.99, gt=0, le=1, description="Mail is spam from this probability.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.quarantine > self.spam:
            raise ValueError(f"expected quarantine ({self.quarantine}) to be at most spam ({self.spam})")
        return self


class Actions(Section):
    quarantine: ActionName | None = Field(
        None, description="For the quarantine class. Default: `hold` where digests are set up, else `tag`."
    )
    spam: ActionName = Field("tag", description="For the spam class. `reject` acts only before the queue.")


class Headers(Section):
    mode: Annotated[Literal["replace", "alongside"], AnyCase] = Field(
        "replace", description="`alongside` keeps another filter's `X-Spam-*` headers and only adds a flag."
    )


class ModelChoice(Section):
    kind: Annotated[Literal["combined", "bayes"], AnyCase] = Field(
        "combined", description="`bayes` is the textbook model alone."
    )
    neighbours: int = Field(5, ge=0, le=25, description="The k of the k-NN fallback; 0 turns it off.")
    min_ham: int = Field(50, ge=1, description="Ham to learn before the model may call anything spam.")
    min_spam: int = Field(10, ge=1, description="Spam to learn before the model may call anything spam.")


class Learning(Section):
    settle: bool = Field(True, description="Learn mail that nobody reported, weakly, as ham.")
    settle_days: float = Field(3, gt=0, le=365, description="How long such mail waits for a report.")


class Reports(Section):
    spam_address: MailAddress = Field(
        "", description="What a logged-in user forwards here as an attachment is learned as their spam."
    )
    ham_address: MailAddress = Field("", description="The same, for mail that is not spam.")

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.spam_address and self.spam_address == self.ham_address:
            raise ValueError("expected spam_address and ham_address to differ")
        return self


class Users(Section):
    default_domain: Domain = Field("", description="Added to a login or address that has no domain.")
    domains: Annotated[tuple[Domain, ...], BeforeValidator(_split_list)] = Field(
        (),
        description="The site's other domains. Forgeries of these are caught; only they get digests.",
    )
    delimiter: str = Field("+", description="Any of these characters starts an address's plus-tag.")
    alias_file: UserPath | None = Field(None, description="Lines of `alias mailbox`.")

    @cached_property
    def all_domains(self) -> frozenset[str]:
        return frozenset(filter(None, (self.default_domain, *self.domains)))


class Authentication(Section):
    server_id: Domain = Field(
        "",
        description="The id in the `Authentication-Results` that spamd writes, and the only one that it "
        "reads in stored mail. Default: it writes `hostname`, and reads the receiving server's.",
    )


class Dns(Section):
    servers: Annotated[tuple[NameServer, ...] | None, BeforeValidator(_split_list)] = Field(
        None,
        description="The resolvers, as `IP` or `IP:port`. Default: the system's. An empty list turns the "
        "network checks off.",
    )
    lists: Annotated[tuple[DnsList, ...], BeforeValidator(_split_list)] = Field(
        (),
        description="The block and allow lists to ask: `spamhaus`, `surbl`, `uribl`, `dnswl`, `spamcop`, "
        "or any zone. See [DNS](dns.md).",
    )


class Quarantine(Section):
    days: float = Field(7, gt=0, le=3650, description="Held mail is delivered, tagged, after this long.")


class Digest(Section):
    sender: Annotated[str, AfterValidator(_mail_address)] = Field(
        "", description="The From address of digests. Setting it turns them on."
    )
    hours: float = Field(24, gt=0, description="The least time between two digests to one mailbox.")


class History(Section):
    days: float = Field(30, gt=0, le=3650, description="How long decisions are kept.")


class Limits(Section):
    message_bytes: int = Field(64 * 2**20, ge=1024, description="The largest message that is accepted.")
    recipients: int = Field(2000, ge=1, description="Recipients of one message.")
    connections: int = Field(4000, ge=1, description="Open connections to one worker.")
    idle_seconds: float = Field(600, gt=0, description="A silent client is dropped after this long.")
    relay_seconds: float = Field(80, gt=0, description="How long the next hop may take over one step.")


class Settings(Section):
    state_dir: UserPath = Field(
        default_factory=_default_state_dir,
        description="Database, model and secrets. Default: `/var/lib/spamd` for root or where it exists, "
        "else `~/.local/state/spamd`.",
    )
    database_url: str = Field("", description="`postgresql://...`. Default: SQLite, in `state_dir`.")
    workers: int = Field(
        default_factory=lambda: min(os.cpu_count() or 1, 4),
        ge=1,
        le=MAX_WORKERS,
        description="Processes that judge mail. Default: one a core, four at most.",
    )
    relay: Annotated[NextHop | None, _or_off(NextHop)] = Field(
        None,
        description="The next hop: `smtp://host:port`, `lmtp://host:port`, `lmtp://unix:PATH` or "
        "`maildir:PATH`. The proxies, holding and digests need it.",
    )
    trusted_networks: Networks = Field(
        (ip_network("127.0.0.0/8"), ip_network("::1")), description="Who may use the mail listeners."
    )
    own_networks: Networks = Field(
        (), description="The site's own relays and machines, beside loopback. Their `Received` is believed."
    )
    socket_group: str = Field("", description="The group that may use Unix sockets. Default: spamd's own.")
    hostname: str = Field(default_factory=socket.gethostname, description="Default: the machine's name.")
    smtp: Smtp = Field(default_factory=Smtp)
    lmtp: Lmtp = Field(default_factory=Lmtp)
    milter: Milter = Field(default_factory=Milter)
    spamc: Spamc = Field(default_factory=Spamc)
    web: Web = Field(default_factory=Web)
    thresholds: Thresholds = Field(default_factory=Thresholds)
    actions: Actions = Field(default_factory=Actions)
    headers: Headers = Field(default_factory=Headers)
    model: ModelChoice = Field(default_factory=ModelChoice)
    learning: Learning = Field(default_factory=Learning)
    reports: Reports = Field(default_factory=Reports)
    users: Users = Field(default_factory=Users)
    authentication: Authentication = Field(default_factory=Authentication)
    dns: Dns = Field(default_factory=Dns)
    quarantine: Quarantine = Field(default_factory=Quarantine)
    digest: Digest = Field(default_factory=Digest)
    history: History = Field(default_factory=History)
    limits: Limits = Field(default_factory=Limits)

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        needs_relay = {
            "smtp.listen": self.smtp.model_fields_set and self.smtp.listen,
            "lmtp.listen": self.lmtp.model_fields_set and self.lmtp.listen,
            "digest.sender": self.digest.sender,
            "the hold action": "hold" in (self.actions.quarantine, self.actions.spam),
        }
        for name, is_used in needs_relay.items():
            if is_used and not self.relay:
                raise ValueError(f"{name} needs relay, such as smtp://127.0.0.1:10026 or maildir:PATH")
        if self.digest.sender and not (self.users.default_domain or self.users.domains):
            raise ValueError(
                "digest.sender needs users.default_domain or users.domains, to know who is local"
            )
        return self


def known_keys() -> list[str]:
    keys = []
    for name, field in Settings.model_fields.items():
        section = getattr(field.annotation, "model_fields", None)
        keys += [f"{name}.{key}" for key in section] if section else [name]
    return keys


def load_settings(path: Path | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    if path is None and environment.get("SPAMD_CONFIG"):
        path = Path(environment["SPAMD_CONFIG"])
    if path is None and SYSTEM_CONFIG.exists():
        path = SYSTEM_CONFIG
    try:
        values = _lower_keys(tomllib.loads(read_text(path))) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise SpamdError(f"{path} is not valid TOML: {error}") from None
    _overlay(values, environment)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(problem)}" for problem in error.errors())
        raise SpamdError(f"the configuration is not valid:\n{problems}") from None


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): _lower_keys(item) if isinstance(item, dict) else item for key, item in table.items()}


def _overlay(values: dict[str, Any], environment: Mapping[str, str]) -> None:
    for variable, text in environment.items():
        if not variable.startswith("SPAMD_") or variable == "SPAMD_CONFIG":
            continue
        name = variable.removeprefix("SPAMD_").lower()
        section, _, key = name.partition("__")
        if key:
            if isinstance(table := values.setdefault(section, {}), dict):
                table[key] = text
        elif name in Settings.model_fields or difflib.get_close_matches(name, known_keys(), cutoff=0.8):
            values[name] = text
        else:
            # Not even a misspelling: container platforms add variables such as SPAMD_SERVICE_HOST.
            logging.getLogger("spamd").warning("%s is not a setting, and is ignored", variable)


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(key, known_keys(), cutoff=0.4)
        return f"{key}: unknown key; expected one such as {', '.join(nearest or Settings.model_fields)}"
    message = str(problem["msg"]).removeprefix("Value error, ")
    if isinstance(problem["input"], dict):
        return f"{key}: {message}" if key else message
    return f"{key}: {message}, not {problem['input']!r}"
