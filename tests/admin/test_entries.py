"""What the lists make of pasted senders, and what the commands say of it."""

import shlex

import pytest

from spamd import SpamdError
from spamd.admin import list_notices, preferences
from spamd.admin.entries import read_entries
from spamd.judging.judge import judge
from spamd.store import preferences as stored
from tests.support import evidence_of, mail

BOB = "bob@example.com"


@pytest.mark.parametrize(
    ("pasted", "entries"),
    [
        ("Amazon.com <x@evil.example>", "x@evil.example"),
        ("amazon.com <X@Evil.example>", "x@evil.example"),
        ("Amazon.com, Inc. <x@evil.example>", "x@evil.example"),
        ("Amazon.com (x@evil.example)", "x@evil.example"),
        ("From: Amazon.com; Prime <x@evil.example>", "x@evil.example"),
        ("From: Amazon.com\nx@evil.example", "x@evil.example"),
        ("Amazon.com x@evil.example", "x@evil.example"),
        ("x@evil.example (Amazon.com, Inc.)", "x@evil.example"),
        ('"help@bank.example" <x@evil.example>', "x@evil.example"),
        ("help@bank.example <x@evil.example>", "x@evil.example"),
        ("=?utf-8?q?Amazon.com?= <x@evil.example>", "x@evil.example"),
        ("Best Shop <y@deals.example>", "y@deals.example"),
        ("Best Shop <y@deals.example> via mailer.example", "y@deals.example"),
        ('"Doe, Jane" <j@x.example>', "j@x.example"),
        ("From: amazon.com\r\n <x@evil.example>", "x@evil.example"),
        ("Amazon.com\n<x@evil.example>", "x@evil.example"),
        ("mailto:j%2Bk@x.example?subject=Hello%20there", "j+k@x.example"),
        ("Jane [mailto:j@x.example]", "j@x.example"),
        ("Jane <j@x.example<mailto:j@x.example>>", "j@x.example"),
        ("\u202aj@x.example\u202c", "j@x.example"),
        ("'j@x.example', o'neil@x.example", "j@x.example o'neil@x.example"),
        ("Doe, Jane <j@x.example>; Roe, R. <r@x.example>;", "j@x.example r@x.example"),
        ('a.example,b.example, "Best" <y@deals.example>', "a.example b.example y@deals.example"),
        ("a.example b.example\r\n\r\nA.example\n<j@x.example>", "a.example b.example j@x.example"),
        (
            "*@a.example, @b.example, .c.example, *@*.d.example, <e.example.>",
            ".example ".join("abcde") + ".example",
        ),
        ("x@BÜCHER.example, straße.example", "x@xn--bcher-kva.example xn--strae-oqa.example"),
        ("*.shop, *@*.co.uk, *.рф", "shop co.uk xn--p1ai"),
    ],
)
def test_a_pasted_sender_is_its_address(pasted, entries):
    assert read_entries(pasted) == entries.split()


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (["192.0.2.7", "192.0.2.0/24", "192.0.2.*", "[2001:db8::1]", "a.example, ::1"], r"\[\[rules\]\]"),
        (["Best", ".shop", "*@com", "co.uk", "github.io", "рф", "Amazon.com, Inc."], r"write \*\."),
        (["a.example, Best Shop <y@deals.example>", "amazon.com x@evil.example"], "may be a domain"),
        (["A <a@x.example> B <b@x.example>"], "more than one address"),
        (["From: a@x.example\nTo: Bob <bob@example.com>"], "From line alone"),
        (["Best Shop", "Amazon.com <>", "Shop <@amazon.com>", "Shop <*.com>"], "expected an address"),
        (["https://a.example/x", "news*@a.example", "a@b@c.example", "a..example"], "expected an address"),
        (["a\0b.example", "*", "x@", f"{'x' * 250}@a.example", "\ud800@a.example"], "expected an address"),
        (['"' * 200_000, "(" * 200_000, "a" + "\n<" * 100_000], "too long|expected an address"),
    ],
)
def test_what_could_not_work_or_was_hardly_meant_is_refused(texts, said):
    for text in texts:
        with pytest.raises(SpamdError, match=said):
            read_entries(text)


