"""Which move teaches what. A move succeeds whatever its hook does, so these ask spamd what it knows."""

import os
import shutil
import subprocess
from itertools import pairwise

import pytest
from imapclient import imap_utf7

from spamd.learning import spool
from tests.daemon.running import is_known_spam, shorten
from tests.servers.mail_servers import BOB, CAROL, Dovecot, program, run
from tests.store.databases import locked, sql
from tests.support import letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers

# Oubliette has the \Trash flag.
TRASH = [
    "Trash",
    "Trash.2026",
    "Oubliette",
    "Oubliette.Old",
    "Deleted Items",
    "Gelöschte Elemente",
    "Корзина",
]
ORDINARY = ["INBOX", "Archive", "Robin", "Bulk orders", "Junk food", "Trash collection", "Koszty"]
JUNK = """Spam|Junk E-mail|Unerwünscht|Courrier indésirable|Pourriel|Correo no deseado|Posta indesiderata
|Lixo Eletrônico|Ongewenste e-mail|Skräppost|Uønsket post|Søppelpost|Roskaposti|Wiadomości-śmieci
|Nevyžádaná pošta|Levélszemét|Gereksiz|İstenmeyen|Спам|Нежелательная почта|迷惑メール|垃圾邮件
|스팸함|정크 메일""".replace("\n", "").split("|")
SHARING = """\
mail_plugins = acl
protocol imap {{
  mail_plugins = acl imap_acl imap_sieve
}}
plugin {{
  acl = vfile:{folder}/acl
}}
namespace inbox {{
  separator = /
}}
namespace others {{
  type = shared
  separator = /
  prefix = Others/%%u/
  location = maildir:%%h/Maildir
}}
namespace public {{
  type = public
  separator = /
  prefix = Public/
  location = maildir:{folder}/dovecot/mail/public
}}
"""
# The hook of the first release, whose Sieve scripts gave it the label and the login.
OLD_HOOK = '#!/bin/sh\nexec {spamc} --socket={socket} --learntype="$1" --username="$2" >/dev/null\n'
OLD_SCRIPT = """require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];
if environment :matches "imap.user" "*" { pipe :copy "spamd-report" ["spam", "${1}"]; }
"""


class Moves:
    """Dovecot with the recipe, and what spamd has learned from it."""

    def __init__(self, site, lab, cleanup):
        self._site, self._cleanup, self._lab = site, cleanup, lab
        self.folder = lab.tell_socket.parent
        self.spool, self.recipe = self.folder / "tell.spool", self.folder / "recipe"

    def start_spamd(self):
        self._site.start()
        wait_until(lambda: self.spool.exists() and self.spool.stat().st_mode & 0o7777 == spool.MODE)

    def start_dovecot(self, *options, conf="", files=()):
        (self.folder / "more.conf").write_text(conf := conf.format(folder=self.folder))
        (self.folder / "doveconf").write_bytes(
            run(program("doveconf"), "-n", "-c", self.folder / "more.conf")
        )
        self._site.run(
            "setup", "dovecot", "--into", self.recipe, "--doveconf", self.folder / "doveconf", *options
        )
        with (self.recipe / "99-spamd.conf").open("a") as file:
            file.write(conf)
        for name, text in files:
            (self.recipe / name).write_text(text)
        self.dovecot = Dovecot(self.folder / "dovecot", self.recipe, self._lab.mailbox_port)
        self._cleanup(self.dovecot.stop)
        return self.dovecot

    def __call__(self, subject, *folders, user=BOB):
        """Uploads a new message to the first folder, and moves it through the others."""
        names = [imap_utf7.encode(folder).decode() for folder in folders]
        self.dovecot.append(user, f'"{names[0]}"', mail(letter(subject), subject))
        for source, target in pairwise(names):
            self.dovecot.move_newest(user, source, target)

    def taught(self):
        wait_until(lambda: not spool.waiting(self.spool), 120)
        assert "Error" not in self.dovecot.log
        found = sql(self._site, "SELECT subject, mailbox, spam FROM labels")
        return {(subject, mailbox): "spam" if spam else "ham" for subject, mailbox, spam in found}


@pytest.fixture
def moves(site, lab, request):
    return Moves(site, lab, request.addfinalizer)


def test_each_move_out_of_junk_teaches_ham_or_nothing(moves):
    moves.start_spamd()
    dovecot = moves.start_dovecot()
    taught = dict.fromkeys([*TRASH, "Spam", "Junk.Old"], "spam") | dict.fromkeys(ORDINARY, "ham")
    for folder in taught:
        moves(folder, "Junk", folder)
    assert moves.taught() == {(folder, BOB): label for folder, label in taught.items()}
    assert dovecot.messages(BOB, "Junk") == []
    assert dovecot.messages(BOB, "Bulk orders") == [mail(letter("Bulk orders"), "Bulk orders")]


