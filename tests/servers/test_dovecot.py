"""Which move teaches what. A move succeeds whatever its hook does, so these ask spamd what it knows."""

import os
import shutil
import smtplib
import subprocess
from itertools import pairwise

import pytest
from imapclient import imap_utf7

from spamd.learning import spool
from tests.daemon.running import is_known_spam, shorten
from tests.servers.mail_servers import BOB, CAROL, program, run
from tests.store.databases import locked, sql
from tests.support import letter, mail, near_copy, wait_until

pytestmark = pytest.mark.servers
each_release = pytest.mark.parametrize("release", ["2.3", "2.4"])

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
namespace inbox {{
  separator = /
}}
namespace others {{
  type = shared
  separator = /
}}
namespace public {{
  type = public
  separator = /
  prefix = Public/
}}
"""
ACCESS_LISTS = {
    "2.3": """\
mail_plugins = acl
protocol imap {{
  mail_plugins = acl imap_acl
}}
plugin {{
  acl = vfile:{folder}/../acl
}}
namespace others {{
  prefix = Others/%%u/
  location = maildir:%%h/Maildir
}}
namespace public {{
  location = maildir:{folder}/mail/public
}}
""",
    "2.4": """\
mail_plugins {{
  acl = yes
}}
protocol imap {{
  mail_plugins {{
    imap_acl = yes
  }}
}}
acl_driver = vfile
namespace others {{
  prefix = Others/$user/
  mail_path = %{{owner_home}}/Maildir
}}
namespace public {{
  mail_path = {folder}/mail/public
  acl anyone {{
    rights = lrwstipekx
  }}
}}
""",
}
# Scripts that a site had before: one at delivery, and one that starts a program for each move to Archive.
THEIR_SIEVE = {
    "2.3": """\
plugin {{
  sieve_plugins = sieve_imapsieve sieve_extprograms
  sieve_global_extensions = +vnd.dovecot.pipe +editheader
  sieve_pipe_bin_dir = {folder}/../theirs
  sieve_before = {folder}/../theirs/deliver.sieve
  imapsieve_mailbox1_name = Archive
  imapsieve_mailbox1_before = file:{folder}/../theirs/move.sieve
}}
""",
    "2.4": """\
