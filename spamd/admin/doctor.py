"""What `spamd doctor` checks. It looks from outside the daemon, and repairs nothing."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPException, HTTPResponse
from pathlib import Path

from spamd import DAY, SpamdError, StoreError
from spamd.admin import address_findings, dns, held_findings, postfix_findings, status
from spamd.admin.dovecot import examine_spool
from spamd.admin.findings import Finding, Grade, some
from spamd.cache.model_files import MODEL_BYTES, SPARE_BYTES
from spamd.config import Address, Settings
from spamd.config.values import NextHop
from spamd.files import is_groups
from spamd.learning.learner import catch_up
from spamd.mail.attachments.pool import CannotStart, Helper
from spamd.protocols import listeners, probe
from spamd.site import Site
from spamd.store import labels
from spamd.store.database import NewerFormat
from spamd.system import TooOld, require_seccomp

QUIET_DAYS = 14  # without a report, after which the training hook is suspected
ANSWER_SECONDS, HELPER_SECONDS = 3, 30

_START = "start the daemon (`systemctl start spamd-filter` or `spamd serve`), or read its log if it runs"


def examine(settings: Settings) -> list[Finding]:
    findings = [*_listeners(settings), *_relays(settings), _attachments(), *dns.findings(settings)]
    if settings.trial:
        text = "it is on, so spamd tags, holds and rejects nothing"
        findings.append(
            Finding("trial", Grade.WARNING, text, "when `spamd trial` satisfies you, unset trial")
        )
    try:
        site = Site(settings, may_learn=False)
    except SpamdError as error:
        return [*findings, Finding("addresses", Grade.FAILED, str(error), "correct that file")]
    findings += address_findings.findings(settings, site.mailboxes)
    findings += postfix_findings.findings(settings)
    state = settings.state_dir
    if not (os.path.isdir(state) and os.access(state, os.R_OK | os.W_OK | os.X_OK)):  # noqa: PTH112
        fix = "run this as the daemon's user, with its configuration; its first start makes the folder"
        return [*findings, Finding("state", Grade.FAILED, f"{state} is missing, or closed to you", fix)]
    findings += [_permissions(state), _disk(state), *examine_spool(settings)]
    with closing(site):
        try:
            findings.append(_database(site))
            findings += [
                *_model(site),
                _last_report(site),
                _reporters(site),
                *held_findings.findings(site),
                _outgoing(site),
            ]
        except SpamdError as error:
            findings.append(Finding("database", Grade.FAILED, str(error), _database_fix(settings, error)))
    return findings


def _listeners(settings: Settings) -> Iterator[Finding]:
    for name, address in listeners.configured(settings, web=True).items():
        try:
            if name == listeners.WEB:
                _ask_web(address)
            else:
                probe.probe(name, address, ANSWER_SECONDS)
            yield Finding(name, Grade.OK, f"answers at {address}")
        except SpamdError as error:
            fix = f"{_START}; trusted_networks must hold this machine"
            if address.path:
                fix = f"{_START}; the socket is open to socket_group only"
            yield Finding(name, Grade.FAILED, str(error), fix)


def _ask_web(address: Address) -> None:
    try:
        with probe.connect(probe.reachable(address), ANSWER_SECONDS) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n")
            with HTTPResponse(connection) as response:
                response.begin()
    except (OSError, UnicodeError, HTTPException) as error:
        problem = getattr(error, "strerror", None) or error
        raise SpamdError(f"web at {address} does not answer: {problem}") from None
    if response.status != 200:
        raise SpamdError(f"the health check at {address} says {response.status} {response.reason}")


def _relays(settings: Settings) -> list[Finding]:
    off = Finding("relay", Grade.OK, "none is set, so the proxies, holding and digests are off")
    return [_relay(*one) for one in settings.relays.items()] or [off]


def _relay(key: str, hop: NextHop) -> Finding:
    if hop.scheme == "maildir":
        folder = Path(hop.address.path).absolute()
        nearest = next(path for path in (folder / "new", folder, *folder.parents) if os.path.lexists(path))
        if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
            return Finding(key, Grade.OK, f"{folder} can be written")
        return Finding(key, Grade.FAILED, f"cannot write in {nearest}", f"set {key} to a writable folder")
    try:
        probe.probe(hop.scheme, hop.address, ANSWER_SECONDS)
    except SpamdError as error:
        fix = f"start that server, or correct {key}; `spamd setup postfix` prints Postfix's side"
        return Finding(key, Grade.FAILED, str(error), fix)
    return Finding(key, Grade.OK, f"answers at {hop}")


def _attachments() -> Finding:
    helper = Helper()
    try:
        require_seccomp()
        helper.wait_until_ready(time.monotonic() + HELPER_SECONDS)
    except (SpamdError, CannotStart, TimeoutError) as error:
        text = f"PDFs, pictures, documents and archives are not read: {str(error) or 'no helper starts'}"
        return Finding("attachments", Grade.FAILED, text, "install libseccomp (libseccomp2 on Debian)")
    finally:
        helper.end()
    return Finding("attachments", Grade.OK, "their helper starts, and is confined")


def _permissions(state: Path) -> Finding:
    folder = state.stat()
    files = {path: found for path in state.rglob("*") if (found := _file_status(path))}
    # Root's daemon can open anybody's files.
    foreign = [path for path, found in files.items() if found.st_uid != folder.st_uid]
    if folder.st_uid and foreign:
        text = f"{foreign[0]} does not belong to the owner of {state}"
        return Finding("permissions", Grade.FAILED, text, f"chown -R {folder.st_uid} {state}")
    others, private = (0o007, 2770) if is_groups(folder) else (0o077, 700)
    exposed = any(found.st_mode & others & 0o066 for path, found in files.items() if path.parent == state)
    if folder.st_mode & others & (0o033 if exposed else 0o022):
        text = f"other users can read or change what is in {state}"
        return Finding("permissions", Grade.FAILED, text, f"chmod {private} {state}")
    return Finding("permissions", Grade.OK, f"{state} is private")


def _file_status(path: Path) -> os.stat_result | None:
    """None for a link, a socket, or a file that the learner has just removed."""
    try:
        found = path.lstat()
    except OSError:
        return None
    return found if stat.S_ISREG(found.st_mode) else None


def _disk(state: Path) -> Finding:
    free = shutil.disk_usage(state).free
    text = f"{free >> 20:,} MB are free"
    if free >= 2 * MODEL_BYTES:
        return Finding("disk", Grade.OK, text)
    fix = f"make room in {state}; a rebuild needs {(MODEL_BYTES + SPARE_BYTES) >> 20} MB"
    return Finding("disk", Grade.FAILED if free < MODEL_BYTES + SPARE_BYTES else Grade.WARNING, text, fix)


def _database(site: Site) -> Finding:
    database = site.database
    if damage := database.damage():
        raise StoreError(f"{database.name} is damaged: {damage}")
    with database.write() as connection:
        labels.count_up(connection)  # waits for the lock that every report needs
    if (encoding := database.encoding()) not in ("UTF8", "SQL_ASCII"):
        fix = "`spamd backup`, then `spamd restore` into a database made with `createdb -E UTF8`"
        return Finding("database", Grade.FAILED, f"its encoding, {encoding}, cannot hold all mail", fix)
    return Finding("database", Grade.OK, f"{database.name} can be read and written")


def _database_fix(settings: Settings, error: SpamdError) -> str:
    if isinstance(error, NewerFormat):
        return "upgrade spamd"
    if isinstance(error, TooOld):
        return "upgrade PostgreSQL"
    if not isinstance(error, StoreError):
        return "correct database_url"
    if settings.database_url.startswith("postgres"):
        return "start PostgreSQL, end the session that locks it, or correct database_url"
    return "end the program that locks it, or free the disk; if it is damaged, use `spamd restore`"


def _model(site: Site) -> Iterator[Finding]:
    if not catch_up(site, patience=ANSWER_SECONDS):
        yield Finding("learner", Grade.FAILED, "the model lags behind the database", _START)
        return
    yield Finding("learner", Grade.OK, "the model holds every label")
    if any(site.model.missing(site.settings.model)):
        yield Finding("model", Grade.WARNING, status.readiness(site), "spamd train --ham PATH --spam PATH")
    else:
        yield Finding("model", Grade.OK, "ready")


def _last_report(site: Site) -> Finding:
    last = labels.totals(site.database).last_report
    fix = "move a message to Junk, and look again; `spamd setup dovecot` prints the hook that reports it"
    if last is None:
        return Finding("reports", Grade.WARNING, "nobody has reported a message yet", fix)
    days = max(time.time() - last, 0) / DAY
    text = f"the last one came {'within a day' if days < 1 else f'{days:.1f} days ago'}"
    if days > QUIET_DAYS:
        return Finding("reports", Grade.WARNING, text, fix)
    return Finding("reports", Grade.OK, text)


def _reporters(site: Site) -> Finding:
    names = labels.reporters_without_mail(site.database, time.time() - site.settings.history.days * DAY)
    if not names:
        return Finding("reporters", Grade.OK, "all of them receive mail")
    text = f"no mail was judged for {some(names)}, so their reports do not reach their own filter"
    fix = "map logins to addresses with users.default_domain or users.alias_file"
    return Finding("reporters", Grade.WARNING, text, fix)


def _outgoing(site: Site) -> Finding:
    if bursts := status.bursts(site):
        listed = ", ".join(
            f"{one.mailbox} ({one.messages:,} to {one.recipients:,} recipients)" for one in bursts[:5]
        )
        text = f"in the last day, messages that look like spam were sent by {listed}"
        return Finding(
            "outgoing", Grade.FAILED, text, "look at that mail; if it is spam, change the password"
        )
    if not site.progress().correspondents:
        text = "none has passed through spamd yet, so replies and correspondents are not recognised"
        return Finding("outgoing", Grade.OK, text)
    return Finding("outgoing", Grade.OK, "no account has sent a burst of spam")
