"""Root's commands beside those of the service's own user, for which `nobody` stands."""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from spamd import SpamdError
from spamd.learning import spool
from tests.store.databases import PostgreSQL
from tests.support import Site, letter, made_up, mail

pytestmark = pytest.mark.servers

MANUAL = Path(__file__).parents[2] / "docs/operations.md"
AS_SERVICE = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
# Python and the checkout may lie where only root can read. This gives no right to write.
MAY_READ = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
LAYOUTS = [("nobody", 0o700), ("root", 0o2770)]


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Site(Path(folder))


@pytest.fixture
def service(root):
    site = Site(root.folder, [*AS_SERVICE, *MAY_READ, *root.command])
    site.env = root.env
    return site


def make(folder, owner="nobody", mode=0o700):
    folder.mkdir()
    shutil.chown(folder, owner, "nogroup")
    folder.chmod(mode)


def closed_to_service(folder):
    command = [*AS_SERVICE, "find", folder, "!", "(", "-readable", "-writable", ")"]
    return subprocess.run(command, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def findings(site):
    return {one["check"]: one for one in json.loads(site.attempt("doctor", "--json").stdout)}


@pytest.mark.parametrize(("owner", "mode"), LAYOUTS)
def test_the_service_can_use_what_root_has_made_or_touched(root, service, owner, mode):
    make(root.state, owner, mode)
    root.mark("spam", mail(letter(1)))
    assert closed_to_service(root.state) == b""
    service.run("retrain")
    for lock in root.state.glob("*.lock"):
        lock.unlink()
    service.mark("spam", mail(letter(2)))
    root.run("retrain")
    assert closed_to_service(root.state) == b""
    assert not any(path.stat().st_mode & 0o007 for path in root.state.rglob("*"))
    assert findings(root)["permissions"]["grade"] == "ok"


def test_root_takes_the_reports_in_the_services_spool_and_in_nobody_elses(root, make_node):
    make(root.state, "root", 0o2770)
    make(folder := root.folder / "spool", mode=spool.MODE)
    node = make_node(state_dir=root.state)
    assert list(spool.take(node, folder)) == []
    shutil.chown(folder, "daemon")
    with pytest.raises(SpamdError, match="must belong to spamd's user"):
        list(spool.take(node, folder))


@pytest.mark.parametrize(("owner", "mode"), LAYOUTS)
def test_mail_that_root_releases_to_a_maildir_is_its_users(root, owner, mode):
    make(home := root.folder / "home", owner, mode)
    root.maildir = home / "mail/Maildir"
    root.env |= {"SPAMD_RELAY": f"maildir:{root.maildir}", "SPAMD_ACTIONS__SPAM": "hold"}
    root.run("block", "ann@example.org")
    try:
        assert root.start().send(mail("Hello")) is None
    finally:
        root.stop()
    root.run("quarantine", "release", root.held()[0]["id"])
    assert len(root.delivered()) == 1 and closed_to_service(home) == b""


def test_postgresql_as_the_manual_sets_it_up(root, service):
    section = MANUAL.read_text().partition("\n## PostgreSQL\n")[2].replace("spamd-filter", "nobody")
    commands = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    make(root.state)
    make(maildir := root.folder / "Maildir", "daemon")
    for part in ("cur", "new", "tmp"):
        (maildir / part).mkdir()
    (maildir / "cur/1:2,S").write_bytes(made_up(False, 1))
    with closing(PostgreSQL(["--auth-local=peer", "--auth-host=scram-sha-256"])) as server:  # as Debian's

        def shell(script):
            command = ["sh", "-ec", script]
            return subprocess.check_output(command, env=root.environment, cwd="/", text=True)

        root.env |= server.client_env | {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        (root.folder / "spamd.toml").write_text(re.search(r"`(database_url = .*?)`", section)[1])
        assert "createuser -g spamd-filter root" in root.attempt("status").stderr
        shell(commands)

        root.run("train", "--site", "--ham", maildir)
        owners = "SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace = 'public'::regnamespace"
        assert shell(f'psql -At spamd -c "{owners}"') == "nobody\n"
        service.mark("spam", mail(letter(1)))
        assert "2 labels" in root.run("backup", "saved.gz")
        assert "Forgot 2" in root.run("forget", "--site", "--yes")
        assert "2 labels" in root.run("restore", "--yes", "saved.gz")
        assert service.check(mail(letter(1)))["verdict"] == "spam"
        assert findings(root)["database"]["grade"] == "ok"
    assert closed_to_service(root.state) == b""
