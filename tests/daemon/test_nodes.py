"""The report loop on either database, on one node and on two."""

from concurrent.futures import ThreadPoolExecutor

from tests.daemon.running import BLOCKED, BOB, address, is_known_spam, judged, tell
from tests.protocols.peers import SmtpPeer
from tests.store.databases import sql
from tests.support import letter, made_up, mail, near_copy, wait_until

FIRST, COPY = mail(letter(1)), mail(near_copy(letter(1)), sender="other@example.net")


def test_a_report_holds_the_next_copy_and_a_release_takes_it_back(site, either_database):
    assert site.start().send(FIRST)
    assert tell(site, FIRST)
    wait_until(lambda: is_known_spam(site, COPY))
    assert site.send(COPY) is None
    assert site.send(COPY, "carol@example.com")
    [held] = site.held()
    site.run("quarantine", "release", held["id"])
    wait_until(lambda: judged(site, COPY) == ("ham", "near-copy"))
    assert site.held() == [] and sum(raw.endswith(COPY) for raw in site.delivered()) == 2


def test_bytes_that_are_not_text_are_held_learned_and_recorded(site, either_database):
    odd = b"From: \xff\0@x\r\nSubject: =?utf-7?q?+2AA-?= \0\xed\xa0\x80\r\nMessage-ID: <\0>\r\n\r\n\0\xfe\r\n"
    site.start()
    assert tell(site, odd) and tell(site, odd, "\0" + letter(2, 900))
    wait_until(lambda: is_known_spam(site, odd))
    assert SmtpPeer(address(site, "smtp")).mail(BOB, "\udcff@example.com", data=odd).startswith("250")
    assert len(site.held()) == 1
    wait_until(lambda: sql(site, "SELECT count(*) FROM decisions WHERE action = 'deliver'")[0][0])
    assert "database" not in site.log


def test_a_new_node_builds_its_model_before_it_takes_mail(site, second_node):
    site.train()
    site.mark("spam", FIRST, BOB)
    second_node.start()
    assert is_known_spam(second_node, COPY)
    assert second_node.check(made_up(True, 500)) == site.check(made_up(True, 500))


def test_reports_on_both_nodes_reach_both_and_so_does_forgetting(site, second_node):
    nodes, messages = [site.start(), second_node.start()], [mail(letter(seed)) for seed in range(40)]
    with ThreadPoolExecutor(6) as threads:
        assert all(threads.map(tell, nodes * 20, messages))
    wait_until(lambda: all(is_known_spam(node, raw) for node in nodes for raw in messages))
    site.run("forget", "--yes", "--user", BOB)
    wait_until(lambda: not any(is_known_spam(node, raw) for node in nodes for raw in messages))


def test_two_nodes_deliver_expired_mail_once(site, second_node):
    site.run("block", BLOCKED)
    for node in (site, second_node):
        node.env["SPAMD_QUARANTINE__DAYS"] = str(1 / 86400)
        node.start()
    for number, node in enumerate([site, second_node] * 5):
        node.send(mail(letter(number), sender=BLOCKED))
    wait_until(lambda: not sql(site, "SELECT * FROM held"))
    assert len(site.delivered()) == len(set(site.delivered())) == 10
    assert all(b"X-Spam-Flag: YES" in raw for raw in site.delivered())


def test_two_nodes_list_a_held_message_in_one_digest(site, second_node):
    site.mark("spam", FIRST, BOB)
    assert site.start().send(mail(letter(1), "Look out for this")) is None
    site.stop()
    for node in (site, second_node):
        node.env |= {
            "SPAMD_DIGEST__SENDER": "filter@example.com",
            "SPAMD_DIGEST__HOURS": "0.0003",
            "SPAMD_USERS__DEFAULT_DOMAIN": "example.com",
            "SPAMD_USERS__MAILBOXES": "bob",
            "SPAMD_WEB__URL": "https://filter.example.com",
        }
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda node: node.start(), (site, second_node)))
    wait_until(site.delivered)
    next_turn = "SELECT expires FROM leases WHERE name = 'send_digests'"
    [(sent_at,)] = sql(site, next_turn)
    wait_until(lambda: sql(site, next_turn)[0][0] > sent_at + 2)
    [digest] = site.delivered()
    assert b"Look out for this" in digest


def test_running_nodes_follow_a_restore(site, second_node):
    kept, later = mail(letter(2)), mail(letter(3))
    site.mark("spam", kept, BOB)
    site.run("backup", "backup")
    site.mark("spam", later, BOB)
    nodes = [site.start(), second_node.start()]
    site.run("restore", "--yes", "backup")
    assert tell(second_node, FIRST)  # takes the id that `later` had
    wait_until(lambda: all(is_known_spam(node, FIRST) and not is_known_spam(node, later) for node in nodes))
    assert all(is_known_spam(node, kept) for node in nodes)
