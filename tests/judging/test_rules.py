"""The administrator's rules, and programs, on the way of live mail."""

import random
import re
from pathlib import Path

import pytest

from spamd import SpamdError
from spamd.admin.preferences import set_listed
from spamd.config import load_settings
from spamd.judging.classes import Scale
from spamd.judging.grounds import in_words
from spamd.judging.verdict import Reason
from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.mail.excerpt import GTUBE
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from tests.support import letter, made_up, mail, near_copy, with_file

BOB, STRANGER, RELAY = "bob@example.com", "192.0.2.7", "198.51.100.1"
SITE = f'own_networks = ["{RELAY}", "10.9.0.0/16"]\n[users]\ndefault_domain = "example.com"\n'


def received(address):
    return f"Received: from a.test (unknown [{address}])\r\n\tby mx with ESMTP id 1; date\r\n".encode()


@pytest.fixture
def ruled(site, make_filter):
    def make(*rules, **settings):
        text = SITE + "".join(f"[[rules]]\n{rule}\n" for rule in rules)
        (site.folder / "spamd.toml").write_text(text, "utf-8")
        spamd = make_filter(**settings)
        spamd.pipeline = Pipeline(spamd.node, Counters())

        async def receive(raw, *to, client=STRANGER, sender="bounce@lists.example", login=""):
            recipients = tuple(map(Recipient, to or [BOB]))
            envelope = Envelope(sender, recipients, client=client, login=login, via=Via.MILTER)
            verdicts = [one.verdict for one in (await spamd.pipeline.run(raw, envelope)).outcomes]
            return verdicts if len(to) > 1 else verdicts[0]

        spamd.receive = receive
        return spamd

    return make


def sent_by(sender):
    return mail("Hello", sender=sender)


def about(subject):
    return mail("Hello", subject)


def linking(link):
    return mail(f"Look at {link} now")


def marked(**headers):
    return mail("Hello", **headers)


# A condition, mail that meets it, and mail that does not.
CONDITIONS = [
    ('sender = "Ann@Example.ORG"', [sent_by("ANN+x@example.org")], [sent_by("joann@example.org")]),
    (
        'sender = "ann@example.org"',
        [],
        [sent_by("ann@example.org.evil.test"), sent_by('"ann@example.org" <x@y.test>')],
    ),
    ('sender = "shop.test"', [sent_by("a@shop.test"), sent_by("a@x.shop.test")], [sent_by("a@myshop.test")]),
    ('sender = "@shop.test"', [sent_by("a@shop.test")], [sent_by("shop.test@other.test")]),
    ('sender = "news-*@*.test"', [sent_by("news-7@a.test")], [sent_by("news@a.test")]),
    ('sender = "bücher.test"', [sent_by("a@xn--bcher-kva.test")], [sent_by("a@bucher.test")]),
    ('sender = "lists.example"', [sent_by("the-envelope@counts.test")], []),
    (
        'sender = ["a@one.test", "two.test"]',
        [sent_by("a@one.test"), sent_by("b@two.test")],
        [sent_by("b@one.test")],
    ),
    ('subject = "unpaid*invoice"', [about("Re: UNPAID  big Invoice 7")], [about("invoice unpaid")]),
    ('subject = "größe (1+1)?"', [about("GRÖßE (1+1)?")], [about("größe 11")]),
    (
        'subject = "parcel"',
        [about("𝐩𝐚𝐫𝐜𝐞𝐥"), about("par\u200bcel"), about("x " * 300 + "parcel")],
        [about("par cel")],
    ),
    (
        "subject = '/^order \\d{5}$/'",
        [about("Order 12345")],
        [about("Order 123456"), about("Re: order 12345")],
    ),
    (
        'list = "dev@lists.test"',
        [marked(List_Id="Dev <dev.lists.test>")],
        [marked(List_Id="<webdev.lists.test>")],
    ),
    ('header = "X-Spam-Level: ****"', [marked(X_Spam_Level="*****")], [marked(X_Spam_Level="***")]),
    ('header = "X-Spam-Status: yes"', [marked(X_Spam_Status="Yes")], [marked(X_Spam_Status="No, BAYES_00")]),
    ('subject = "***SPAM***"', [about("***spam*** Hi")], [about("Our spam filter")]),
    ('subject = "*cial"', [about("Special"), b"Subject: a\r\nSubject: Social\r\n\r\nHi"], [about("Hi")]),
    (
        'link = "bad.test"',
        [linking("WWW.bad.test"), linking("https://safe.test/?url=https%3A%2F%2Fbad.test%2Fa&x=1")],
        [linking("www.notbad.test")],
    ),
    ('header = "X-Campaign"', [marked(x_campaign="1")], [marked(X_Campaigns="1"), mail("X-Campaign: 1")]),
    ('header = "X-Mailer: blaster"', [marked(X_Mailer="Ünï Blaster 9")], [marked(X_Other="blaster")]),
    (
        'header = "X-Spam-Status >= 6"',
        [marked(X_Spam_Status="Yes, score=6.0 required=5"), marked(X_Spam_Status="12")],
        [marked(X_Spam_Status="No, score=-7.2 required=9"), marked(X_Spam_Status="none"), marked()],
    ),
    (
        'link = "evil.test"',
        [linking("https://evil.test"), linking("HTTP://bank.test@www.Evil.test:81/x")],
        [linking("https://evil.test.example/"), linking("https://a.test/evil.test")],
    ),
    ('attachment = "*.iso"', [with_file("A.ISO"), with_file("a.iso. ")], [with_file("a.iso.txt"), marked()]),
    ('attachment = ".one"', [with_file("notes.one")], [with_file("alone")]),
    ('signal = "gtube.*"', [mail(GTUBE)], [marked()]),
    (
        'subject = "a"\nsender = "shop.test"',
        [mail("", "a", "x@shop.test")],
        [about("a"), mail("", "b", "x@shop.test")],
    ),
]


