"""Mail that a real Dovecot has stored, read from its files and over IMAP."""

import select
import shutil
import socket
import socketserver
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from spamd import SpamdError
from spamd.sources import imap
from spamd.sources.files import find_messages
from tests.servers.mail_servers import Server, program, run
from tests.sources.stores import FROM_LINE, identities, learned, mbox, note, subjects, write
from tests.support import free_port

pytestmark = pytest.mark.servers

CONF = """\
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = no
auth_username_chars =
mail_location = maildir:~/mail
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid=nobody gid=nogroup home={folder}/home
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
"""
MBOX = "mail_location = mbox:~/mail\n"


class Store(Server):
    """One user's mail. `files` are put into its folder beforehand."""

    def __init__(self, folder, files, conf, login, password):
        self.folder, self.port, self.mail = folder, free_port(), folder / "home/mail"
        self.mail.mkdir(parents=True)
        write(self.mail, files)
        run("chown", "-R", "nobody:nogroup", folder / "home")
        (folder / "users").write_text(f"{login}:{{PLAIN}}{password}\n")
        (folder / "conf").write_text(CONF.format(folder=folder, port=self.port) + conf)
        self.url = f"imap://{login}@127.0.0.1:{self.port}"
        self.launch(program("dovecot"), "-F", "-c", folder / "conf")

    def save(self, raw):
        run(program("doveadm"), "-c", self.folder / "conf", "save", "-u", "bob", input=raw)


