"""`spamd erase` beside running daemons."""

from tests.daemon.running import BLOCKED, BOB, Load, is_known_spam, tell
from tests.support import letter, mail, near_copy, wait_until
from tests.traces import traces

LEAVER = "quentin@example.com"


def test_every_node_forgets_them_while_mail_flows(site, second_node):
    site.run("block", BLOCKED)
    site.start(), second_node.start()
    assert tell(site, mail(letter(1), "Zebrafish", to=LEAVER), LEAVER) and tell(site, mail(letter(2)), BOB)
    wait_until(lambda: traces(second_node, "quentin"))
    with Load(site, clients=1, pause=0.1) as load:
        load.wait_for_more()
        second_node.send(mail(letter(3), "Zebrafish", BLOCKED, LEAVER), "Quentin+x@example.com")
        site.send(mail(letter(4), "number 99999: Zebrafish", to=LEAVER), LEAVER)
        done = site.attempt("erase", LEAVER, "--yes")
    assert (done.returncode, done.stderr) == (0, "") and "held mail: 1" in done.stdout
    assert traces(site, "quentin", "zebrafish") == set()
    wait_until(lambda: not traces(second_node, "quentin", "zebrafish"))
    assert not load.lost() and not load.refusals
    for node in (site, second_node):
        assert is_known_spam(node, mail(near_copy(letter(2))))
        assert not is_known_spam(node, mail(near_copy(letter(1))), LEAVER)