@pytest.mark.parametrize(("condition", "meeting", "others"), CONDITIONS, ids=[row[0] for row in CONDITIONS])
async def test_a_condition(ruled, condition, meeting, others):
    spamd = ruled(f'{condition}\nclass = "spam"')
    met = [(await spamd.receive(raw)).reason == "rule" for raw in meeting + others]
    assert met == [True] * len(meeting) + [False] * len(others)


@pytest.mark.parametrize(
    ("network", "client", "headers", "is_met"),
    [
        ("192.0.2.0/24", STRANGER, b"", True),
        ("192.0.2.0/24", "203.0.113.1", received(STRANGER), False),
        ("192.0.2.0/24", RELAY, received(STRANGER), True),
        ("192.168.1.20", "192.168.1.20", b"", True),
        ("10.9.0.0/16", "10.9.0.5", b"", True),
        ("10.9.0.0/16", RELAY, received("10.9.0.5"), True),
        ("10.9.0.0/16", "10.9.0.5", received(STRANGER), False),
        ("10.9.0.0/16", "10.9.0.5", b"Received: somehow\r\n", False),
        ("2001:db8::/32", "2001:db8::25", b"", True),
        ("::/0", STRANGER, b"", False),
    ],
)
async def test_the_client_is_whoever_handed_it_to_the_site(ruled, network, client, headers, is_met):
    spamd = ruled(f'client = "{network}"\nclass = "ham"')
    verdict = await spamd.receive(headers + mail(GTUBE), client=client)
    assert verdict.category == ("ham" if is_met else "spam")


async def test_postmaster_is_unfiltered_and_the_person_behind_it_is_not(ruled, tmp_path):
    (tmp_path / "aliases").write_text("postmaster bob\n")
    spamd = ruled('recipient = "postmaster@"\nclass = "ham"', users__alias_file=tmp_path / "aliases")
    spamd.mark("spam", mail(letter(1)), BOB)
    addresses = "postmaster@example.com", "Postmaster", "postmaster+x@other.test", BOB
    verdicts = await spamd.receive(mail(near_copy(letter(1)) + GTUBE), *addresses)
    assert [verdict.category for verdict in verdicts] == ["ham", "ham", "ham", "spam"]
    assert not spamd.pipeline.decision_log.sample, "it would settle as ham"
    both = Envelope("ann@example.org", (Recipient("postmaster"), Recipient("carol")))
    assert (await spamd.pipeline.run(mail(GTUBE), both)).mildest.action == "tag"


async def test_the_first_rule_with_a_class_decides_and_a_users_own_label_comes_before_it(ruled):
    spamd = ruled(
        'subject = "hi"\npoints = 50',
        'name = "wave"\nsubject = "hi"\nclass = "quarantine"',
        'subject = "hi"\nclass = "spam"',
    )
    verdict = await spamd.receive(raw := about("hi"))
    assert (verdict.category, verdict.reason) == ("quarantine", "rule")
    assert in_words(verdict) == ['The administrator\'s rule "wave" puts it in the quarantine class.']
    spamd.mark("ham", raw, BOB)
    assert [one.category for one in await spamd.receive(raw, BOB, "carol")] == ["ham", "quarantine"]


