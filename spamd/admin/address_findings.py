"""What `spamd doctor` says about the site's addresses: who gets digests, and whether Postfix agrees."""

from collections.abc import Iterator

from spamd import SpamdError
from spamd.admin import addresses
from spamd.admin.findings import Finding, Grade, some
from spamd.config import Settings
from spamd.config.users import Lines, Users
from spamd.mailboxes import Mailboxes

REFRESH = "spamd setup postfix --refresh"
_NAME_THEM = "name people in users.mailboxes or users.mailbox_file, or run `spamd setup postfix`"


def findings(settings: Settings, mailboxes: Mailboxes) -> Iterator[Finding]:
    yield from _postfix(settings.users, mailboxes)
    if astray := [
        name for name, to in settings.users.owners if to and not mailboxes.owner(mailboxes.name(name))
    ]:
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
    text = f"{len(known) - len(unowned):,} of {len(known):,} mailboxes get them"
    if unowned:
        text += f", but not {some(unowned)}"
    if "hold" in (settings.actions.quarantine, settings.actions.spam):
        text += "; mail for an address with no owner is held too, with no digest, until it expires"
    return Finding("digests", Grade.OK, text)


def _postfix(users: Users, mailboxes: Mailboxes) -> Iterator[Finding]:
    try:
        taken = addresses.take(users)
    except SpamdError as error:
        if users.from_postfix:  # or Postfix may not be this site's mail server at all
            yield Finding("postfix", Grade.OK, f"not compared: {error}")
        return
    if not (taken.lines["domain"] or users.from_postfix):
        return
    if taken.failures:
        text = f"not compared: {taken.failures[0]}"
        yield Finding(
            "postfix", Grade.WARNING, text, f"run this as root, or mend the table; then `{REFRESH}`"
        )
        return
    fresh = Mailboxes(users, taken.lines)
    differences = [f"the domain {one} is new" for one in sorted(fresh.domains - mailboxes.domains)]
    differences += [f"the domain {one} is gone" for one in sorted(mailboxes.domains - fresh.domains)]
    if fresh.delimiter != mailboxes.delimiter:
        differences.append(f"the delimiter is {fresh.delimiter!r}")
    leaks = False
    for address in _addresses_in(users.from_postfix, taken.lines):
        (was, old_owner), (now, new_owner) = (_whose(address, one) for one in (mailboxes, fresh))
        if (was, old_owner) != (now, new_owner):
            is_leak = old_owner not in ("", new_owner)
            whose = f"{now}'s" if now != address else "a mailbox" if new_owner else "nobody's own mailbox"
            differences.insert(0 if is_leak and not leaks else len(differences), f"{address} is {whose}")
            leaks |= is_leak
    if differences:
        text = f"differs from what spamd knows: in Postfix, {some(differences)}"
        yield Finding("postfix", Grade.FAILED if leaks else Grade.WARNING, text, REFRESH)
    else:
        yield Finding(
            "postfix", Grade.OK, "; ".join(["has the domains and addresses that spamd knows", *taken.notes])
        )


def _addresses_in(*both: Lines) -> list[str]:
    """A catch-all is tried with the name `*`."""
    names = {
        line.partition(" ")[0]
        for lines in both
        for kind in ("mailbox", "alias")
        for line in lines.get(kind, ())
    }
    return sorted("*" * name.startswith("@") + name for name in names)


def _whose(address: str, mailboxes: Mailboxes) -> tuple[str, str]:
    return (mailbox := mailboxes.of_recipient(address)), mailboxes.owner(mailbox)