class Wire(socketserver.BaseRequestHandler):
    """Stands between client and server. `change` gives what the client gets, or None to cut the line."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as far, suppress(OSError):
            while ready := select.select([self.request, far], [], [], 30)[0]:
                data = ready[0].recv(2**16)
                if not (data := self.server.change(data) if ready[0] is far else data):
                    return
                (self.request if ready[0] is far else far).sendall(data)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def dovecot(cleanup, site):
    def start(files=(), conf="", login="bob", password="secret"):
        folder = Path(tempfile.mkdtemp(prefix="store", dir="/tmp"))
        folder.chmod(0o755)
        cleanup.callback(shutil.rmtree, folder)
        store = Store(folder, dict(files), conf, login, password)
        cleanup.callback(store.stop)
        site.env["IMAP_PASSWORD"] = password
        return store

    return start


@pytest.fixture
def through(cleanup):
    def connect(store, change):
        wire = cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Wire))
        wire.target, wire.change = store.port, change
        threading.Thread(target=wire.serve_forever, daemon=True).start()
        cleanup.callback(wire.shutdown)
        return store.url.replace(str(store.port), str(wire.server_address[1]))

    return connect


def inbox(count):
    return {f"cur/{1000 + number}.host:2,": note(f"n{number}") + b"x\n" * 1000 for number in range(count)}


@pytest.mark.parametrize("method", ["gz", "bz2", "zstd", "lz4"])
def test_a_compressed_maildir_is_read(dovecot, method):
    store = dovecot(conf=f"mail_plugins = zlib\nplugin {{\n zlib_save = {method}\n}}\n")
    raw = note("a") + b"A long line.\n" * 20_000
    store.save(raw)
    [stored] = find_messages(str(store.mail), spam=False)
    assert Path(stored.path).stat().st_size < 10_000
    assert stored.read() == raw


def test_dovecots_mbox_is_split_by_its_lengths(dovecot):
    store = dovecot(conf=MBOX)
    messages = [note("a") + (b"\n" + FROM_LINE + note("quoted")) * 20, note("b")]
    store.save(messages[0]), store.save(messages[1])
    found = find_messages(str(store.mail), spam=False)
    assert identities(stored.read() for stored in found) == identities(messages)


@pytest.mark.parametrize("kind", ["sdbox", "mdbox", "encrypted"])
def test_dovecots_own_formats_are_refused_with_a_way_that_works(dovecot, site, kind):
    conf = f"mail_location = {kind}:~/mail\n"
    if kind == "encrypted":
        private = run("openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256")
        keys = {"private": private, "public": run("openssl", "pkey", "-pubout", input=private)}
        lines = [f"mail_crypt_global_{name}_key = <{write(site.folder, keys) / name}\n" for name in keys]
        conf = f"mail_plugins = mail_crypt\nplugin {{\n{''.join(lines)}mail_crypt_save_version = 2\n}}\n"
    store = dovecot(conf=conf)
    store.save(note("a"))
    [file] = [*store.mail.rglob("[um].1"), *store.mail.glob("new/*"), *store.mail.glob("cur/*")]
    for arguments in (["--ham", store.mail], ["--ham", file], [store.mail]):
        done = site.attempt("train", "--yes", *arguments)
        assert (done.returncode, "imaps://" in done.stderr) == (1, True)
    assert learned(site) == {}
    assert "Learned 1 ham" in site.run("train", store.url, "--yes")


def test_a_folder_without_read_rights_is_skipped_aloud(dovecot, site):
    files = {"cur/1:2,": note("a"), ".Sent/cur/1:2,": note("b"), ".Sent/dovecot-acl": b"owner l\n"}
    store = dovecot(files | {".Junk/cur/1:2,": note("c")}, "mail_plugins = acl\nplugin {\n acl = vfile\n}\n")
    done = site.attempt("train", store.url, "--yes")
    assert "the folder Sent cannot be read" in done.stderr
    assert learned(site) == {"a": "ham", "c": "spam"}


def test_flags_count_in_any_letter_case(dovecot, through, site):
    files = {".Old.Mail/cur/1:2,": note("a"), ".Pit/cur/1:2,": note("spam"), "cur/1:2,": note("ham")}
    files |= {"cur/2:2,a": note("flagged"), "cur/3:2,T": note("deleted"), "dovecot-keywords": b"0 $JUNK\n"}
    store = dovecot(files, "namespace {\n inbox = yes\n mailbox Pit {\n special_use = \\Junk\n }\n}\n")
    url = through(
        store, lambda data: data.replace(b"\\Noselect", b"\\NoSelect").replace(b"\\Junk", b"\\jUNK")
    )
    done = site.attempt("train", url, "--yes")
    assert done.stderr.count("Warning") == done.stderr.count("INBOX: left out 1 message marked as") == 2
    assert learned(site) == {"ham": "ham", "spam": "spam"}


@pytest.mark.parametrize("offered", [b"AUTH=PLAIN", b"AUTH=OTHER"])
@pytest.mark.parametrize(("login", "password"), [("bob", 'grün"\\ 密'), ("jürgen b", "secret")])
def test_logins_and_passwords_need_not_be_ascii(dovecot, through, site, login, password, offered):
    store = dovecot(inbox(1), login=login, password=password)
    url = through(store, lambda data: data.replace(b"AUTH=PLAIN", offered))
    assert "Learned 1 ham" in site.run("train", url, "--yes")


def test_a_folder_whose_uids_fill_more_than_a_megabyte_is_listed(dovecot):
    messages = [b"X-UID: %d\nSubject: x\n\nHi\n" % (10**9 + number) for number in range(100_000)]
    store = dovecot({"inbox": mbox(b"X-IMAPbase: 1 2000000000\n" + messages[0], *messages[1:])}, MBOX)
    with imap.imap_folders(store.url, "secret", pytest.fail) as [folder]:
        assert len(folder.messages) == len(messages)
        assert folder.messages[-1].name == "message 1000099999 of INBOX"
        assert folder.messages[-1].read().endswith(b"Hi\r\n")


def test_a_connection_that_drops_is_made_again(dovecot, through, site):
    cuts = {b"Subject: n7\r", b"Subject: n150\r"}

    def cut_once(data):
        met = {cut for cut in cuts if cut in data}
        cuts.difference_update(met)
        return None if met else data

    assert "Learned 200 ham" in site.run("train", through(dovecot(inbox(200)), cut_once), "--yes")
    assert not cuts


def test_a_message_that_always_ends_the_connection_costs_only_itself(dovecot, through, site):
    url = through(dovecot(inbox(30)), lambda data: None if b"Subject: n7\r" in data else data)
    done = site.attempt("train", url, "--yes")
    assert (done.returncode, "Learned 29 ham" in done.stdout) == (1, True)
    assert "of INBOX cannot be read" in done.stderr


def test_what_came_before_the_server_went_away_is_kept(dovecot, through, site):
    store, gone = dovecot(inbox(150)), []

    def die(data):
        gone.extend([True] if b"Subject: n120\r" in data else [])
        return None if gone else data

    done = site.attempt("train", through(store, die), "--yes")
    assert (done.returncode, "Learned 100 ham" in done.stdout) == (1, True)
    assert done.stderr.count("run the command again") == 1
    assert "Learned 50 ham and 0 spam; 100 were known" in site.run("train", store.url, "--yes")


def test_large_messages_come_one_at_a_time_and_huge_ones_not_at_all(dovecot, through, monkeypatch):
    monkeypatch.setattr(imap, "MESSAGE_BYTES", 4 * 2**20)
    line, passed = b"x" * 1022 + b"\r\n", []
    files = {
        f"cur/{name}:2,": note(name) + line * lines for name, lines in (("1", 3000), ("2", 5000), ("3", 1))
    }
    url = through(dovecot(files), lambda data: passed.append(len(data)) or data)
    with imap.imap_folders(url, "secret", pytest.fail) as [folder]:
        assert subjects(folder.messages[:1]) == ["1"]
        with pytest.raises(SpamdError, match="message 2 of INBOX is larger than"):
            folder.messages[1].read()
        assert subjects(folder.messages[2:]) == ["3"]
    assert sum(passed) < 4 * 2**20


def test_files_and_an_account_can_be_learned_in_one_run(dovecot, site):
    write(site.folder / "junk", {f"{number}.eml": note(f"s{number}") for number in range(500)})
    said = site.run("train", dovecot(inbox(400)).url, "--yes", "--spam", "junk")
    assert "Learned 400 ham and 0 spam" in said and "Learned 0 ham and 500 spam" in said
