"""What `spamd setup postfix` takes from Postfix's tables, and what `doctor` says when they change."""

import json
import pwd

import pytest

from spamd.admin import addresses
from spamd.config import Users, load_settings
from spamd.mailboxes import Mailboxes
from tests.servers.mail_servers import BOB, CAROL, ONE_DOMAIN, postfix_config, program, run, write_old

pytestmark = pytest.mark.servers
VIRTUAL = ONE_DOMAIN + "virtual_alias_maps = hash:$config_directory/virtual\n"


@pytest.fixture
def take(site, tmp_path):
    """Runs the command. `take.warnings` has what it complained of."""

    def take(main, **tables):
        done = site.attempt("setup", "postfix", "--postfix-config", postfix_config(tmp_path, main, **tables))
        assert done.returncode == 0, done.stderr
        take.warnings = done.stderr
        return Mailboxes(load_settings(environment=site.env).users)

    return take


def owners(mailboxes, *names):
    return [mailboxes.owner(mailboxes.of_recipient(name)) for name in names]


def finding(site):
    found = json.loads(site.attempt("doctor", "--json").stdout)
    return next(one for one in found if one["check"] == "postfix")


def test_domains_come_from_lists_files_and_tables(take, tmp_path):
    (tmp_path / "domains").write_text("# ours\nFile.test\n")
    main = f"""{VIRTUAL}
mydestination = $myhostname, localhost.$mydomain, localhost
local_recipient_maps =
relay_domains = {tmp_path}/domains, !not.test, not.test
  hash:$config_directory/relayed
"""
    virtual = f"old.test anything\n@old.test @lab.test\njohn.doe {BOB}\n"
    mailboxes = take(main, relayed="table.test OK\n", virtual=virtual)
    assert mailboxes.domains == {f"{name}.test" for name in ("lab", "mx.lab", "file", "table", "old")}
    assert owners(mailboxes, "Bob+x@old.test", "john.doe@mx.lab.test", "x@old.test") == [BOB, BOB, ""]


@pytest.mark.parametrize("kind", ["hash", "btree", "texthash", "proxy:hash"])
def test_each_kind_of_table_is_listed_and_the_first_wins(take, tmp_path, kind):
    conf = postfix_config(tmp_path, virtual=f"Rob@lab.test {BOB}\nall@lab.test {BOB},\n\t{CAROL}\n")
    if kind == "btree":
        run(program("postmap"), "-c", conf, f"btree:{conf}/virtual")
    second = f"inline:{{rob@lab.test={CAROL}, caz@lab.test={CAROL}}}"
    mailboxes = take(f"{ONE_DOMAIN}virtual_alias_maps = {kind}:{conf}/virtual {second}\n")
    assert owners(mailboxes, "rob@lab.test", "caz@lab.test", "all@lab.test") == [BOB, CAROL, ""]
    assert "Warning" not in take.warnings


def test_postfixs_delimiter_counts(take):
    assert owners(take(ONE_DOMAIN + "recipient_delimiter = -\n"), "bob-x@lab.test", "bob+x@lab.test") == [
        BOB,
        "",
    ]


def test_a_mailbox_that_a_catch_all_swallows_is_sent_no_link(take):
    mailboxes = take(VIRTUAL, virtual=f"@lab.test {BOB}\n{BOB} {BOB}\n")
    assert owners(mailboxes, "any@lab.test", BOB, CAROL) == [BOB, BOB, ""]
    assert CAROL in take.warnings


def test_a_mailbox_that_is_copied_is_sent_no_link(take):
    mailboxes = take(ONE_DOMAIN + f"recipient_bcc_maps = inline:{{{BOB}=boss@outside.test}}\n")
    assert owners(mailboxes, BOB, CAROL) == ["", CAROL]


def test_a_table_that_cannot_be_listed_is_asked_about_each_mailbox(take, site, tmp_path):
    write_old(tmp_path / "patterns", "/^(carol|dave)@/ $1@outside.test, archive@lab.test\n")
    site.env["SPAMD_USERS__MAILBOXES"] = "dave@lab.test"
    main = f"{ONE_DOMAIN}virtual_alias_maps = hash:$config_directory/virtual regexp:{tmp_path}/patterns\n"
    mailboxes = take(main, virtual=f"@lab.test {BOB}\n{BOB} {BOB}\n")
    assert owners(mailboxes, BOB, CAROL, "dave@lab.test", "any@lab.test") == [BOB, "", "", ""]
    assert "patterns cannot be listed" in take.warnings