@pytest.mark.parametrize("is_trained", [False, True])
async def test_points_add_up_and_move_the_score_by_as_much(ruled, is_trained):
    spamd = ruled(
        'header = "X-Up >= 1"\npoints = 0.5',
        'header = "X-Up >= 2"\npoints = 1',
        'header = "X-Up > 9"\npoints = 60',
    )
    spamd.train() if is_trained else None
    one, two, ten = [await spamd.receive(b"X-Up: %d\r\n" % n + made_up(False, 999)) for n in (1, 2, 10)]
    assert two.points - one.points == pytest.approx(1, abs=0.11)
    assert (two.category, two.reason) == ("ham", "model" if is_trained else "not-ready")
    assert in_words(two)[1:] == [
        'The administrator\'s rule "1" adds +0.5 points.',
        'The administrator\'s rule "2" adds +1 points.',
    ]
    assert (ten.category, ten.reason) == ("spam", "rule")


def test_negative_points_never_make_it_worse():
    scale = Scale(0.9, 0.95, is_ready=False)
    assert scale.with_points(scale.scored(0.985, Reason.SIGNALS), -1, weight=9).category == "quarantine"


async def test_negative_points_rescue_mail(ruled):
    spamd = ruled(f'client = "{STRANGER}"\npoints = -60').train()
    assert (await spamd.receive(made_up(True, 999)))[:3:2] == ("ham", "rule")
    assert (await spamd.receive(made_up(True, 999), client="192.0.2.8")).category == "spam"


async def test_a_rule_that_favours_a_sender_goes_by_from_alone(ruled):
    spamd = ruled('sender = "supplier.test"\nforgeable = true\nclass = "ham"')
    assert (await spamd.receive(mail(GTUBE, sender="a@supplier.test"))).category == "ham"
    assert (await spamd.receive(mail(GTUBE), sender="a@supplier.test")).category == "spam"


async def test_outgoing_mail_meets_no_rule_and_may_hold_programs(ruled):
    spamd = ruled('subject = "file"\nclass = "spam"')
    assert (await spamd.receive(with_file("setup.exe"), login="carol")).category == "ham"


async def test_a_program_leaves_the_ham_class_whatever_speaks_for_it(ruled):
    spamd = ruled(
        'recipient = "dev@"\nsignal = "attachment.program"\nforgeable = true\nclass = "ham"',
        authentication__server_id="mx",
    ).train()
    signed = {"Authentication-Results": "mx; dkim=pass header.d=example.org"}
    spamd.mark("ham", with_file("a.txt", letter(1), **signed), BOB)
    set_listed(spamd.node, BOB, ["example.org"], True)
    raw = with_file("invoice.pdf.exe", letter(1), **signed)
    assert spamd.says(with_file("fix.patch", letter(1), **signed), BOB) == ("ham", "allow-list")
    assert spamd.says(raw, BOB) == ("quarantine", "program")
    first, second = in_words(spamd.verdict(raw, BOB))
    assert "invoice.pdf.exe" in first and second.startswith("example.org is on this user's allow list, but")
    assert (await spamd.receive(raw, "dev@example.com")).category == "ham"
    set_listed(spamd.node, "carol@example.com", ["example.org"], False)
    assert spamd.says(raw, "carol") == ("spam", "block-list")
    spamd.mark("ham", raw, BOB)
    assert spamd.says(raw, BOB)[0] == "ham"


@pytest.mark.parametrize(
    ("entry", "results", "why"),
    [
        (
            "example.org",
            "spf=fail smtp.mailfrom=example.org; dkim=none; dmarc=fail header.from=example.org",
            "neither SPF nor DKIM",
        ),
        ("example.org", "none", "not authenticated"),
    ],
)
def test_an_allow_entry_that_did_not_apply_is_named_with_the_cause(spamd, entry, results, why):
    set_listed(spamd.node, BOB, [entry], True)
    raw = f"Authentication-Results: mx.example.com; {results}\r\n".encode() + received(STRANGER) + mail("Hi")
    remark = in_words(spamd.verdict(raw, BOB))[-1]
    assert remark.startswith(f"{entry} is on this user's allow list, but") and why in remark


async def test_an_allow_entry_for_the_envelope_alone_is_named_too(ruled):
    spamd = ruled()
    set_listed(spamd.node, "", ["lists.example"], True)
    assert "only the envelope's sender" in in_words(await spamd.receive(marked()))[-1]


