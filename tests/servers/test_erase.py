"""A leaver on real mail servers, as the docs have it."""

import re
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.servers.mail_servers import BOB, CAROL
from tests.servers.office import SHARED
from tests.servers.test_owners import DIGESTS, digests, doubtful, held_for
from tests.store.databases import sql
from tests.support import letter, mail, near_copy, wait_until
from tests.traces import traces

pytestmark = pytest.mark.servers

ALIAS = "robert@shop.test"


def status(link):
    try:
        with urlopen(link) as answer:
            return answer.status
    except HTTPError as error:
        with error:
            return error.code


def test_a_leaver_is_in_no_file_and_their_links_are_refused(site, office):
    office = office()
    office.configure(f'{DIGESTS}\n[users.owners]\n"{SHARED}" = "{BOB}"')
    site.start()
    office.send(mail(letter(1), "Zebrafish", to=BOB), "Bob+x@lab.test")
    office.dovecot.move_newest(BOB, "INBOX", "Junk")
    office.send(mail(letter(2), to=CAROL, Cc=ALIAS), CAROL)
    office.dovecot.move_newest(CAROL, "INBOX", "Junk")
    office.send(mail(letter(3), "Zebrafish", BOB, CAROL), CAROL, sender=BOB)
    office.send(
        mail(letter(4), "Zebrafish", BOB, "al@outside.test"), "al@outside.test", login=BOB, sender=BOB
    )
    office.send(mail(letter(5), "doubtful zebrafish", to=ALIAS), ALIAS)
    office.send(doubtful(6), SHARED)
    wait_until(lambda: sql(site, "SELECT count(*) FROM labels") == [(2,)])
    wait_until(lambda: all(text in digests(office, BOB) for text in ("zebrafish", "doubtful 6")))
    links = [*set(re.findall(r"http://\S+/held", digests(office, BOB))), site.run("link", CAROL).strip()]
    assert [*map(status, links)] == [200, 200, 200]
    assert {text for _, text in traces(site, BOB, ALIAS, "zebrafish")} == {BOB, ALIAS, "zebrafish"}

    done = site.attempt("erase", BOB, "--yes")
    assert done.returncode == 0 and SHARED in done.stderr
    assert traces(site, BOB, "bob+x", ALIAS, "zebrafish") == set()
    assert [*map(status, links)] == [403, 403, 200]
    assert held_for(site) == [SHARED]
    assert site.check(mail(near_copy(letter(2))), CAROL)["reason"] == "near-copy"
