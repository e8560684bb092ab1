"""What `spamd doctor` says about the way in which Postfix hands mail to spamd."""

from collections.abc import Iterator
from pathlib import Path

from spamd import SpamdError
from spamd.admin import addresses
from spamd.admin.findings import Finding, Grade, some
from spamd.admin.postfix import split_list
from spamd.admin.postfix_delivery import TRANSPORTS
from spamd.admin.postfix_layout import Layout, Service
from spamd.admin.postfix_quota import is_asked
from spamd.admin.postfix_recipe import FILTERS, WAITS_IN_TRIAL, Fitting
from spamd.admin.postfix_ways import leads_to, ways_in
from spamd.config import Settings

_FITTED = ("_checks", "receive_override_options", "_sender_restrictions", "_recipient_restrictions")


def findings(config: Settings) -> Iterator[Finding]:
    """Silent unless the Postfix on this machine names one of spamd's listeners, or gave it its addresses."""
    try:
        layout = Layout.of(addresses.open_postfix(config.users))
    except SpamdError:
        return
    if not (modes := _modes(config, layout)):
        if config.users.from_postfix:
            fix = "apply `spamd setup postfix`, unless mail comes to spamd in another way"
            yield Finding("recipe", Grade.WARNING, "Postfix names none of spamd's listeners", fix)
        return
    fitting, fix = Fitting(config, modes[0], layout), f"apply `spamd setup postfix --mode {modes[0]}`"
    if len(modes) > 1:
        yield Finding("recipe", Grade.FAILED, f"mail is judged twice: by {' and by '.join(modes)}", fix)
    elif conflict := fitting.conflict():
        yield Finding("recipe", Grade.FAILED, conflict, f"mend that, and then {fix}")
    elif faults := [*_faults(fitting)]:
        yield Finding("recipe", Grade.FAILED, "; ".join(faults), fix)
    elif gaps := [*_gaps(fitting)]:
        yield Finding("recipe", Grade.WARNING, "; ".join(gaps), fix)
    elif bypasses := [*fitting.bypasses()]:
        yield Finding(
            "recipe", Grade.WARNING, "; ".join(bypasses), "add spamd's milter to the table's entries"
        )
    else:
        note = f". {WAITS_IN_TRIAL}" if config.trial and modes != ["milter"] else ""
        yield Finding("recipe", Grade.OK, f"Postfix has that of the {modes[0]} mode{note}")


def _modes(config: Settings, layout: Layout) -> list[str]:
    keys = {"milter": ["smtpd_milters"], "lmtp": [*TRANSPORTS]} | {
        mode: [key] for mode, key in FILTERS.items()
    }
    return [
        mode
        for mode, way in ways_in(config, layout).items()
        if any(leads_to(way, layout.setting(one, key)) for one in layout.receiving for key in keys[mode])
    ]


def _faults(fitting: Fitting) -> Iterator[str]:
    if fitting.config.limits.message_bytes < fitting.needed_bytes():
        yield "Postfix's message_size_limit lets in mail that is too large for limits.message_bytes"
    ways = ways_in(fitting.config, fitting.layout)
    if fitting.mode == "lmtp":
        way, settings = ways["lmtp"], fitting.layout.settings
        if not any(settings[domains] and leads_to(way, settings[key]) for key, domains in TRANSPORTS.items()):
            yield "no domain goes by the transport that leads to spamd, so no mail is filtered"
    milter, layout = ways.get("milter", ""), fitting.layout
    if layout.reinjects_by_sendmail and leads_to(milter, layout.settings["non_smtpd_milters"]):
        yield "mail that your content filter hands back is judged again, by non_smtpd_milters"
    yield from (f"{one.place} is missing" for one in fitting.tables() if not Path(one.place).exists())
    if is_asked(layout):
        for part in fitting.missing_in_dovecot():
            yield f"Dovecot lacks {part.name}, so no held mail gets out"
    for service in fitting.layout.receiving:
        if fitting.mode != "lmtp" and layout.named(service.name) and not _calls(fitting, service):
            yield f"`{service.name}` passes mail unfiltered"
        milters = [*split_list(fitting.layout.setting(service, "smtpd_milters"))]
        by_full_path = [one for one in milters if f"unix:{fitting.layout.queue}/" in one]
        if service.is_chrooted and any(leads_to(milter, one) for one in by_full_path):
            yield f"`{service.name}` is chrooted, and finds the milter only as {milter}"
        if any(leads_to(milter, one) for one in milters[:-1]):
            yield f"spamd is not the last milter of `{service.name}`, so its copies miss the later ones"


def _calls(fitting: Fitting, service: Service) -> bool:
    way = ways_in(fitting.config, fitting.layout)[fitting.mode]
    return leads_to(way, fitting.layout.setting(service, FILTERS.get(fitting.mode, "smtpd_milters")))


def _differs(service: Service, key: str, wanted: str) -> bool:
    """Only what depends on the site's own settings is compared. The rest may have been changed on purpose."""
    if key not in service.options:
        return True
    return key.endswith(_FITTED) and service.options[key].split() != wanted.replace("$$", "$").split()


def _trial_gaps(is_trial: bool, layout: Layout) -> Iterator[str]:
    if is_trial and any(layout.setting(one, "spamd_down") != "accept" for one in layout.receiving):
        yield "spamd_down is not accept, so mail waits while spamd is down, although this is a trial"
    elif layout.is_set_for_trial and not is_trial:
        yield "spamd_down is still that of the trial, so mail passes unfiltered while spamd is down"


def _gaps(fitting: Fitting) -> Iterator[str]:
    if fitting.mode == "milter":
        yield from _trial_gaps(fitting.config.trial, fitting.layout)
    yield from (f"{key} is not {hop}" for key, hop in fitting.unset_relays().items() if key != "relay")
    for wanted in fitting.services():
        if not (service := fitting.layout.named(wanted.name)):
            yield f"master.cf lacks `{wanted.name}`"
        elif lacking := [key for key, value in wanted.options.items() if _differs(service, key, value)]:
            yield f"`{wanted.name}` lacks {some(lacking)}"
    for groups in fitting.changes().values():
        for options, services in groups.items():
            yield f"`{some(services)}` lacks {' '.join(options.split())}"
