"""Dovecot's recipe, and the doctor's look at the spool that its hook fills."""

import re
import shlex
import shutil
import stat
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.admin.findings import Finding, Grade
from spamd.admin.setup import Part, Recipe, fill, listener, own_settings
from spamd.config import Address, Settings
from spamd.learning import moves, spool

SPAMC_LARGEST = 256 * 2**20  # spamc refuses a larger --max-size
TELL_SOCKET = "/run/spamd-filter/tell"
FORWARDED = Path("/var/spool/spamd-forward")  # the spool where spamd is reached by spamc alone
STUCK_SECONDS = 60
_VARIABLES = {"%%": "%", "$username": "%n", "$user": "%u", "$domain": "%d"}  # 2.3's and 2.4's


class Installation(NamedTuple):
    """What the recipe must know of Dovecot."""

    version: str
    junk: str
    folder: Path  # for the recipe's files
    namespaces: list[str]
    spool: Path | None = None  # where Dovecot finds it, if spamd's settings do not say
    remote: Address | None = None  # spamd's listener, as seen from another machine


def recipe(config: Settings, dovecot: Installation) -> Recipe:
    junk, folder = dovecot.junk, dovecot.folder
    if not re.fullmatch(r"\w[\w ./&-]*", junk):
        raise SpamdError("--junk-folder may hold only letters, digits, spaces and . / & - _")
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
        "junk": junk,
        "junk_name": re.split(r"[./]", junk)[-1],
        "folder": folder,
        "spool": place,
        "namespaces": shlex.quote("\n".join(dovecot.namespaces)),
        "leave": fill(f"dovecot/leave-{'for-spamd' if shared else 'to-forward'}.sh", folder=folder),
        "tell": shlex.join(tell),
    }
    conf = fill(f"dovecot/{dovecot.version}.conf", **values)
    parts.append(Part("99-spamd.conf", "/etc/dovecot/conf.d/99-spamd.conf", conf))
    for name in ("file-spam.sieve", "report.sieve", *programs):
        parts.append(Part(name, str(folder / name), fill(f"dovecot/{name}", **values)))
    steps = [] if shared else [f"install -d -m 770 -g {config.socket_group or 'vmail'} {place}"]
    steps += [f"chmod 755 {folder}/spamd-*", f"sievec {folder}", "systemctl restart dovecot"]
    return Recipe(parts, " && ".join(steps))


def _teaching_listener(config: Settings) -> Address | None:
    """One that lets spamc on this machine teach."""
    if config.spamc.tell_socket:
        return Address(path=str(config.spamc.tell_socket))
    address = listener("spamc.listen", config.spamc.listen) if config.spamc.listen else None
    return address if address and (address.path or config.spamc.tell_networks) else None


def local_configuration() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(["doveconf", "-n"], capture_output=True, check=True, timeout=10)
        return done.stdout.decode(errors="replace")
    return None


def namespaces_in(doveconf: str) -> list[str]:
    """The shared and public namespaces in what `doveconf -n` prints, as a move describes them."""
    # Without access lists, anybody can make a public folder and name it after somebody else.
    has_acl = re.search(r"(?m)^\s*(mail_plugins = .*\bacl\b|acl = yes)", doveconf)
    found = []
    for block in re.findall(r"(?ms)^namespace [^\n]*\{\n(.*?)^\}", doveconf):
        values = dict(re.findall(r'(?m)^  (?:namespace_)?(type|prefix) = "?(.*?)"?$', block))
        prefix = values.get("prefix", "")
        for spelt, variable in _VARIABLES.items():
            prefix = prefix.replace(spelt, variable)
        if values.get("type") == "shared" and re.search("%[un]", prefix):
            found.append(f"shared {prefix}")
        elif values.get("type") in ("shared", "public") and prefix and "%" not in prefix:
            found.append(f"{'public' if has_acl else 'open'} {prefix}")
    return found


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
