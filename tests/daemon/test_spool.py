"""The hook that Dovecot runs, as `spamd setup` writes it, and the daemon that takes its reports."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from spamd.config import Settings
from spamd.learning import spool
from tests.daemon.running import BOB, address, child, is_known_spam, shorten
from tests.protocols.peers import exchange, spamc_request
from tests.store.databases import locked, sql
from tests.support import letter, mail, near_copy, wait_until

TO_JUNK, BACK = ("INBOX", "", "Junk", "junk"), ("Junk", "junk", "INBOX", "")


class Hook:
    def __init__(self, site):
        site.env["SPAMD_SPAMC__TELL_SOCKET"] = "tell"
        site.run("setup", "dovecot", "--into", "recipe")
        self._site, self.spool = site, site.folder / "tell.spool"
        spool.prepare(self.spool, "")

    def __call__(self, subject, move=TO_JUNK, user=BOB, raw=None):
        """Returns the file, if it is still there."""
        before = set(self.spool.iterdir())
        raw = mail(letter(subject), subject) if raw is None else raw
        subprocess.run([self._site.folder / "recipe/spamd-report", user, *move], input=raw, check=True)
        return next(iter(set(self.spool.iterdir()) - before), None)

    def taught(self):
        """Oldest first, once the spool is empty."""
        wait_until(lambda: not spool.waiting(self.spool))
        found = sql(self._site, "SELECT subject, mailbox, spam FROM labels ORDER BY id")
        return [(subject, mailbox, bool(spam)) for subject, mailbox, spam in found]


@pytest.fixture
def hook(site):
    return Hook(site)


def finding(site):
    return next(one for one in json.loads(site.attempt("doctor", "--json").stdout) if one["check"] == "spool")


def test_a_report_decides_the_next_near_copy(site, hook):
    site.start()
    hook("a")
    wait_until(lambda: is_known_spam(site, mail(near_copy(letter("a")))))
    assert finding(site)["grade"] == "ok"


def test_reports_made_while_spamd_is_down_are_learned_in_order(site, hook):
    files = [hook("a"), hook("b", BACK), hook("c"), hook("b"), hook("a", BACK)]
    files += [hook(f"n{number}") for number in range(2 * spool.BATCH)] + [hook("c", BACK)]
    for place, file in enumerate(files):
        os.utime(file, (1e9 + place // 2,) * 2)  # two at a time fall within one tick of the clock
        file.rename(file.with_name(f"{place + 5}.{file.name.partition('.')[2]}"))
    site.run("status"), site.state.mkdir(exist_ok=True)
    assert "206 in" in finding(site)["text"] and finding(site)["grade"] == "failed"
    site.start()
    taught = hook.taught()
    assert taught[:2] == [("b", BOB, True), ("a", BOB, False)] and taught[-1] == ("c", BOB, False)
    assert len(taught) == 203


def test_reports_wait_for_a_database_that_is_away(site, hook):
    shorten(site, "spamd.store.database", "PATIENCE_SECONDS", 0.2)
    site.start()
    with locked(site):
        file = hook("a")
        wait_until(lambda: "cannot take reports" in site.log)
        assert file.exists()
    assert hook.taught() == [("a", BOB, True)]


def test_no_report_is_lost_to_a_stall_a_kill_or_a_reload(site, hook):
    site.start()
    stalled = child(site, "spool")
    stalled.suspend()
    for number in range(60):
        hook(f"n{number}")
        if number == 20:
            stalled.kill()
        elif number == 40:
            site.daemon.send_signal(signal.SIGHUP)
    assert [subject for subject, *_ in hook.taught()] == [f"n{number}" for number in range(60)]


def test_bad_files_are_dropped_and_no_link_is_followed(site, hook):
    site.env["SPAMD_LIMITS__MESSAGE_BYTES"] = "10000"
    linked, hard = hook("linked"), hook("hard")
    elsewhere = [file.rename(site.folder / file.name) for file in (linked, hard)]
    linked.symlink_to(elsewhere[0]), hard.hardlink_to(elsewhere[1])
    os.mkfifo(hook.spool / "3.a")
    (hook.spool / "4.a").mkdir()
    (hook.spool / "5.a").write_bytes(mail("No description") + b"a\n")
    hook("large", raw=mail("x " * 20_000)), hook("empty", raw=b""), hook("nobody", user=" ")
    os.truncate(cut := hook("cut"), 400), os.utime(cut, (1e9, 1e9))
    hook("good")
    site.start()
    assert hook.taught() == [("good", BOB, True)]
    assert site.log.count("dropped a report") == 8 and "Traceback" not in site.log
    assert all(file.exists() for file in elsewhere)


def test_a_report_that_is_being_written_is_waited_for_and_holds_up_no_other(site, hook):
    site.start()
    raw = mail(letter("slow"), "slow")
    with subprocess.Popen(
        [site.folder / "recipe/spamd-report", BOB, *TO_JUNK], stdin=subprocess.PIPE
    ) as slow:
        slow.stdin.write(raw[:300]), slow.stdin.flush()
        wait_until(lambda: spool.waiting(hook.spool))
        hook("quick")
        wait_until(lambda: sql(site, "SELECT id FROM labels"))
        slow.stdin.write(raw[300:])
    assert hook.taught() == [("quick", BOB, True), ("slow", BOB, True)]
    assert "Already known" in site.mark("spam", raw, BOB)


def test_a_login_is_only_text(site, hook):
    logins = ["../up", "$(touch made)", "-n", "%s\\0", "a\nb", "jürgen"]
    for login in logins:
        hook("a", user=login)
    site.start()
    assert [mailbox for _, mailbox, _ in hook.taught()] == [login.replace("\n", " ") for login in logins]


def test_a_spool_that_anybody_can_write_to_is_not_believed(site, hook):
    file = hook("a")
    hook.spool.chmod(0o777)
    site.start()
    wait_until(lambda: "closed to others" in site.log)
    assert file.exists() and finding(site)["grade"] == "failed"


def test_a_folder_with_other_files_is_left_alone(site):
    site.env["SPAMD_SPAMC__TELL_SPOOL"] = str(site.folder)
    mode = site.folder.stat().st_mode
    site.start()
    wait_until(lambda: "holds other files" in site.log)
    assert site.folder.stat().st_mode == mode


def test_the_daemon_makes_the_spool_where_a_reboot_keeps_it(site, hook):
    shutil.rmtree(hook.spool)
    site.start()
    wait_until(lambda: hook.spool.exists() and hook.spool.stat().st_mode & 0o7777 == 0o1730)
    assert spool.place(Settings(spamc={"tell_socket": "/run/spamd-filter/tell"})) == spool.SYSTEM_SPOOL
    assert spool.place(Settings()) is None


@pytest.mark.parametrize("user", [[], ["User:"], ["User:  "]])
def test_a_tell_with_no_user_is_refused(site, user):
    site.env["SPAMD_SPAMC__TELL_NETWORKS"] = "127.0.0.1"
    site.mark("ham", raw := mail(letter(1)))
    site.start()
    for wish in ["Message-class: spam", "Set: local"], ["Remove: local"]:
        reply = exchange(address(site, "spamc"), spamc_request("TELL", *wish, *user, raw=raw))
        assert reply.startswith(b"SPAMD/1.0 64 EX_USAGE TELL needs a User")
    assert [tuple(row) for row in sql(site, "SELECT mailbox, spam FROM labels")] == [("", False)]
