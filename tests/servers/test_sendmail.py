"""Debian's Sendmail as the milter's client, with the line that docs/postfix.md gives."""

import re
import smtplib
from pathlib import Path

import pytest

from spamd.mail.message import read_message
from tests.daemon.running import child, is_alive, reload
from tests.protocols.next_hop import NextHop
from tests.servers.mail_servers import BOB, GTUBE, Server, run
from tests.support import free_port, letter, mail, wait_until

pytestmark = pytest.mark.servers

ROOT = Path(__file__).parents[2]
UNPACKED = ROOT / "build/sendmail"
CONFIGURATION = """\
include(`{macros}m4/cf.m4')
OSTYPE(`linux')
define(`confDOMAIN_NAME', `mx.lab.test')
define(`confSERVICE_SWITCH_FILE', `{folder}/switch')
define(`confDONT_PROBE_INTERFACES', `True')
define(`confDONT_BLAME_SENDMAIL', `GroupWritableDirPathSafe,ClassFileInUnsafeDirPath')
define(`confPID_FILE', `{folder}/pid')
define(`confTO_IDENT', `0')
define(`confQUEUE_LA', `1000')
define(`confREFUSE_LA', `1000')
define(`QUEUE_DIR', `{folder}/queue')
define(`SMART_HOST', `relay:[127.0.0.1]')
define(`RELAY_MAILER_ARGS', `TCP $h {next_port}')
undefine(`ALIAS_FILE')
undefine(`STATUS_FILE')
FEATURE(`no_default_msa')
FEATURE(`nocanonify')
FEATURE(`accept_unresolvable_domains')
DAEMON_OPTIONS(`Addr=127.0.0.1, Port={port}')
{milter}
MAILER(`smtp')
"""


class Sendmail(Server):
    def __init__(self, folder, milter_port, next_port):
        assert UNPACKED.exists(), "run .ci/install-sendmail"
        self.folder, self.port, macros = folder, free_port(), f"{UNPACKED}/usr/share/sendmail/cf/"
        (folder / "queue").mkdir(0o700, parents=True)
        (folder / "switch").write_text("hosts files\n")
        [line] = re.findall(r"INPUT_MAIL_FILTER\(.*?'\)", (ROOT / "docs/postfix.md").read_text())
        values = {"milter": line.replace("10028", str(milter_port)), "port": self.port}
        source = CONFIGURATION.format(macros=macros, folder=folder, next_port=next_port, **values)
        (folder / "cf").write_bytes(
            run(UNPACKED / "usr/bin/m4", f"-D_CF_DIR_={macros}", input=source.encode())
        )
        # It waits for a minute if the machine's name has no dot.
        named = ["unshare", "-u", "sh", "-c", 'hostname mx.lab.test && exec "$@"', "sh"]
        program = ["env", f"LD_LIBRARY_PATH={UNPACKED}/libraries", UNPACKED / "usr/libexec/sendmail/sendmail"]
        self.launch(*named, *program, "-C", folder / "cf", "-bD")


@pytest.fixture
def hop():
    with NextHop() as server:
        yield server


@pytest.fixture
def client(site, hop, tmp_path):
    site.start()
    sendmail = Sendmail(tmp_path / "sendmail", site.ports["milter"], hop.port)
    try:
        with smtplib.SMTP("127.0.0.1", sendmail.port, "client.test", timeout=60) as session:
            yield session
    finally:
        sendmail.stop()


def test_headers_that_sendmail_adds_leave_the_identity_and_a_reload_leaves_the_session(site, hop, client):
    dated = {"Date": "Sat, 02 Jan 2027 08:00:00 +0000"}
    forged = dated | {"X_Spamd_Absent": "date"}
    for number, headers in enumerate([{}, dated, dated | {"Message_ID": "<1@example.org>"}, forged], 1):
        raw = mail(letter(number), **headers)
        client.sendmail("ann@example.org", BOB, raw)
        delivered = wait_until(lambda number=number: hop.received[number - 1 :])[0].raw
        assert b"X-Spamd-Verdict: " in delivered
        assert read_message(delivered).fields.keys() >= {"date", "message-id"}
        assert read_message(delivered).identity == read_message(raw).identity
        assert (b"X-Spamd-Absent" in delivered) == (number != 3)
        reload(site)


def test_mail_that_is_held_for_everybody_goes_nowhere(site, hop, client):
    worker = child(site, "worker")
    reload(site, 'actions.spam = "hold"')
    wait_until(lambda: not is_alive(worker))
    client.sendmail("ann@example.org", BOB, mail(GTUBE))
    client.sendmail("ann@example.org", BOB, later := mail("Lunch?"))
    [delivered] = wait_until(lambda: hop.received)
    assert read_message(delivered.raw).identity == read_message(later).identity and len(site.held()) == 1