async def test_an_expression_that_would_backtrack_for_ages_ends(ruled):
    spamd = ruled("subject = '/(a+)+$/'\nclass = 'spam'", "subject = '*a*a*a*a*a*a*a*a*a*b'\nclass = 'spam'")
    assert (await spamd.receive(b"Subject: " + b"a" * 1900 + b"!\r\n\r\nHi")).category == "ham"


async def test_many_rules_find_what_a_plain_search_finds(ruled):
    chance = random.Random(1)
    wanted = [(f"w{chance.randrange(9)}", f"d{chance.randrange(9)}.test") for _ in range(200)]
    spamd = ruled(*(f'subject = "{word}"\nsender = "{domain}"\npoints = 0.01' for word, domain in wanted))
    for word, domain in wanted[:20]:
        verdict = await spamd.receive(mail("Hi", word, f"a@{domain}"))
        names = [remark.split('"')[1] for remark in verdict.remarks]
        assert names == [str(place) for place, one in enumerate(wanted, 1) if one == (word, domain)]


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ('class = "spam"', "expected a condition"),
        ('subject = "x"', "either class or points"),
        ('subject = "x"\nclass = "spam"\npoints = 1', "either class or points"),
        ('subject = "x"\nclass = "junk"', "class: Input should be 'ham', 'quarantine' or 'spam', not 'junk'"),
        ('subjekt = "x"\nclass = "spam"', "subjekt: unknown key; expected one such as subject"),
        ('subject = ""\nclass = "spam"', "subject: expected a pattern"),
        ('subject = "*"\nclass = "spam"', "subject: expected a pattern that does not match everything"),
        ('subject = []\nclass = "spam"', "subject: expected a pattern in quotes"),
        (
            'subject = ["ok", "/(/"]\nclass = "spam"',
            "subject: expected RE2's syntax (missing ): (), not '/(/'",
        ),
        ("subject = '/(a)\\1/'\nclass = 'spam'", "RE2's syntax"),
        ('subject = "/a|/"\nclass = "spam"', "does not match everything"),
        ('sender = "Ann <ann@example.org>"\nclass = "spam"', "sender: expected one address or domain"),
        ('recipient = "postmaster"\nclass = "ham"', "recipient: expected one address or domain"),
        ('client = "mx.example.org"\nclass = "ham"', "client: expected an IP address or a network"),
        ('link = "https://evil.test/x"\nclass = "spam"', "link: expected a domain"),
        ('attachment = "iso"\nclass = "spam"', "such as *.iso"),
        ('header = "X-Score => 5"\npoints = 1', "header: expected `Name`"),
        ('signal = "dmarc.fial"\npoints = 1', "signal: expected a signal, such as dmarc.fail"),
        ('sender = "ann@example.org"\nclass = "ham"', "can have that sender"),
        ('header = "X-Ok"\nsignal = "auth.pass"\npoints = -5', "can have that header"),
        ('sender = "billing@"\nsignal = "auth.pass"\nclass = "ham"', "can have that sender"),
        ('sender = "*shop.test"\nsignal = "auth.pass"\nclass = "ham"', "can have that sender"),
        ('signal = "auth.pass"\nclass = "ham"', "can have that signal"),
        ('signal = "dmarc.fai?"\npoints = 1', "expected a signal"),
        ('attachment = "*.{iso,img}"\npoints = 1', "write several as"),
        ('subject = "x"\npoints = nan', "points"),
    ],
)
def test_a_mistake_is_named_with_its_rule(tmp_path, rule, problem):
    path = tmp_path / "spamd.toml"
    path.write_text(f'[[rules]]\nsubject = "fine"\npoints = 1\n[[rules]]\nname = "mine"\n{rule}\n')
    with pytest.raises(SpamdError) as caught:
        load_settings(path, {})
    assert "rule 2 ('mine'): " in str(caught.value) and problem in str(caught.value)


def test_rules_as_people_save_them(tmp_path):
    path = tmp_path / "spamd.toml"
    path.write_bytes(
        b'\xef\xbb\xbf[[Rules]]\r\n\r\nSender = " A@b.test "\r\nSignal = "AUTH.pass"\r\nCLASS = "Ham"\r\n'
    )
    assert load_settings(path, {}).rules[0].category == "ham"
    path.write_text('[rules]\nsubject = "x"\npoints = 1\n')
    with pytest.raises(SpamdError, match="double brackets"):
        load_settings(path, {})


def test_the_manuals_rules_are_valid(tmp_path):
    blocks = re.findall(r"```toml\n(.*?)```", Path("docs/rules.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "spamd.toml").write_text("".join(blocks))
    assert len(load_settings(tmp_path / "spamd.toml", {}).rules) == 6