def test_a_junk_folder_that_a_mail_program_made_teaches_too(moves):
    moves.start_spamd(), moves.start_dovecot()
    for folder in [*JUNK, "Junk food", "Bulk", "Recipes.Spam", "Archive"]:
        moves(folder, "INBOX", folder)
    assert moves.taught() == {(folder, BOB): "spam" for folder in JUNK}


def test_an_upload_to_the_inbox_teaches_only_if_spamd_had_tagged_it(moves):
    moves.start_spamd()
    dovecot = moves.start_dovecot()
    dovecot.append(BOB, "INBOX", mail(letter(1), "migrated", X_Spam_Flag="YES"))
    dovecot.append(BOB, "INBOX", mail(letter(2), "rescued", X_Spam_Flag="YES", X_Spamd_Verdict="spam"))
    dovecot.move_newest(BOB, "INBOX", "Trash")
    assert moves.taught() == {("rescued", BOB): "ham"}


def test_a_large_message_in_a_junk_folder_of_another_name_teaches_for_that_user(site, moves):
    moves.start_spamd()
    dovecot = moves.start_dovecot("--junk-folder", "Sin bin")
    raw = mail(letter(3, length=150_000))
    dovecot.append(BOB, "INBOX", raw)
    dovecot.move_newest(BOB, "INBOX", "Sin bin")
    wait_until(lambda: is_known_spam(site, raw, BOB))
    assert not is_known_spam(site, raw, CAROL)


def test_shared_and_public_folders_teach_their_own_mailbox(site, moves):
    (moves.folder / "acl").write_text("Public/* anyone lrwstipekx\n")
    moves.start_spamd()
    site.send(mail("An order"), "sales@lab.test")
    wait_until(lambda: sql(site, "SELECT id FROM decisions"))
    dovecot, carols = moves.start_dovecot(conf=SHARING), f"Others/{CAROL}"
    for name in ".Sales", ".Sales.Junk", ".Notices.Junk":
        (moves.folder / "dovecot/mail/public" / name / "cur").mkdir(parents=True)
    run("chown", "-R", "nobody", moves.folder / "dovecot/mail")

    def share(rights):
        with dovecot.imap(CAROL) as client:
            assert [client.setacl(name, BOB, rights)[0] for name in ("INBOX", "Junk")] == ["OK"] * 2

    share("lrwstipe")
    moves("junked", f"{carols}/INBOX", f"{carols}/Junk")
    moves("rescued", f"{carols}/Junk", f"{carols}/INBOX")
    moves("order", "Public/Sales", "Public/Sales/Junk")
    moves("notice", "INBOX", "Public/Notices/Junk")
    moves("forged", "INBOX", "Mine/carol@lab/Junk")
    share("lr")
    with dovecot.imap(BOB) as client:
        client.select(f"{carols}/Junk", readonly=True)
        assert client.copy("1", "INBOX")[0] == "OK"
    assert moves.taught() == {
        ("junked", CAROL): "spam",
        ("rescued", CAROL): "ham",
        ("order", "sales@lab.test"): "spam",
        ("notice", BOB): "spam",
        ("forged", BOB): "spam",
    }


def test_two_thousand_moves_need_no_daemon_and_are_all_learned(site, moves):
    moves.start_spamd(), site.stop()
    dovecot = moves.start_dovecot()
    moves("undone", "INBOX", "Junk", "Archive")
    for number in range(2000):
        file = dovecot.folder / f"mail/{BOB}/Maildir/cur/{number}.lab:2,"
        file.write_bytes(mail(letter(number), str(number)))
    with dovecot.imap(BOB) as client:
        client.sock.settimeout(300)
        assert client.uid("MOVE", "1:*", "Junk")[0] == "OK"
    site.start()
    assert moves.taught() == {(str(number), BOB): "spam" for number in range(2000)} | {("undone", BOB): "ham"}
    wait_until(lambda: is_known_spam(site, mail(near_copy(letter(1999))), BOB), 120)


