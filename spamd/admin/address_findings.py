"""What `spamd doctor` says about the site's addresses: who gets digests, and whether Postfix agrees."""

from collections.abc import Iterator

from spamd import SpamdError
from spamd.admin import addresses
from spamd.admin.findings import Finding, Grade, some
from spamd.admin.postfix import NoPostfix
from spamd.config import Settings
from spamd.config.users import Lines, Users
from spamd.mailboxes import Mailboxes

REFRESH = "spamd setup postfix --refresh"
_NAME_THEM = "name people in users.mailboxes or users.mailbox_file, or run `spamd setup postfix`"


def findings(settings: Settings, mailboxes: Mailboxes) -> Iterator[Finding]:
    if doubt := mailboxes.doubt():
        text = f"{doubt}, so no mail is held and nobody gets links"
        yield Finding("addresses", Grade.FAILED, text, f"{REFRESH}, and have cron run that")
    mailboxes = Mailboxes(settings.users, settings.users.from_postfix)
    yield from _postfix(settings.users, mailboxes)
    owned = (mailboxes.name(address) for address, owner in settings.users.owners if owner)
    if astray := [mailbox for mailbox in owned if not mailboxes.owner(mailbox)]:
        text = f"the owner of {some(astray)} is not known as one person's mailbox, and gets no digest"
        yield Finding("owners", Grade.WARNING, text, f"correct users.owners, or {_NAME_THEM}")
    if settings.digest.sender:
        yield _digests(settings, mailboxes)


def _digests(settings: Settings, mailboxes: Mailboxes) -> Finding:
    known = mailboxes.known()
    unowned = [mailbox for mailbox in known if not mailboxes.owner(mailbox)]
    if len(known) == len(unowned):
        text = "no address in the site's domains is known as one person's mailbox, so nobody gets one"
        return Finding("digests", Grade.WARNING, text, _NAME_THEM)
    if settings.web.listen and not settings.web.url:
        text = f"their links lead to {settings.web.listen}, which users may not be able to open"
        return Finding("digests", Grade.WARNING, text, "set web.url")
    text = f"{len(known) - len(unowned):,} of {len(known):,} mailboxes get them"
    if unowned:
        text += f", but not {some(unowned)}"
    if "hold" in (settings.actions.quarantine, settings.actions.spam):
        text += "; mail for an address with no owner is held too, with no digest, until it expires"
    return Finding("digests", Grade.OK, text)


def _postfix(users: Users, mailboxes: Mailboxes) -> Iterator[Finding]:
    """Silent unless Postfix seems to be this site's mail server."""
    try:
        lines, notes, failures = addresses.take(users)
    except NoPostfix:
        return
    except SpamdError as error:
        lines, notes, failures = {}, [], [str(error)]
    if not (lines.get("domain") or users.from_postfix):
        return
    if failures:
        fix = f"mend that, or run this as root; then `{REFRESH}`"
        yield Finding("postfix", Grade.WARNING, f"not compared: {failures[0]}", fix)
        return
    fresh = Mailboxes(users, lines)
    leaks, others = _differences(mailboxes, fresh, _addresses_in(users.from_postfix, lines))
    if leaks or others:
        text = f"differs from what spamd knows: in Postfix, {some(leaks + others)}"
        yield Finding("postfix", Grade.FAILED if leaks else Grade.WARNING, text, REFRESH)
    else:
        yield Finding("postfix", Grade.OK, "; ".join(["has the addresses that spamd knows", *notes]))


def _differences(old: Mailboxes, new: Mailboxes, names: list[str]) -> tuple[list[str], list[str]]:
    """Those by which a link may go to the wrong people, and the others."""
    leaks: list[str] = []
    others = [f"the domain {one} is new" for one in sorted(new.domains - old.domains)]
    others += [f"the domain {one} is gone" for one in sorted(old.domains - new.domains)]
    if new.delimiter != old.delimiter:
        others.append(f"the delimiter is {new.delimiter!r}")
    for name in names:
        was, now = old.of_recipient(name), new.of_recipient(name)
        old_owner, new_owner = old.owner(was), new.owner(now)
        if (was, old_owner) != (now, new_owner):
            itself = "is a mailbox" if new_owner else "is not one person's mailbox"
            text = f"{name} {itself if now == name else f'goes to {now}'}"
            (others if old_owner in ("", new_owner) else leaks).append(text)
    return leaks, others


def _addresses_in(*both: Lines) -> list[str]:
    """A catch-all is tried with the name `*`."""
    entries = (line for lines in both for kind in ("mailbox", "alias") for line in lines.get(kind, ()))
    return sorted({"*" * line.startswith("@") + line.partition(" ")[0] for line in entries})
