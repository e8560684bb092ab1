import subprocess

import pytest

from tests.servers.mail_servers import BOB, GTUBE, program, verdict_headers
from tests.support import letter, mail, near_copy

pytestmark = pytest.mark.servers
HAM, SPAM = mail("Lunch?"), mail(GTUBE)


@pytest.fixture
def spamc(site, lab):
    def run(*flags, raw=b"", teaching=False):
        where = ["-U", lab.tell_socket] if teaching else ["-d", "127.0.0.1", "-p", str(site.ports["spamc"])]
        command = [program("spamc"), *where, "-x", "-u", BOB, *flags]
        done = subprocess.run(command, input=raw, capture_output=True, timeout=60)
        return done.returncode, done.stdout

    site.start()
    return run


def test_every_way_of_asking(spamc):
    assert spamc("-K")[0] == 0
    status, score = spamc("-c", raw=SPAM)
    assert (status, score[-5:]) == (1, b"/5.0\n")
    assert spamc("-c", raw=HAM)[0] == 0
    assert spamc("-y", raw=SPAM) == (0, b"GTUBE")
    assert b"/5.0\nham; probability=" in spamc("-R", raw=HAM)[1]
    assert b"reason=gtube" in spamc("-r", raw=SPAM)[1]
    assert spamc("-r", raw=HAM) == (0, b"")
    for flags in [], ["--headers"]:
        for newline in b"\r\n", b"\n":
            raw = SPAM.replace(b"\r\n", newline)
            status, stamped = spamc(*flags, raw=b"X-Spam-Flag: NO" + newline + raw)
            assert status == 0 and stamped.endswith(raw)
            assert [line for line in verdict_headers(stamped) if "flag" in line] == ["x-spam-flag: yes"]


def test_learning_acts_at_once_and_can_be_taken_back(spamc):
    raw, similar = mail(letter(1)), mail(near_copy(letter(1)))
    assert spamc("-L", "spam", raw=raw)[0] == 74, "not over TCP"
    assert spamc("-c", raw=similar)[0] == 0
    for flags, said, is_spam in [
        (["-L", "spam"], b"successfully", 1),
        (["-L", "spam"], b"already", 1),
        (["-L", "ham"], b"successfully", 0),
        (["-C", "report"], b"", 1),
        (["-L", "forget"], b"successfully", 0),
        (["-C", "report"], b"", 1),
        (["-C", "revoke"], b"", 0),
    ]:
        status, output = spamc(*flags, raw=raw, teaching=True)
        assert status == 0 and said in output
        assert spamc("-c", raw=similar)[0] == is_spam, flags
