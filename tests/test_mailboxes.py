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
