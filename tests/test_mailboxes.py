import socket
from datetime import UTC, datetime, timedelta

import pytest

from spamd import SpamdError
from spamd.config import Users
from spamd.mailboxes import Mailboxes


@pytest.fixture
def mailboxes(tmp_path):
    lines = ["# people", "Robert: bob", "", "rob@example.com\trobert+x", "team: bob, carol", "a b", "b a"]
    (tmp_path / "aliases").write_text("\ufeff" + "\r\n".join(lines))
    return Mailboxes(Users(default_domain="Example.com", alias_file=tmp_path / "aliases"))


@pytest.mark.parametrize(
    "address", ["bob", "<BOB@EXAMPLE.COM.>", "bob+shop+x@example.com", '"bob"@example.com', "Rob"]
)
def test_every_way_to_a_mailbox_gives_one_name(mailboxes, address):
    assert mailboxes.name(address) == "bob@example.com"


def test_an_alias_of_several_people_is_nobodys_mailbox(mailboxes):
    assert mailboxes.name("team") == "team@example.com"


@pytest.mark.parametrize("address", ["+", "@", '""', "\0", "<>", " ", "\udcff@x"])
def test_only_no_address_at_all_means_the_site(address):
    name = Mailboxes(Users()).name(address)
    assert name
    assert name.isprintable()
    assert Mailboxes(Users()).name("") == ""


def test_a_bad_alias_line_is_named(tmp_path):
    (tmp_path / "aliases").write_text("a b\nlonely\n")
    with pytest.raises(SpamdError, match="line 2"):
        Mailboxes(Users(alias_file=tmp_path / "aliases"))


ANN = "ann@lab.test"
ALIASES = """\
robert: bob
both: bob, robert
team: bob,
    carol
crew: team
away: friend@elsewhere.example
carol: \\carol, carol@elsewhere.example
ticket: "|/usr/bin/ticket --queue a,b"
members :include:/etc/members
log: /var/log/mail
round: about
about: round
twice: bob
twice: dave
@example.net bob
@old.example @example.com
"""


@pytest.fixture
def make(tmp_path):
    (tmp_path / "aliases").write_text(ALIASES)
    (tmp_path / "mailboxes").write_text(
        "\ufeffBob\r\n\r\ncarol\r\ndave # new\r\nsales\r\neve@example.net\r\n"
    )
    files = {"alias_file": tmp_path / "aliases", "mailbox_file": tmp_path / "mailboxes"}
    domains = {"default_domain": "example.com", "domains": "example.net old.example"}
    return lambda **users: Mailboxes(Users(**domains | files | users))


def owner_of(mailboxes, address):
    return mailboxes.owner(mailboxes.of_recipient(address))


@pytest.mark.parametrize("address", ["bob+x", "robert", "both", "Robert+x@old.example"])
def test_a_persons_mail_is_theirs_by_any_address(make, address):
    assert owner_of(make(), address) == "bob@example.com"


@pytest.mark.parametrize(
    "address",
    ["team", "crew", "away", "carol", "ticket", "members", "log", "round", "twice", "sales", "unknown", ""],
)
def test_any_other_address_has_no_owner(make, address):
    assert owner_of(make(), address) == ""


def test_commands_and_files_are_not_taken_for_mailboxes(make):
    for name in ("ticket", "members", "log"):
        assert make().name(name) == f"{name}@example.com"


def test_a_catch_all_takes_no_real_mailbox_and_no_login(make):
    assert owner_of(make(), "eve+x@example.net") == "eve@example.net"
    assert make().name("leaver@example.net") == "leaver@example.net"
    assert make(mailbox_file=None).judged_for("eve@example.net") == "eve@example.net"


def test_a_catch_all_that_cannot_be_watched_judges_mail_and_is_not_shown_it(make):
    assert make().judged_for("any@example.net") == "bob@example.com"
    assert (make().of_recipient("any@example.net"), owner_of(make(), "any@example.net")) == (
        "any@example.net",
        "",
    )


@pytest.mark.parametrize(
    ("days", "host", "unwatched", "owners"),
    [
        (9, socket.gethostname(), "", [ANN, ANN]),
        (1, socket.gethostname(), "unwatched mysql:/aliases.cf", [ANN, ""]),
        (2, socket.gethostname(), "unwatched mysql:/aliases.cf", ["", ""]),
        (1, "another", "watched 1/1 /only/there", [ANN, ""]),
        (2, "another", "", ["", ""]),
    ],
)
def test_addresses_that_cannot_be_watched_must_be_taken_daily(tmp_path, days, host, unwatched, owners):
    day = datetime.now(UTC).date() - timedelta(days)
    lines = f"host {host}\nday {day}\n{unwatched}\ndomain lab.test\nmailbox {ANN}\nalias @lab.test {ANN}\n"
    (tmp_path / "taken").write_text(lines)
    mailboxes = Mailboxes(Users(postfix_file=tmp_path / "taken"))
    assert [owner_of(mailboxes, address) for address in (ANN, "any@lab.test")] == owners


def test_a_named_owner_gets_that_mailbox_and_no_other(make):
    mailboxes = make(owners={"Team": "robert", "sales": "dave", "away": "dave", "both": "dave"})
    assert owner_of(mailboxes, "crew") == "bob@example.com"
    assert {owner_of(mailboxes, one) for one in ("sales", "away", "both")} == {"dave@example.com"}
    assert owner_of(mailboxes, "bob") == "bob@example.com"
    assert mailboxes.owned_by("bob") == ["team@example.com"]


@pytest.mark.parametrize("owner", ["team", "crew", "sales", "carol", "left", "friend@elsewhere.example", ""])
def test_an_owner_must_be_a_person(make, owner):
    assert owner_of(make(owners={"team": owner}), "team") == ""


def test_the_administrator_says_what_is_shared(make):
    assert owner_of(make(shared="dave@example.com"), "dave") == ""
    assert owner_of(make(mailboxes="sales"), "sales") == "sales@example.com"
    assert owner_of(make(owners='{carol = "carol"}'), "carol") == "carol@example.com"


def test_a_name_with_the_delimiter_in_it_is_not_its_first_part(make):
    mailboxes = make(delimiter="-", mailboxes="bob-jones")
    assert [mailboxes.name(one) for one in ("bob-jones", "bob-x")] == [
        "bob-jones@example.com",
        "bob@example.com",
    ]


def test_the_known_mailboxes_are_listed(make):
    expected = [f"{name}@example.com" for name in ("ann", "bob", "carol", "dave", "sales")]
    assert make(mailboxes=["Ann", "robert"]).known() == sorted([*expected, "eve@example.net"])


def test_a_bad_mailbox_line_is_named(make, tmp_path):
    (tmp_path / "mailboxes").write_text("bob\ncarol dave\n")
    with pytest.raises(SpamdError, match="line 2"):
        make()