sieve_global_extensions {{
  editheader = yes
}}
sieve_pipe_bin_dir = {folder}/../theirs
sieve_script deliver {{
  type = before
  path = {folder}/../theirs/deliver.sieve
}}
mailbox Archive {{
  sieve_script move {{
    type = before
    cause = copy
    path = {folder}/../theirs/move.sieve
  }}
}}
""",
}
# The hook of the first release, whose Sieve scripts gave it the label and the login.
OLD_HOOK = '#!/bin/sh\nexec {spamc} --socket={socket} --learntype="$1" --username="$2" >/dev/null\n'
OLD_SCRIPT = """require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables"];
if environment :matches "imap.user" "*" { pipe :copy "spamd-report" ["spam", "${1}"]; }
"""


class Moves:
    """Dovecot with the recipe, and what spamd has learned from it."""

    def __init__(self, site, lab, release):
        self._site, self._release, self._lab = site, release, lab
        self.folder = lab.tell_socket.parent
        self.spool, self.recipe = self.folder / "tell.spool", self.folder / "dovecot-recipe"

    def start_spamd(self):
        self._site.start()
        wait_until(lambda: self.spool.exists() and self.spool.stat().st_mode & 0o7777 == spool.MODE)

    def start_dovecot(self, *options, **site):
        self.dovecot = self._lab.dovecot(*options, release=self._release, **site)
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
def release():
    return "2.3"


@pytest.fixture
def moves(site, lab, release):
    return Moves(site, lab, release)


def deliver(dovecot, raw):
    with smtplib.LMTP("127.0.0.1", dovecot.lmtp_port, "mx.lab.test") as client:
        client.sendmail("ann@example.org", [BOB], raw)


def subscribed(dovecot):
    with dovecot.imap(BOB) as client:
        return {line.split()[-1].decode() for line in client.lsub()[1]}


@each_release
@pytest.mark.parametrize(
    ("prefix", "options", "junk"),
    [
        ("INBOX.", ["--junk-folder", "INBOX.Spam"], "INBOX.Spam"),
        ("INBOX.", ["--junk-folder", "INBOX.Spam", "--doveconf", os.devnull], "INBOX.Spam"),
        ("INBOX.", [], "INBOX.Junk"),
        ("", ["--junk-folder", "INBOX.Spam"], "INBOX.Spam"),
    ],
    ids=["named", "unread", "default", "no prefix"],
)
def test_below_the_inbox_spam_is_filed_where_it_is_seen_and_moves_teach(
    moves, release, prefix, options, junk
):
    moves.start_spamd()
    conf = f"namespace inbox {{{{\n  prefix = {prefix}\n}}}}\n"
    dovecot = moves.start_dovecot("--syntax", release, *options, conf=conf)
    deliver(dovecot, mail("Buy", X_Spam_Flag="YES"))
    assert (len(dovecot.messages(BOB, junk)), subscribed(dovecot)) == (1, {junk})
    moves("junked", "INBOX", junk), moves("rescued", junk, f"{prefix}Archive")
    moves("deleted", junk, f"{prefix}Oubliette.Old")
    assert moves.taught() == {("junked", BOB): "spam", ("rescued", BOB): "ham", ("deleted", BOB): "spam"}


@each_release
def test_the_sites_junk_folder_namespace_and_scripts_are_kept(site, moves, release):
    (theirs := moves.folder / "theirs").mkdir()
    (theirs / "deliver.sieve").write_text('require "editheader"; addheader "X-Theirs" "ran";')
    (theirs / "move.sieve").write_text('require ["vnd.dovecot.pipe", "copy"]; pipe :copy "note";')
    (theirs / "note").write_text(f"#!/bin/sh\nexec cat >{theirs}/noted\n"), (theirs / "note").chmod(0o755)
    shutil.chown(theirs, "nobody")
    moves.start_spamd()
    junk = "namespace own {{\n  mailbox Quatsch {{\n    special_use = \\Junk\n  }}\n}}\n"
    dovecot = moves.start_dovecot(conf=junk + THEIR_SIEVE[release], namespace="own")
    deliver(dovecot, mail("Buy", "filed", X_Spam_Flag="YES"))
    assert b"X-Theirs: ran" in dovecot.messages(BOB, "Quatsch")[0]
    dovecot.move_newest(BOB, "Quatsch", "Archive")
    assert moves.taught() == {("filed", BOB): "ham"} and b"Buy" in (theirs / "noted").read_bytes()
    site.run("setup", "dovecot", "--doveconf", dovecot.doveconf(), "--into", moves.recipe)  # nothing differs


@each_release
def test_each_move_out_of_junk_teaches_ham_or_nothing(moves):
    moves.start_spamd()
    dovecot = moves.start_dovecot()
    taught = dict.fromkeys([*TRASH, "Spam", "Junk.Old"], "spam") | dict.fromkeys(ORDINARY, "ham")
    for folder in taught:
        moves(folder, "Junk", folder)
    assert moves.taught() == {(folder, BOB): label for folder, label in taught.items()}
    assert dovecot.messages(BOB, "Junk") == []
    assert dovecot.messages(BOB, "Bulk orders") == [mail(letter("Bulk orders"), "Bulk orders")]


@each_release
def test_a_junk_folder_that_a_mail_program_made_teaches_too(moves):
    moves.start_spamd(), moves.start_dovecot()
    for folder in [*JUNK, "Junk food", "Bulk", "Recipes.Spam", "Archive"]:
        moves(folder, "INBOX", folder)
    assert moves.taught() == {(folder, BOB): "spam" for folder in JUNK}


@each_release
def test_an_upload_to_the_inbox_teaches_only_if_spamd_had_tagged_it(moves):
    moves.start_spamd()
    dovecot = moves.start_dovecot()
    dovecot.append(BOB, "INBOX", mail(letter(1), "migrated", X_Spam_Flag="YES"))
    dovecot.append(BOB, "INBOX", mail(letter(2), "rescued", X_Spam_Flag="YES", X_Spamd_Verdict="spam"))
    dovecot.move_newest(BOB, "INBOX", "Trash")
    assert moves.taught() == {("rescued", BOB): "ham"}


@each_release
def test_a_large_message_in_a_junk_folder_of_another_name_teaches_for_that_user(site, moves):
    moves.start_spamd()
    dovecot = moves.start_dovecot("--junk-folder", "Sin bin")
    raw = mail(letter(3, length=150_000))
    dovecot.append(BOB, "INBOX", raw)
    dovecot.move_newest(BOB, "INBOX", "Sin bin")
    wait_until(lambda: is_known_spam(site, raw, BOB))
    assert not is_known_spam(site, raw, CAROL)


@each_release
def test_shared_and_public_folders_teach_their_own_mailbox(site, moves, release):
    (moves.folder / "acl").write_text("Public/* anyone lrwstipekx\n")
    moves.start_spamd()
    site.send(mail("An order"), "sales@lab.test")
    wait_until(lambda: sql(site, "SELECT id FROM decisions"))
    dovecot, carols = moves.start_dovecot(conf=SHARING + ACCESS_LISTS[release]), f"Others/{CAROL}"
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


@each_release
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


@each_release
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
