"""Postfix's recipe, fitted to the filters and services that the site has already."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from spamd import SpamdError
from spamd.admin.postfix import split_list
from spamd.admin.postfix_delivery import TRANSPORTS, next_hop, replaced
from spamd.admin.postfix_layout import TRIAL_ACCEPT, Layout, Service, option, services_in
from spamd.admin.postfix_quota import Quota
from spamd.admin.postfix_return import Returns, addresses
from spamd.admin.postfix_ways import leads_to, ways_in
from spamd.admin.setup import Part, Recipe, fill, listener, own_settings
from spamd.config import Settings

HEADROOM = 2**20  # for the headers that a message gains on its way
MODES = ["milter", "lmtp", "content-filter", "proxy"]
FILTERS = {"proxy": "smtpd_proxy_filter", "content-filter": "content_filter"}
WAITS_IN_TRIAL = "Even in a trial, mail waits while spamd is down; only --mode milter lets it pass"

_DOWN = "$spamd_down"


class Fitting:
    """One mode on one Postfix."""

    def __init__(self, config: Settings, mode: str, layout: Layout) -> None:
        self.config, self.mode, self.layout = config, mode, layout
        self._ways = ways_in(config, layout)
        self._addresses = addresses(config, layout)
        self._quota = Quota(layout)
        self._returns = Returns(mode, layout, self._their_filter(), self._quota.restriction)
        if mode not in self._ways:
            name = "smtp" if mode in ("proxy", "content-filter") else mode
            listener(f"{name}.listen", getattr(config, name).listen, tcp_only=name == "smtp")

    def recipe(self, folder: Path | None) -> Recipe:
        if conflict := self.conflict():
            raise SpamdError(conflict)
        parts = [own_settings(text)] if (text := "".join(self._own_settings())) else []
        merging = "in place of what has the same name"
        if not self.layout.settings:
            merging = "after your own milters; move a replaced content_filter to each return listener"
        for name, text in (("main.cf", "".join(self._main())), ("master.cf", self._master())):
            if text:
                parts.append(Part(name, f"add to {folder or '/etc/postfix'}/{name}, {merging}", text))
        parts += self.tables()
        for name, groups in self.changes().items():
            for number, (text, services) in enumerate(groups.items(), start=1):
                names = ", ".join(f"`{one}`" for one in services)
                place = f"in master.cf, add below {names} where it runs smtpd, {merging}"
                parts.append(Part(f"{name}-{number}.cf" if number > 1 else f"{name}.cf", place, text))
        command = f"postfix -c {shlex.quote(str(folder))} reload" if folder else "postfix reload"
        if for_dovecot := self.missing_in_dovecot():
            command = f"doveadm reload && {command}"
        return Recipe(parts + for_dovecot, command)

    def missing_in_dovecot(self) -> list[Part]:
        return [] if self.mode == "lmtp" else [*self._quota.missing_parts()]

    def conflict(self) -> str:
        if jailed := self._out_of_reach():
            return (
                f"`{jailed.name}` {'is' if self.layout.settings else 'may be'} chrooted, away from the "
                f"milter's socket; set milter.listen to host:port or unix:{self.layout.queue}/spamd/milter"
            )
        if (ours := self.config.smtp.listen) and self.layout.named(f"{ours} inet"):
            return f"Postfix listens on {ours}, as Amavis often has it; set smtp.listen to another port"
        if self.mode == "lmtp":
            return ""
        for key in TRANSPORTS:
            if self._is_ours("lmtp", self.layout.settings.get(key, "")):
                return f"{key} leads to spamd, which would judge mail twice; first lead it back to Dovecot"
        # A proxy filter takes the content past the milters and the content filter of its service.
        for service in self.layout.receiving:
            proxy = self.layout.setting(service, "smtpd_proxy_filter")
            if proxy and not self._is_ours("proxy", proxy):
                return f"`{service.name}` has the proxy filter {proxy}, which only --mode lmtp can follow"
            if self.mode == "milter" and self.layout.skips_milters(service):
                return f"`{service.name}` would pass mail unfiltered; take no_milters from its options"
            others = self._milters(self.layout.setting(service, "smtpd_milters"))
            if self.mode == "proxy" and others:
                return f"a proxy would hide all content from the milter {others}; choose another --mode"
            if conflict := self._rival_action(service):
                return conflict
            if self.mode in FILTERS and (conflict := self._rival_filter(service)):
                return conflict
        return self._returns.conflict()

    def _rival_action(self, service: Service) -> str:
        for action in service.actions:
            if self.mode in action.spoilt_modes:
                fitting = (one for one in MODES if not any(one in a.spoilt_modes for a in service.actions))
                return (
                    f"the {action.name} action in {action.table} does not go with this mode; "
                    f"remove it, or choose --mode {' or '.join(fitting)}"
                )
        return ""

    def _rival_filter(self, service: Service) -> str:
        """A message has one next filter, so the site's must be the one that follows the return listener."""
        theirs = self.layout.setting(service, "content_filter")
        if theirs and theirs != self._their_filter() and not self._is_ours("content-filter", theirs):
            return f"`{service.name}` alone has the content filter {theirs}; choose --mode milter or lmtp"
        return ""

    def bypasses(self) -> Iterator[str]:
        """These may be meant, so they are no conflict."""
        for service in self.layout.receiving:
            if self.mode == "milter" and self.layout.setting(service, "smtpd_milter_maps"):
                yield f"clients in the smtpd_milter_maps of `{service.name}` may skip spamd"

    def needed_bytes(self) -> float:
        """What `limits.message_bytes` must be, for spamd to refuse nothing that Postfix takes."""
        if self.mode == "milter" or not self.layout.settings:
            return 0
        return (int(self.layout.settings["message_size_limit"]) or float("inf")) + HEADROOM

    def services(self) -> list[Service]:
        """Those that the recipe adds."""
        return services_in(self._master())

    def relays(self) -> dict[str, str]:
        """The addresses of the return listeners, by the setting that must lead to each."""
        makes_copies = self.mode == "milter" or self._shows_sendmail()
        is_needed = {
            "relay": True,
            "smtp.relay": self.mode in FILTERS,
            "milter.relay": self.config.milter.relay or (makes_copies and self._returns.copies_differ),
        }
        return {key: one for key, one in self._addresses.items() if is_needed[key] and self.mode != "lmtp"}

    def unset_relays(self) -> dict[str, str]:
        wanted = {key: f"smtp://{address}" for key, address in self.relays().items()}
        return {key: hop for key, hop in wanted.items() if str(self.config.relays.get(key)) != hop}

    def tables(self) -> list[Part]:
        return [part for part in self._returns.tables() if part.place in self._master()]

    def _master(self) -> str:
        texts = [self._returns.service(*one).rstrip() + "\n" for one in self.relays().items()]
        if self.mode in ("lmtp", "content-filter"):
            texts.insert(0, fill(f"postfix/{self.mode}.master.cf"))
        return "\n".join(texts)

    def changes(self) -> dict[str, dict[str, list[str]]]:
        """For each kind of service, the options that some lack, and the names of those."""
        layout = self.layout
        found: dict[str, dict[str, list[str]]] = {}
        kinds = {"port25": layout.receiving, "submission": layout.submission, "other": layout.reinjecting}
        ours = [f"{address} inet" for address in self.relays().values()]
        for kind, services in kinds.items():
            for service in (one for one in services if one.name not in ours):
                wanted = self._wanted(kind, service).items()
                text = "".join(option(*one) for one in wanted if not self._will_have(service, *one))
                if text:
                    found.setdefault(kind, {}).setdefault(text, []).append(service.name)
        return found

    def _out_of_reach(self) -> Service | None:
        """A service that would call the milter, and cannot see its socket."""
        if not self._ways.get("milter", "").startswith("unix:/"):
            return None
        layout = self.layout
        callers = [*layout.receiving, *layout.submission] if self.mode == "milter" else layout.submission
        callers = [one for one in callers if not layout.skips_milters(one)]
        if self._shows_sendmail() and (cleanup := layout.named("cleanup unix")):
            callers.append(cleanup)
        return next((one for one in callers if one.is_chrooted), None)

    def _own_settings(self) -> Iterator[str]:
        relay = self.config.relay
        if self.mode == "lmtp" and (store := next_hop(self.layout, relay)) != relay:
            yield "# The mail store's LMTP service, which spamd's user must be able to open.\n"
            yield f'relay = "{store}"\n'
        unset = self.unset_relays()
        if hop := unset.pop("relay", ""):
            yield f'relay = "{hop}"\n'
        ways = (self._ways.get("milter", ""), self._ways[self.mode])
        if not self.config.socket_group and any("unix:" in one for one in ways):
            yield 'socket_group = "postfix"  # spamd\'s user must be a member\n'
        for key, hop in unset.items():
            yield f'[{key.removesuffix(".relay")}]\nrelay = "{hop}"\n'
        if self.config.limits.message_bytes < self.needed_bytes() < float("inf"):
            yield f"[limits]\nmessage_bytes = {self.needed_bytes()}  # above Postfix's message_size_limit\n"

    def _main(self) -> Iterator[str]:
        if self.mode == "content-filter":
            yield fill("postfix/content-filter.main.cf")
        if self.mode == "lmtp":
            yield fill("postfix/lmtp.main.cf")
            yield from (f"{key} = {self._ways['lmtp']}\n" for key in replaced(self.layout, self.config.relay))
        if self.needed_bytes() == float("inf"):
            yield "# Refuse at once what would be too large for spamd.\n"
            yield f"message_size_limit = {max(self.config.limits.message_bytes - HEADROOM, 1024)}\n"
        if self.mode == "milter":
            yield from (f"# Mind that {one}.\n" for one in self.bypasses())
            yield self._while_down()
        elif self.config.trial:
            yield f"# {WAITS_IN_TRIAL}.\n"
        yield from (f"{key} = {value}\n" for key, value in self._main_milters().items())

    def _while_down(self) -> str:
        chosen = "" if self.layout.is_set_for_trial else self.layout.settings.get("spamd_down")
        if self.config.trial and chosen != "accept":
            return fill("postfix/trial.main.cf", down=TRIAL_ACCEPT)
        return fill("postfix/milter.main.cf", down=chosen or "tempfail")

    def _shows_sendmail(self) -> bool:
        # With no domains a program's mail would all count as incoming.
        is_twice = self.mode == "lmtp" or self.layout.reinjects_by_sendmail
        return bool("milter" in self._ways and self.config.users.all_domains and not is_twice)

    def _main_milters(self) -> dict[str, str]:
        wanted = {
            "smtpd_milters": _DOWN if self.mode == "milter" else "",
            "non_smtpd_milters": "accept" if self._shows_sendmail() else "",
        }
        present = {key: self.layout.settings.get(key, "") for key in wanted}
        is_changed = self.mode == "milter" and self.layout.settings  # one may be defined by the other
        return {
            key: self._milters(present[key], down)
            for key, down in wanted.items()
            if down or present[key] or is_changed
        }

    def _milters(self, present: str, down: str = "") -> str:
        """The site's own. Given what to do while it is down, spamd follows: its copies pass no later one."""
        theirs = [one for one in split_list(present) if not self._is_ours("milter", one)]
        return ", ".join(
            [*theirs, f"{{ {self._ways['milter']}, protocol=6, default_action={down} }}"] if down else theirs
        )

    def _wanted(self, kind: str, service: Service) -> dict[str, str]:
        wanted, down = {}, ""
        if kind != "other" and self.mode == "milter":
            down = _DOWN
            wanted = {"spamd_down": "accept"} if kind == "submission" else {}  # users can always send
        elif kind == "submission" and "milter" in self._ways:
            down = "accept"
        if not self.layout.skips_milters(service):
            wanted["smtpd_milters"] = self._milters(self.layout.setting(service, "smtpd_milters"), down)
        return wanted | (self._filters(service) if kind == "port25" else {})

    def _filters(self, service: Service) -> dict[str, str]:
        """This mode's, and no more that of another mode."""
        wanted = {}
        for mode, key in FILTERS.items():
            if mode == self.mode:
                wanted[key] = self._ways[mode]
            elif self._is_ours(mode, self.layout.setting(service, key)):
                wanted[key] = self._their_filter() if key == "content_filter" else ""
        return wanted

    def _their_filter(self) -> str:
        """The content filter that mail passed before there was spamd. It now follows the return listener."""
        layout, back = self.layout, self.layout.named(f"{self._addresses['relay']} inet")
        # One without this option cleared the filter, whatever it was.
        moved = back.options if back and "cleanup_service_name" in back.options else {}
        places = (layout.receiving[0].options, layout.settings | moved)
        found = ((layout.settings | one).get("content_filter", "") for one in places)
        return next((one for one in found if not self._is_ours("content-filter", one)), "")

    def _will_have(self, service: Service, key: str, value: str) -> bool:
        present = service.options.get(key, (self.layout.settings | self._main_milters()).get(key, ""))
        return self._items(present) == self._items(value)

    def _items(self, text: str) -> list[str]:
        return ["spamd" if self._is_ours("milter", one) else one for one in split_list(text)]

    def _is_ours(self, mode: str, value: str) -> bool:
        return leads_to(self._ways.get(mode, ""), value)
