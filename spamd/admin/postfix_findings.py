"""What `spamd doctor` says about the way in which Postfix hands mail to spamd."""

from collections.abc import Iterator

from spamd import SpamdError
from spamd.admin import addresses
from spamd.admin.findings import Finding, Grade, some
from spamd.admin.postfix import split_list
from spamd.admin.postfix_delivery import TRANSPORTS
from spamd.admin.postfix_layout import Layout
from spamd.admin.postfix_recipe import FILTERS, WAITS_IN_TRIAL, Fitting
from spamd.admin.postfix_ways import leads_to, ways_in
from spamd.config import Settings


def findings(config: Settings) -> Iterator[Finding]:
    """Silent unless the Postfix on this machine names one of spamd's listeners."""
    try:
        layout = Layout.of(addresses.open_postfix(config.users))
    except SpamdError:
        return
    if not (modes := _modes(config, layout)):
        return
    fitting, fix = Fitting(config, modes[0], layout), f"apply `spamd setup postfix --mode {modes[0]}`"
    if len(modes) > 1:
        yield Finding("recipe", Grade.FAILED, f"mail is judged twice: by {' and by '.join(modes)}", fix)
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
    if conflict := fitting.conflict():
        yield conflict
    if fitting.config.limits.message_bytes < fitting.needed_bytes():
        yield "Postfix's message_size_limit lets in mail that is too large for limits.message_bytes"
    ways = ways_in(fitting.config, fitting.layout)
    if fitting.mode == "lmtp":
        way, settings = ways["lmtp"], fitting.layout.settings
        if not any(settings[domains] and leads_to(way, settings[key]) for key, domains in TRANSPORTS.items()):
            yield "no domain goes by the transport that leads to spamd, so no mail is filtered"
    milter = ways.get("milter", "")
    for service in fitting.layout.receiving:
        milters = [*split_list(fitting.layout.setting(service, "smtpd_milters"))]
        by_full_path = [one for one in milters if f"unix:{fitting.layout.queue}/" in one]
        if service.is_chrooted and any(leads_to(milter, one) for one in by_full_path):
            yield f"`{service.name}` is chrooted, and finds the milter only as {milter}"
        if any(leads_to(milter, one) for one in milters[:-1]):
            yield f"spamd is not the last milter of `{service.name}`, so its copies miss the later ones"


def _trial_gaps(is_trial: bool, layout: Layout) -> Iterator[str]:
    if is_trial and any(layout.setting(one, "spamd_down") != "accept" for one in layout.receiving):
        yield "spamd_down is not accept, so mail waits while spamd is down, although this is a trial"
    elif layout.is_set_for_trial and not is_trial:
        yield "spamd_down is still that of the trial, so mail passes unfiltered while spamd is down"


def _gaps(fitting: Fitting) -> Iterator[str]:
    if fitting.mode == "milter":
        yield from _trial_gaps(fitting.config.trial, fitting.layout)
    for wanted in fitting.services():
        if not (service := fitting.layout.named(wanted.name)):
            yield f"master.cf lacks `{wanted.name}`"
        elif lacking := [key for key in wanted.options if key not in service.options]:
            yield f"`{wanted.name}` lacks {some(lacking)}"
    for groups in fitting.changes().values():
        for options, services in groups.items():
            yield f"`{some(services)}` lacks {' '.join(options.split())}"