def reason(node, sender):
    raw = f"From: {sender}\n\nHello".encode()
    return judge(evidence_of(raw), [BOB], node.model, node.settings)[0].reason


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    ("domain", "in_dns", "another"),
    [
        ("bücher.example", "xn--bcher-kva.example", "bucher.example"),
        ("straße.example", "xn--strae-oqa.example", "strasse.example"),
        ("пример.рф", "xn--e1afmkfd.xn--p1ai", "xn--80a.xn--p1ai"),
    ],
)
def test_an_international_domain_matches_its_mail(node, domain, in_dns, another, is_old):
    if is_old:
        preferences.apply(node, BOB, {domain: False})
    else:
        preferences.set_listed(node, BOB, [domain], False)
    found = [reason(node, f"x@{one}") for one in (domain, in_dns, f"mail.{in_dns}", another)]
    assert found == [*["block-list"] * 3, "not-ready"]
    preferences.set_listed(node, BOB, [in_dns], True)
    assert preferences.of(node, BOB).lists == {in_dns: True}


def test_a_notice_says_what_else_bears_on_the_sender(make_node, dns):
    def said(mailbox, text, state):
        done = preferences.set_listed(node, mailbox, [text], state)
        return " ".join(list_notices.account(node, done) + list_notices.warnings(node, done))

    node = make_node(dns__servers=dns.address)
    assert "if SPF or DKIM authenticates it and no program" in said(BOB, "help@shop.example", True)
    assert "Still allowed, as the more exact entry: help@shop.example." in said(BOB, "shop.example", False)
    assert said(BOB, "shop.example", False).startswith("Already blocked: shop.example.")
    assert "help@shop.example is still blocked, by shop.example." in said(BOB, "help@shop.example", None)
    assert "No longer blocked: shop.example." in said(BOB, "shop.example", True)
    assert "A user's own lists come first." in said("", "*.example", False)
    assert "still blocked, by *.example on the site's list" in said(BOB, "shop.example", None)
    assert "Anybody can get an address at gmail.com" in said(BOB, "gmail.com", True)
    assert "j.example and 2 more." in said(BOB, ",".join(f"{one}.example" for one in "abcdefghijkl"), False)


def test_full_lists_refuse_more_and_can_still_be_changed(node, monkeypatch):
    monkeypatch.setattr(preferences, "MAX_ENTRIES", 2)
    preferences.set_listed(node, BOB, ["a.example, b.example"], False)
    with pytest.raises(SpamdError, match="at most 2"):
        preferences.set_listed(node, BOB, ["c.example"], False)
    preferences.set_listed(node, BOB, ["a.example"], True)
    assert preferences.of(node, BOB).lists == {"a.example": True, "b.example": False}


def test_a_command_says_what_it_stored_and_how_to_undo_it(site, node):
    allowed = site.attempt("allow", "--user", BOB, "o'neil@x.example")
    assert "no effect on arriving mail" in allowed.stderr and "let through" not in allowed.stdout
    said = site.run("block", "--user", BOB, "Best Shop <y@deals.example>, o'neil@x.example")
    assert said.startswith(f"Blocked y@deals.example and o'neil@x.example for {BOB}.")
    assert site.check(mail("Hi", sender="y@deals.example"), BOB)["reason"] == "block-list"
    for command in said.partition("To undo: ")[2].split(" && "):
        site.run(*shlex.split(command)[1:])
    assert preferences.of(node, BOB).lists == {"o'neil@x.example": True}


def test_one_bad_line_is_named_and_nothing_is_stored(site, node):
    (site.folder / "list").write_text("a.example\r\n# ours\r\n192.0.2.7\r\n")
    refused = site.attempt("allow", "--file", "list")
    assert refused.returncode and "list, line 3" in refused.stderr and "docs/rules.md" in refused.stderr
    assert preferences.everyones(node) == {}
    assert "such as 0.95, not 95" in site.attempt("thresholds", "--quarantine", "95").stderr


def test_entries_that_would_be_refused_today_work_and_can_be_removed(site, node):
    old = ["shop", "192.0.2.7", "bücher.example", "co.uk"]
    stored.set_list_entries(node.database, "", old, False)
    assert site.check(mail("Hi", sender="x@best.shop"))["reason"] == "block-list"
    assert "*.shop" in site.run("preferences")
    site.run("unlist", "shop", "192.0.2.7", "xn--bcher-kva.example", "*.co.uk")
    assert preferences.everyones(node) == {}
