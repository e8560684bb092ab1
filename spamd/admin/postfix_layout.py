"""The services in Postfix's master.cf that a recipe must fit, and the settings that each runs with."""

import re
from pathlib import Path
from typing import NamedTuple

from spamd.admin.postfix import Postfix
from spamd.admin.postfix_rules import Action, actions, gate
from spamd.files import read_lines

# Postfix reads this as `accept`. A plain `accept` is the administrator's, and outlasts the trial.
TRIAL_ACCEPT = "${{trial}=={trial}?{accept}}"

_PORT_25 = ("smtp", "25")
_SUBMISSION = ("submission", "submissions", "smtps", "587", "465")
_FILTERING = ("content_filter", "smtpd_proxy_filter", "smtpd_milters")


class Service(NamedTuple):
    name: str  # and type, as in `smtp inet`
    command: str
    options: dict[str, str]
    is_chrooted: bool = True  # as on Debian
    actions: tuple[Action, ...] = ()

    @property
    def port(self) -> str:
        address, _, kind = self.name.partition(" ")
        return address.rpartition(":")[2] if kind == "inet" else ""

    @property
    def is_return(self) -> bool:
        return self.options.get("syslog_name") == "postfix/from-spamd"


def is_loopback(host: str) -> bool:
    return host.strip("[]") in ("localhost", "::1") or host.startswith("127.")


def option(key: str, value: str) -> str:
    return f"  -o {{ {key} = {value} }}\n" if " " in value else f"  -o {key}={value}\n"


def services_in(master: str) -> list[Service]:
    """Those of a recipe's master.cf, which has one option on a line."""
    services: list[Service] = []
    for line in master.splitlines():
        if line.startswith("  -o "):
            key, _, value = re.sub(r"^{(.*)}$", r"\1", line.removeprefix("  -o ")).partition("=")
            services[-1].options[key.strip()] = value.strip()
        elif line and not line.startswith("#"):
            name, kind, _, _, chroot, _, _, command = line.split()
            services.append(Service(f"{name} {kind}", command, {}, chroot == "y"))
    return services


class Layout(NamedTuple):
    """With no settings, Postfix could not be read, and the services are those that it may have."""

    settings: dict[str, str]
    services: list[Service]
    is_set_for_trial: bool = False

    @classmethod
    def of(cls, postfix: Postfix) -> "Layout":
        services: dict[str, Service] = {}
        chroots = postfix.postconf("-F", "*/*/chroot")
        by_default = postfix.settings["compatibility_level"] == "0"
        for key, command in postfix.postconf("-F", "*/*/command").items():
            name, kind, _ = key.rsplit("/", 2)
            is_chrooted = {"y": True, "n": False}.get(chroots[f"{name}/{kind}/chroot"], by_default)
            services[f"{name}/{kind}"] = Service(f"{name} {kind}", command.partition(" ")[0], {}, is_chrooted)
        for key, value in postfix.postconf("-P").items():
            service, _, option = key.rpartition("/")
            services[service].options[option] = value
        for key, one in services.items():
            if one.command == "smtpd":
                settings = postfix.settings | one.options
                if cleanup := services.get(f"{settings['cleanup_service_name']}/unix"):
                    settings |= cleanup.options
                services[key] = one._replace(actions=actions(postfix, settings))
        main = read_lines(Path(postfix.settings["config_directory"], "main.cf"))
        downs = [line for _, line in main if re.match(r"spamd_down\s*=", line)]
        return cls(postfix.settings, [*services.values()], any(TRIAL_ACCEPT in one for one in downs[-1:]))

    def named(self, name: str) -> Service | None:
        return next((one for one in self.services if one.name == name), None)

    def setting(self, service: Service, key: str) -> str:
        return service.options.get(key, self.settings.get(key, ""))

    def skips_milters(self, service: Service) -> bool:
        return "no_milters" in self.setting(service, "receive_override_options")

    @property
    def queue(self) -> Path:
        return Path(self.settings.get("queue_directory", "/var/spool/postfix"))

    @property
    def receiving(self) -> list[Service]:
        """Those that take mail from the internet. Postscreen hands its clients to another service."""
        public = [one for one in self.services if one.port in _PORT_25 or self._is_public(one)]
        screened = {
            f"{self.setting(one, 'smtpd_service_name')} pass" for one in public if one.command == "postscreen"
        }
        found = [one for one in self._servers if one in public or one.name in screened]
        found.sort(key=lambda one: one.port not in (*_PORT_25, ""))
        return found or [Service("smtp inet", "smtpd", {}), Service("smtpd pass", "smtpd", {})]

    @property
    def submission(self) -> list[Service]:
        return [
            one
            for one in self._servers
            if one.port in _SUBMISSION
            or (one.port not in (*_PORT_25, "") and "permit_sasl_authenticated" in gate(one.options))
        ]

    @property
    def reinjecting(self) -> list[Service]:
        """Where a filter, such as Amavis, hands mail back."""
        known = [*self.receiving, *self.submission]
        others = (one for one in self._servers if one.port and one not in known and not one.is_return)
        return [one for one in others if self._is_past_a_filter(one)]

    @property
    def filters(self) -> set[str]:
        """The site's own content filters."""
        named = {self.setting(one, "content_filter") for one in self.services}
        named.update(action.filter for one in self.services for action in one.actions)
        return {one for one in named if one and not one.startswith("spamd:")}

    @property
    def reinjects_by_sendmail(self) -> bool:
        """Whether a filter may hand mail back by that command: it is a program, or has no other way."""
        transports = (self.named(f"{one.partition(':')[0]} unix") for one in self.filters)
        return any(not self.reinjecting or (one and one.command == "pipe") for one in transports)

    @property
    def ports_of_others(self) -> set[int]:
        """Those of the filters that it names, and of its services apart from spamd's return listeners."""
        others = [one for one in self.services if not one.is_return]
        named = [
            one.get(key, "")
            for one in (self.settings, *(one.options for one in self.services))
            for key in _FILTERING
        ]
        return {*map(int, re.findall(r":(\d+)\b", " ".join([*named, *(f":{one.port}" for one in others)])))}

    def _is_public(self, service: Service) -> bool:
        """Whether strangers reach it, on a port other than 25."""
        if service.command not in ("smtpd", "postscreen") or service.port in (*_SUBMISSION, ""):
            return False
        is_proxied = self.setting(service, f"{service.command}_upstream_proxy_protocol")
        is_local = is_loopback(service.name.rpartition(":")[0]) and not is_proxied
        # A filter's way back may be open, and a filter on it would send mail round in a circle.
        is_way_back = "no_unknown_recipient_checks" in service.options.get("receive_override_options", "")
        is_way_back |= bool(self.filters) and service.options.get("content_filter") == ""
        return not (is_local or is_way_back or gate(self.settings | service.options))

    def _is_past_a_filter(self, service: Service) -> bool:
        is_meant = "content_filter" in service.options or bool(self.filters)
        return is_meant and not self.setting(service, "content_filter")

    @property
    def _servers(self) -> list[Service]:
        return [one for one in self.services if one.command == "smtpd"]


UNREAD = Layout({}, [Service(f"{name} inet", "smtpd", {}) for name in _SUBMISSION[:3]])
