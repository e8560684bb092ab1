"""Dovecot's recipe, and the doctor's look at the spool that its hook fills."""

import re
import shlex
import shutil
import stat
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.admin import doveconf
from spamd.admin.findings import Finding, Grade
from spamd.admin.setup import Part, Recipe, fill, listener, own_settings
from spamd.config import Address, Settings
from spamd.learning import moves, spool

SPAMC_LARGEST = 256 * 2**20  # spamc refuses a larger --max-size
TELL_SOCKET = "/run/spamd-filter/tell"
FORWARDED = Path("/var/spool/spamd-forward")  # the spool where spamd is reached by spamc alone
STUCK_SECONDS = 60
_EXTENSIONS = "+vnd.dovecot.pipe +vnd.dovecot.imapsieve +special-use"


class Installation(NamedTuple):
    """What the recipe must know of Dovecot."""

    version: str | None  # None, here and for `junk`, leaves it to the configuration
    junk: str | None
    folder: Path  # for the recipe's files
    configuration: str  # what `doveconf -n` prints; empty if that is not known
    spool: Path | None = None  # where Dovecot finds it, if spamd's settings do not say
    remote: Address | None = None  # spamd's listener, as seen from another machine


def recipe(config: Settings, dovecot: Installation) -> Recipe:
    folder, known = dovecot.folder, dovecot.configuration
    inbox, mailbox = _junk_folder(dovecot)
    if not re.fullmatch(r"[\w./+-]+", str(folder)):
        raise SpamdError(f"Dovecot's configuration cannot name {str(folder)!r}; choose a plainer folder")
    if dovecot.remote and not config.spamc.tell_networks:
        raise SpamdError("--remote needs Dovecot's machine in spamc.tell_networks")
    parts, shared = [], None if dovecot.remote else spool.place(config)
    if not (address := dovecot.remote or _teaching_listener(config)):
        address, shared = Address(path=TELL_SOCKET), shared or spool.SYSTEM_SPOOL
        needed = 'socket_group = "vmail"  # the group that Dovecot reads mail as\n[spamc]\n'
        parts.append(own_settings(f'{needed}tell_socket = "{TELL_SOCKET}"\n'))
    where = [f"--dest={address.host}", f"--port={address.port}"]
    if address.path:
        if Path(address.path).absolute().is_relative_to(config.state_dir.absolute()):
            raise SpamdError(f"Dovecot cannot reach {address.path} in state_dir; put it in /run/spamd-filter")
        where = [f"--socket={Path(address.path).absolute()}"]
    place = shlex.quote(str((dovecot.spool or shared or FORWARDED).absolute()))
    programs = ["spamd-report"] if shared else ["spamd-report", "spamd-forward"]
    tell = [
        shutil.which("spamc") or "/usr/bin/spamc",
        *where,
        f"--max-size={min(config.limits.message_bytes, SPAMC_LARGEST)}",
        *("--connect-retries=1", "--retry-sleep=0", "--learntype=spam", f"--username={moves.TELL_USER}"),
    ]
    values = {
        **(sieve := _beside_their_sieve(dovecot)),
        "namespace": inbox.name,
        "prefix": inbox.prefix,
        "mailbox": mailbox,
        "junk": inbox.prefix + mailbox,
        "junk_name": re.split(r"[./]", mailbox)[-1],
        "folder": folder,
        "spool": place,
        "namespaces": shlex.quote("\n".join(doveconf.namespaces_in(known))),
        "leave": fill(f"dovecot/leave-{'for-spamd' if shared else 'to-forward'}.sh", folder=folder),
        "tell": shlex.join(tell),
    }
    conf = fill(f"dovecot/{dovecot.version or doveconf.version_in(known)}.conf", **values)
    parts.append(Part("99-spamd.conf", "/etc/dovecot/conf.d/99-spamd.conf", conf))
    for name in ("file-spam.sieve", "report.sieve", *programs):
        parts.append(Part(name, str(folder / name), fill(f"dovecot/{name}", **values)))
    steps = [] if shared else [f"install -d -m 770 -g {config.socket_group or 'vmail'} {place}"]
    if sieve["programs"] != str(folder):
        steps.append(f"ln -sf {folder}/spamd-report {shlex.quote(sieve['programs'])}/")
    # Without -c, sievec takes the settings of the running Dovecot, which lack the recipe.
    compile_scripts = f"sievec -c /etc/dovecot/dovecot.conf {folder}"
    steps += [f"chmod 755 {folder}/spamd-*", compile_scripts, "systemctl restart dovecot"]
    return Recipe(parts, " && ".join(steps))


