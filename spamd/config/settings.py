"""Every setting, with its default."""

import os
import socket
from functools import cached_property
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from spamd.config.rulebook import Rulebook
from spamd.config.rules import Rules
from spamd.config.users import Users
from spamd.config.values import (
    ActionName,
    Address,
    AnyCase,
    DnsList,
    Domain,
    Hop,
    Listen,
    MailAddress,
    NameServer,
    Networks,
    NextHop,
    Section,
    UserPath,
    mail_address,
    split_list,
)

MAX_WORKERS = 256
SYSTEM_STATE = Path("/var/lib/spamd")


def _default_state_dir() -> Path:
    if os.geteuid() == 0 or SYSTEM_STATE.exists():
        return SYSTEM_STATE
    return Path.home() / ".local/state/spamd"


class Smtp(Section):
    listen: Listen = Field(Address("127.0.0.1", 10025), description="The SMTP proxy. Needs `relay`.")
    relay: Hop = Field(None, description="The next hop for the mail that it has filtered. Default: `relay`.")


class Lmtp(Section):
    listen: Listen = Field(Address("127.0.0.1", 10027), description="The LMTP proxy. Needs `relay`.")


class Milter(Section):
    listen: Listen = Field(Address("127.0.0.1", 10028), description="The milter.")
    relay: Hop = Field(None, description="The next hop for its copies. Default: `relay`.")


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
        None,
        description="For the quarantine class. Default: `hold` if a digest will tell one person, else `tag`.",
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


class Authentication(Section):
    server_id: Domain = Field(
        "",
        description="The id in the `Authentication-Results` that spamd writes, and the only one that it "
        "reads in stored mail. Default: it writes `hostname`, and reads the receiving server's.",
    )


class Dns(Section):
    servers: Annotated[tuple[NameServer, ...] | None, BeforeValidator(split_list)] = Field(
        None,
        description="The resolvers, as `IP` or `IP:port`. Default: the system's. An empty list turns the "
        "network checks off.",
    )
    lists: Annotated[tuple[DnsList, ...], BeforeValidator(split_list)] = Field(
        (),
        description="The block and allow lists to ask: `spamhaus`, `surbl`, `uribl`, `dnswl`, `spamcop`, "
        "or any zone. See [DNS](dns.md).",
    )


class Quarantine(Section):
    days: float = Field(7, gt=0, le=3650, description="Held mail is delivered, tagged, after this long.")


class Digest(Section):
    sender: Annotated[str, AfterValidator(mail_address)] = Field(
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
    relay: Hop = Field(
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
    trial: bool = Field(
        False,
        description="Judge and learn beside another filter, with no effect on delivery. See `spamd trial`.",
    )
    rules: Rules = Field(
        default_factory=tuple,
        description="The administrator's rules, each under `[[rules]]`. See [Rules](rules.md).",
    )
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

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.rules)

    @property
    def relays(self) -> dict[str, NextHop]:
        """Those that are set, by key."""
        hops = {"relay": self.relay, "smtp.relay": self.smtp.relay, "milter.relay": self.milter.relay}
        return {key: hop for key, hop in hops.items() if hop}

    @property
    def is_alongside(self) -> bool:
        """Whether another filter's headers stay."""
        return self.trial or self.headers.mode == "alongside"

    @model_validator(mode="after")
    def _rules_compile(self) -> Self:
        _ = self.rulebook  # now, so that a reload refuses them, and the workers share them
        return self

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        needs_relay = {
            "smtp.relay": self.smtp.relay,
            "milter.relay": self.milter.relay,
            "smtp.listen": self.smtp.model_fields_set and self.smtp.listen,
            "lmtp.listen": self.lmtp.model_fields_set and self.lmtp.listen,
            "digest.sender": self.digest.sender,
            "the hold action": "hold" in (self.actions.quarantine, self.actions.spam),
        }
        for name, is_used in needs_relay.items():
            if is_used and not self.relay:
                raise ValueError(f"{name} needs relay, such as smtp://127.0.0.1:10026 or maildir:PATH")
        return self
