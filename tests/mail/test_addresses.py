import random
from email.headerregistry import Address

import pytest

from spamd.mail.addresses import MAX_CHARS, read_mailbox, spellings
from tests.support import letter, mail

EVE = "eve@evil.example"


@pytest.mark.parametrize(
    "header",
    [
        "Eve@Evil.Example",
        "Eve\n <eve@evil.example>",
        'Offers on 32" screens <eve@evil.example>',
        '"Eve <eve@evil.example>',
        '"Eve"" <eve@evil.example>',
        '"Eve\\" <eve@evil.example>',
        '32" <"eve"@evil.example>',
        "Last chance :( <eve@evil.example>",
        '<"eve"@evil.example>',
        '"eve"@evil.example',
        'Eve <"eve@evil.example">',
        "<eve@evil.example.>",
        "eve@evil.example.",
        "<eve(one)@(two (nested))evil.example(three)>",
        "eve(one)@evil.example",
        "< eve @ evil . example >",
        "<@relay.example,@other.example:eve@evil.example>",
        "Eve <eve@evil.example",
        "Eve <<eve@evil.example>>",
        "Eve, Sales <eve@evil.example>",
        "Eve <>, eve@evil.example",
        "Team: eve@evil.example, ann@example.org;",
        "Eve <eve@evil.example>, Ann <ann@example.org>",
        "<eve@ev\u200bil.example>",
        "<eve@ｅｖｉｌ。example>",
        "boss@bank.example <eve@evil.example>",
        "<boss@bank.example> <eve@evil.example>",
        '"\\" <boss@bank.example>," <eve@evil.example>',
        "=?utf-8?q?<boss@bank.example>,?= <eve@evil.example>",
        "eve@evil.example (a (b) \\) <boss@bank.example>)",
        '32" <eve@evil.example> (<boss@bank.example>)',
        '<eve@evil.example> "<boss@bank.example>"',
        f"<eve@evil.example> ({'x' * 5000} <boss@bank.example>)",
        f'"{"x" * 5000}" <eve@evil.example>',
        "(" * 30_000 + ")" * 30_000 + "eve@evil.example",
        '\\"' * 30_000 + "<eve@evil.example>",
    ],
    ids=lambda header: ascii(header[:50]),
)
def test_the_address_is_the_one_that_a_reader_is_shown(header):
    assert read_mailbox(header).address == EVE


@pytest.mark.parametrize(
    "header",
    [
        "",
        "Bank",
        '"boss@bank.example"',
        '"<boss@bank.example>"',
        "boss@bank.example <>",
        "Bank,(<boss@bank.example>)",
        "=?utf-8?q?boss@bank.example?=",
    ],
)
def test_a_name_or_a_comment_never_passes_for_the_address(header):
    assert read_mailbox(header).address == ""


@pytest.mark.parametrize(
    "address",
    [
        '"boss@bank.example"@evil.example',
        "@evil.example",
        f"{'(' * 900}@evil.example",
        f"{'x' * 900}@evil.example",
        f"x@{'a.' * 900}evil.example",
    ],
    ids=len,
)
def test_an_odd_address_keeps_its_domain(address):
    read = read_mailbox(f"<{address}>").address
    assert len(read) <= MAX_CHARS
    assert read.rpartition("@")[2].endswith("evil.example")


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ('"Lee, \\"Ann\\"" <a@b>', 'Lee, "Ann"'),
        ("=?utf-8?q?M=C3=BCller?=\n GmbH <a@b>", "Müller GmbH"),
        ('32" screens <a@b>', '32" screens'),
        ('"Bank" <>', "Bank"),
        ("a@b", ""),
    ],
)
def test_the_display_name_is_given_too(header, name):
    assert read_mailbox(header).name == name


def test_what_the_standard_library_writes_is_read_back():
    chance = random.Random(0)
    for _ in range(2000):
        name = "".join(chance.choices('ab"\\()<>@,;:.é', k=chance.randrange(9)))
        written = Address(name, chance.choice(["a", "a.b+c", "a b", "a@b", "a(b"]), "example.org")
        read = read_mailbox(str(written))
        assert (read.name, read.address) == (name, written.addr_spec), str(written)


def test_any_header_gives_a_short_printable_address_or_none():
    chance = random.Random(0)
    pieces = [*'a@."\\()<>,;:[] \n\0\x1bß。', "=?utf-7?q?", "?=", "xn--", "@a"]
    for _ in range(5000):
        read = read_mailbox("".join(chance.choices(pieces, k=chance.randrange(14))))
        assert (read.address + read.name).isprintable()
        assert not read.address or read.address in spellings(read.address)


@pytest.mark.parametrize("blocked", ["bücher.example", "xn--bcher-kva.example", "x@bücher.example"])
def test_a_block_holds_however_the_address_is_spelled(site, blocked):
    site.run("block", blocked)
    for sender in ('9" <x@BÜCHER.example.>', '<"x"(y)@xn--bcher-kva.example>'):
        (site.folder / "one").write_bytes(b"From: %s\n%s" % (sender.encode(), mail(letter(1))))
        assert '"block-list"' in site.run("check", "--json", "one")
