"""The services in Postfix's master.cf that a recipe must fit, and the settings that each runs with."""

import re
from pathlib import Path
from typing import NamedTuple

from spamd.admin.postfix import Postfix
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

    @property
    def port(self) -> str:
        address, _, kind = self.name.partition(" ")
        return address.rpartition(":")[2] if kind == "inet" else ""


def services_in(master: str) -> list[Service]:
    """Those of a recipe's master.cf, which has one option on a line."""
    services: list[Service] = []
    for line in master.splitlines():
        if line.startswith("  -o "):
            key, _, value = line.removeprefix("  -o ").strip("{ }").partition("=")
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
        public = [one for one in self.services if one.port in _PORT_25]
        screened = {
            f"{self.setting(one, 'smtpd_service_name')} pass" for one in public if one.command == "postscreen"
        }
        found = [one for one in self._servers if one in public or one.name in screened]
        return found or [Service("smtp inet", "smtpd", {}), Service("smtpd pass", "smtpd", {})]

    @property
    def submission(self) -> list[Service]:
        return [one for one in self._servers if one.port in _SUBMISSION]

    @property
    def reinjecting(self) -> list[Service]:
        """Where a filter, such as Amavis, hands mail back."""
        others = (one for one in self._servers if one.port not in (*_PORT_25, *_SUBMISSION, ""))
        return [one for one in others if one.options.get("content_filter") == ""]

    @property
    def ports_of_others(self) -> set[int]:
        """Those of the filters that it names, and of its services apart from spamd's return listener."""
        others = [one for one in self.services if one.options.get("syslog_name") != "postfix/from-spamd"]
        named = [
            one.get(key, "")
            for one in (self.settings, *(one.options for one in self.services))
            for key in _FILTERING
        ]
        return {*map(int, re.findall(r":(\d+)\b", " ".join([*named, *(f":{one.port}" for one in others)])))}

    @property
    def _servers(self) -> list[Service]:
        return [one for one in self.services if one.command == "smtpd"]


UNREAD = Layout({}, [Service(f"{name} inet", "smtpd", {}) for name in _SUBMISSION[:3]])