@pytest.mark.parametrize("kind", ["hash", "mysql"])
def test_while_a_table_of_aliases_fails_no_mailbox_is_a_persons(take, site, tmp_path, kind):
    mailboxes = take(f"{ONE_DOMAIN}virtual_alias_maps = {kind}:{tmp_path}/missing\n")
    assert (mailboxes.domains, owners(mailboxes, BOB)) == ({"lab.test"}, [""])
    assert f"cannot read {kind}:" in take.warnings
    assert finding(site)["grade"] == "warning"


def test_unix_accounts_and_their_aliases_have_one_name_in_every_local_domain(tmp_path, monkeypatch):
    ids = {"root": 0, "ann": 1000, "ben": 1001, "cy": 1002}
    accounts = [pwd.struct_passwd((name, "x", n, n, "", f"{tmp_path}/{name}", "")) for name, n in ids.items()]
    monkeypatch.setattr(pwd, "getpwall", lambda: accounts)
    (tmp_path / "cy").mkdir()
    (tmp_path / "cy/.forward").write_text("cy@outside.test\n")
    main = f"""\
mydestination = home.test, $myhostname, localhost
myorigin = {tmp_path}/mailname
alias_maps = hash:$config_directory/aliases
virtual_alias_maps = inline:{{boss@home.test=ann@localhost}}
"""
    (tmp_path / "mailname").write_text("home.test\n")
    aliases = 'postmaster: root\nroot: ann\nboss: ben\nall: ann,\n ben\nrt: "|/bin/rt"\nlist: :include:/x\n'
    taken = addresses.take(Users(), postfix_config(tmp_path, main, aliases=aliases))
    mailboxes, ann, ben = Mailboxes(Users(), taken.lines), "ann@home.test", "ben@home.test"
    names = "postmaster@mx.lab.test", "boss@home.test", "boss@mx.lab.test", "ben@localhost"
    assert owners(mailboxes, *names) == [ann, ann, ben, ben]
    assert owners(mailboxes, "ben+x@[127.0.0.1]", "root@[IPv6:::1]", "ben@[192.0.2.1]") == [ben, ann, ben]
    assert owners(mailboxes, *(f"{name}@home.test" for name in ("all", "rt", "list", "cy"))) == [""] * 4


def test_a_bare_virtual_alias_counts_where_no_public_domain_is_local(tmp_path):
    main = """\
myorigin = lab.test
mydestination = localhost
virtual_mailbox_domains = lab.test
virtual_mailbox_maps = inline:{bob@lab.test=1}
virtual_alias_maps = inline:{webmaster=bob@lab.test}
"""
    mailboxes = Mailboxes(Users(), addresses.take(Users(), postfix_config(tmp_path, main)).lines)
    assert owners(mailboxes, "webmaster@lab.test", "webmaster@localhost") == ["bob@lab.test"] * 2


def test_doctor_compares_a_site_that_took_nothing_yet(site, tmp_path):
    site.env |= {"MAIL_CONFIG": str(postfix_config(tmp_path)), "SPAMD_USERS__DOMAINS": "other.test"}
    found = finding(site)
    assert found["grade"] == "warning" and "the domain lab.test is new" in found["text"]
    site.run(*found["fix"].split()[1:])
    assert finding(site)["grade"] == "ok"


def test_a_damaged_file_is_named_and_written_again(take, site, tmp_path):
    take(ONE_DOMAIN)
    (site.folder / "postfix.addresses").write_bytes(b"\xff")
    assert "setup postfix --refresh" in site.attempt("doctor").stdout
    assert owners(take(ONE_DOMAIN), BOB) == [BOB]


def test_a_list_server_or_a_domains_blind_copies_make_an_address_nobodys(take):
    main = """virtual_mailbox_domains = lab.test, b.test
virtual_mailbox_maps = hash:$config_directory/mailboxes, hash:$config_directory/lists
transport_maps = hash:$config_directory/lists, hash:$config_directory/stores
recipient_bcc_maps = inline:{@b.test=boss@outside.test}
"""
    mailboxes = take(
        main,
        mailboxes=f"{BOB} x\n{CAROL} x\ncy@b.test x\n",
        lists="crew@lab.test lmtp:[127.0.0.1]:8024\n",
        stores=f"{BOB} lmtp:inet:store:24\n{CAROL} smtp:[outside.test]\n",
    )
    assert owners(mailboxes, BOB, CAROL, "crew@lab.test", "cy@b.test") == [BOB, "", "", ""]


def test_a_table_that_is_down_costs_no_domain(take, tmp_path):
    main = f"{ONE_DOMAIN}relay_domains = hash:$config_directory/relayed\n"
    assert "table.test" in take(main, relayed="table.test OK\n").domains
    (tmp_path / "conf/relayed.db").unlink()
    assert "table.test" in take(main).domains and "cannot read" in take.warnings
