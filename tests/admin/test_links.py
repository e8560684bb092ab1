"""Ending one person's links."""

from spamd.admin.links import ADMIN, Keys, Visitor, link_for

ANN, BOB, SALES = (f"{name}@example.com" for name in ("ann", "bob", "sales"))


def secret(node, mailbox):
    return link_for(node, Visitor(mailbox)).split("/")[-2]


def owned(make_node, owner):
    owners = f'{{"{SALES}" = "{owner}"}}'
    return make_node(users__domains="example.com", users__mailboxes=f"{ANN},{BOB}", users__owners=owners)


def test_a_revocation_ends_one_persons_links_at_once_and_the_next_works(site, either_database, make_node):
    node = owned(make_node, ANN)
    keys, everyone = Keys(node), (ANN, SALES, BOB, None)
    keys.refresh()
    for _ in range(2):
        secrets = [secret(node, one) for one in everyone]
        assert [*map(keys.by_link, secrets)] == [*map(Visitor, everyone)]
        assert ANN in site.run("link", "--revoke", "Ann+x@example.com")
        assert [*map(keys.by_token, secrets)] == [None, None, Visitor(BOB), ADMIN]
    site.run("link", "--revoke", "--admin")
    assert [*map(keys.by_link, secrets[2:])] == [Visitor(BOB), None]


def test_a_revocation_follows_no_alias_and_doubts_an_unknown_name(site, make_node, tmp_path):
    (tmp_path / "aliases").write_text(f"fred@example.com {BOB}\n")
    node = make_node(users__alias_file=tmp_path / "aliases", users__mailboxes=BOB)
    bobs = secret(node, BOB)
    assert f"is an alias of {BOB}" in site.attempt("link", "--revoke", "fred@example.com").stderr
    assert "no known mailbox" in site.attempt("link", "--revoke", "bob").stderr
    assert Keys(node).by_link(bobs) == Visitor(BOB)


def test_a_shared_mailboxs_links_end_when_it_gets_another_owner(make_node):
    old, node = secret(owned(make_node, ANN), SALES), owned(make_node, BOB)
    assert (Keys(node).by_link(old), Keys(node).by_link(secret(node, SALES))) == (None, Visitor(SALES))


def test_renewal_says_that_it_cannot_end_a_configured_token(site, make_node):
    node = make_node(web__token="chosen")
    old, done = secret(node, BOB), site.attempt("token", "--renew")
    assert done.returncode and "web.token" in done.stderr and not done.stdout
    assert Keys(node).by_link(old) is None