def _junk_folder(dovecot: Installation) -> tuple[doveconf.Inbox, str]:
    """Its namespace, and its name there. Sieve and IMAP put the namespace's prefix before that."""
    inbox = doveconf.inbox_in(dovecot.configuration)
    if not inbox.name:
        raise SpamdError("Dovecot's namespace of the inbox has no name; write it as `namespace inbox {`")
    name = dovecot.junk or ("Junk" if "Junk" in inbox.junk else next(iter(inbox.junk), "Junk"))
    if not re.fullmatch(r"\w[\w ./&-]*", name):
        raise SpamdError("--junk-folder may hold only letters, digits, spaces and . / & - _")
    below_inbox = re.fullmatch(r"(?i)inbox([./])(.+)", name)
    if below_inbox and not dovecot.configuration:
        inbox = inbox._replace(prefix=f"INBOX{below_inbox[1]}")
    if below_inbox and inbox.prefix[:-1].upper() == "INBOX":
        return inbox, below_inbox[2]
    return inbox, name.removeprefix(inbox.prefix)


def _beside_their_sieve(dovecot: Installation) -> dict[str, str]:
    """The settings that spamd must share with the site's own scripts, and the first free numbers."""
    found = doveconf.plugin_settings_in(dovecot.configuration)
    ours = re.compile(rf"({re.escape(str(dovecot.folder))}|/dovecot/spamd)(/|$)")
    theirs = {key: value for key, value in found.items() if not ours.search(value)}

    def merged(key: str, names: str) -> str:
        return " ".join(dict.fromkeys(f"{theirs.get(key, '')} {names}".split()))

    befores = (f"sieve_before{number if number > 1 else ''}" for number in count(1))
    rules = (f"imapsieve_mailbox{number}" for number in count(1))
    return {
        "programs": theirs.get("sieve_pipe_bin_dir") or str(dovecot.folder),
        "plugins": merged("sieve_plugins", "sieve_imapsieve sieve_extprograms"),
        "extensions": merged("sieve_global_extensions", _EXTENSIONS),
        "before": next(key for key in befores if key not in theirs),
        "rule": next(one for one in rules if not {f"{one}_before", f"{one}_after"} & theirs.keys()),
    }


def _teaching_listener(config: Settings) -> Address | None:
    """One that lets spamc on this machine teach."""
    if config.spamc.tell_socket:
        return Address(path=str(config.spamc.tell_socket))
    address = listener("spamc.listen", config.spamc.listen) if config.spamc.listen else None
    return address if address and (address.path or config.spamc.tell_networks) else None


def examine_spool(settings: Settings) -> Iterator[Finding]:
    if not (folder := spool.place(settings)):
        return
    try:
        mode, waiting = folder.stat().st_mode, spool.waiting(folder)
    except OSError as error:
        text = f"{folder}: {error.strerror}; without it a report is lost while spamd is down"
        fix = "start the daemon from the present spamd-filter.service, or set spamc.tell_spool"
        yield Finding("spool", Grade.WARNING, text, fix)
        return
    if mode & stat.S_IRWXO:
        fix = f"remove what others left there, then chmod {spool.MODE:o} {folder}"
        yield Finding("spool", Grade.FAILED, f"other users can reach into {folder}", fix)
    elif waiting and (age := time.time() - waiting[0].written_ns / 1e9) > STUCK_SECONDS:
        text = f"reports are not being taken: {len(waiting):,} in {folder}, the oldest for {age / 60:.0f} min"
        yield Finding("spool", Grade.FAILED, text, "start the daemon, or see in its log why it leaves them")
    elif shutil.disk_usage(folder).free < settings.limits.message_bytes:
        yield Finding("spool", Grade.WARNING, f"the disk of {folder} is nearly full", "make room there")
    else:
        yield Finding("spool", Grade.OK, f"no report is overdue in {folder}")