def test_only_dovecots_group_can_teach_and_nobody_else_can_read(site, moves):
    site.env["SPAMD_SOCKET_GROUP"] = "games"  # as where each user has an account: it is nobody's own group
    moves.start_spamd(), site.stop()
    moves.start_dovecot(conf="mail_access_groups = games\n")
    moves("kept", "INBOX", "Junk")
    [file] = moves.spool.iterdir()

    def succeeds(group, *command):
        done = subprocess.run(command, user=64998, group=group, extra_groups=[], input=mail("Hi"))
        return done.returncode == 0

    assert not succeeds("nogroup", "cat", file) and not succeeds("nogroup", "touch", moves.spool / "1.a")
    assert not succeeds("nogroup", moves.recipe / "spamd-report", CAROL, "", "", "Junk", "")
    assert not succeeds("games", "ls", moves.spool) and not succeeds("games", "rm", "-f", file)
    site.start()
    assert moves.taught() == {("kept", BOB): "spam"}


def test_a_full_spool_keeps_no_half_report_and_stops_no_move(site, moves, request):
    shorten(site, "spamd.learning.spool", "ABANDONED_SECONDS", 1)
    moves.spool.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=16k,mode=700", "tmpfs", moves.spool)
    request.addfinalizer(lambda: run("umount", "--lazy", moves.spool))
    moves.start_spamd()
    dovecot = moves.start_dovecot()
    dovecot.append(BOB, "Junk", mail(letter(1, length=5000), "too large"))
    wait_until(lambda: "cut short" in site.log and not spool.waiting(moves.spool))
    (moves.spool / "filler").write_bytes(b"x" * 2**14)
    moves("direct", "INBOX", "Junk")
    assert dovecot.counts(BOB) == (0, 2) and os.listdir(moves.spool) == ["filler"]  # noqa: PTH208
    assert [subject for (subject,) in sql(site, "SELECT subject FROM labels")] == ["direct"]


def test_another_machine_keeps_its_reports_until_spamd_has_stored_them(site, moves):
    shorten(site, "spamd.store.database", "PATIENCE_SECONDS", 0.2)
    del site.env["SPAMD_SPAMC__TELL_SOCKET"]
    site.env |= {"SPAMD_SPAMC__TELL_NETWORKS": "127.0.0.1", "SPAMD_LIMITS__MESSAGE_BYTES": "20000"}
    moves.spool.mkdir(), moves.spool.chmod(0o770), shutil.chown(moves.spool, group="nogroup")
    dovecot = moves.start_dovecot("--remote", f"127.0.0.1:{site.ports['spamc']}", "--spool", moves.spool)
    dovecot.append(BOB, "Junk", mail(letter(1, length=5000), "too large"))
    (moves.spool / "1.a").write_text("damaged")
    moves("undone", "INBOX", "Junk", "INBOX"), moves("junked", "INBOX", "Junk")
    site.start()
    assert moves.taught() == {("undone", BOB): "ham", ("junked", BOB): "spam"}
    with locked(site):
        moves("late", "INBOX", "Junk")
        wait_until(lambda: "refused a client" in site.log)
    assert moves.taught()["late", BOB] == "spam"


def test_the_first_releases_hook_still_teaches(lab, moves):
    moves.start_spamd()
    hook = OLD_HOOK.format(spamc=program("spamc"), socket=lab.tell_socket)
    moves.start_dovecot(files=[("spamd-report", hook), ("report.sieve", OLD_SCRIPT)])
    moves("old", "Junk")
    assert moves.taught() == {("old", BOB): "spam"}


def test_spamc_with_no_user_teaches_for_its_own_account_and_never_for_the_site(site, lab):
    site.start()
    for user in [], ["-u", ""]:
        command = [program("spamc"), "-U", lab.tell_socket, "-L", "spam", *user]
        subprocess.run(command, input=mail(letter(len(user))), timeout=60)
    assert {mailbox for (mailbox,) in sql(site, "SELECT mailbox FROM labels")} == {"root"}


def test_train_reads_a_whole_imap_account_and_can_be_run_again(site, moves):
    dovecot = moves.start_dovecot(files=[("report.sieve", "")])
    with dovecot.imap(BOB) as client:
        client.create("Sent"), client.create("Trash")
    for seed, folder in enumerate(["INBOX"] * 25 + ["Sent", "Trash", "Junk", "Junk"]):
        dovecot.append(BOB, folder, mail(letter(seed)))
    account = f"imap://{BOB}@127.0.0.1:{dovecot.port}"

    site.env["IMAP_PASSWORD"] = "wrong"
    assert "IMAP at 127.0.0.1 failed" in site.attempt("train", account, "--yes").stderr
    site.env["IMAP_PASSWORD"] = "secret"
    assert "Learned 26 ham and 2 spam" in site.run("train", account, "--yes")
    assert "28 were known already" in site.run("train", account, "--yes")
    assert "Forgot 28 labels" in site.run("forget", "--user", BOB, "--yes")
    with dovecot.imap(BOB) as client:
        assert client.search(None, "SEEN")[1] == [b""]
