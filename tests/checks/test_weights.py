"""What the shipped weights make of whole messages, at a site with no labels."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.config import Settings
from spamd.evaluation.replay import scratch_site
from spamd.judging.verdict import Category
from spamd.model import signals
from spamd.model.bayes import CAUGHT
from spamd.model.priors import PRIORS
from tests.checks.offline import FAILED, LISTED, PASSED, TEXT, USER, evidence_with, letter

ROOM = 1.0  # log-odds
NO_POLICY = ("spf.pass", "dkim.pass", "dmarc.none", "auth.pass")
BARE = (*FAILED, "client.no-name")
TRACKED = ["https://a.us4.list-manage.com/track/click?u=1", "https://www.facebook.com/a"]
NOBODY = "undisclosed-recipients:;"

ORDINARY = {
    "a friend": letter("Ann Reed <ann.reed@gmail.com>"),
    "a colleague elsewhere": letter("Wei Zhang <wz@northwind.example>"),
    "a shop": letter("Green Fields <hello@greenfields.example>", links=["https://greenfields.example/"]),
    "a newsletter": letter("Oak School <office@oakschool.example>", links=TRACKED),
    "a bank": letter("Chase <no.reply.alerts@chase.com>", "Your statement", links=["https://chase.com/"]),
    "a receipt": letter("Amazon.com <auto-confirm@amazon.com>", "Ordered: Samsung TV", links=TRACKED),
    "a shared file": letter('"Ann Reed (via Google Drive)" <drive-shares-noreply@google.com>'),
    "a club, through a service": letter(
        "Oak Rowers <oak.gmail.com@send.mailchimpapp.net>", reply_to="o@gmail.com"
    ),
    "a person called Chase": letter("Chase Norton <chase@northwind.example>"),
    "Japanese": letter("山田 太郎 <yamada@northwind.co.jp>", "会議の件", "来週の会議についてご連絡します。"),
}
UNUSUAL = {
    "a small domain with nothing set up": (letter(), BARE),
    "the same, with a bad greeting": (letter(), (*FAILED, "client.no-name", "client.bad-helo")),
    "the same, with a terse note": (letter(text="Look", links=["https://reed.example/a"]), BARE),
    "the same, writing to all parents": (letter(to=NOBODY), BARE),
    "the same, with a new subject": (letter(subject="Re: your call"), BARE),
    "forwarded": (letter(), ("spf.fail", "dkim.pass", "dmarc.pass", "auth.pass")),
    "forwarded, and not signed": (letter(), ("spf.fail", "dkim.none", "dmarc.fail", "auth.fail")),
    "a list": (
        letter(to="sail@lists.example", reply_to="sail@lists.example", links=["https://a.example"]),
        LISTED,
    ),
    "a user's own post": (letter(USER, to="sail@lists.example"), LISTED),
    "a rewritten post": (letter(f'"{USER} via Sail" <sail@lists.example>', reply_to=USER), NO_POLICY),
    "a party": (letter("Ann Reed <sunny77@gmail.com>", "PARTY ON SATURDAY", to=NOBODY), PASSED),
    "a link from a phone": (letter("Ann <ann@gmail.com>", text="Look", links=["https://t.co/a"]), PASSED),
    "a forwarded receipt": (letter("Ann <a@gmail.com>", "Fwd: Your Netflix bill", "© 2026 Netflix"), PASSED),
    "a coach": (letter("Oak Soccer Team <oaksoccer@gmail.com>", to=NOBODY), PASSED),
    "a parents' group": (
        letter("Oak PTA <info@oakpta.example>", reply_to="jo@gmail.com", links=TRACKED),
        NO_POLICY,
    ),
    "a dentist's software": (
        letter(
            "Smile Dental <no-reply@remindly.example>",
            reply_to="a@smile.example",
            links=["https://rmd.example"],
        ),
        PASSED,
    ),
    "a dealer": (letter("Samsung Repairs Leeds <shop@fixers.example>", "Your Samsung is ready"), NO_POLICY),
    "a brand's lesser domain": (letter("Costco <a@costcophoto.example>", links=TRACKED), PASSED),
    "a shop with a new ending": (letter("Fern <hello@fern.shop>", links=["https://fern.shop/"]), NO_POLICY),
    "a small firm's tenant": (letter("Ann Reed <ann@reedlaw.onmicrosoft.com>"), NO_POLICY),
    "a sign-up": (
        letter("Fern <hi@fern.example>", f"Confirm {USER}", "Hi", ["https://fern.example/"]),
        PASSED,
    ),
    "a shop with flowers": (
        letter("Fern \U0001f338 <hi@fern.example>", "SPRING SALE TODAY", links=TRACKED),
        PASSED,
    ),
}
FORGED = {
    "a rejected domain": (letter(), ("spf.fail", "dmarc.fail", "auth.fail", "auth.reject")),
    "the site's domain": (letter("ceo@harbour.example", list_id="<a.example>", in_reply_to="<1@a>"), FAILED),
    "a local name": (letter('"ceo@harbour.example" <ceo@reed.example>'), (*PASSED, "dnsbl.trusted")),
}
SPAM = {
    "a look-alike": letter("Ann Reed <ann@harb0ur.example>"),
    "a brand": letter("Costco Rewards <hello@walrus.example>", links=["https://walrus.example/a"]),
    "a disguised brand": letter("P\u0430yPal <paypal@walrus.example>"),
    "a throw-away domain": letter("Home Cover <kqzvbtrx@walrus.icu>", links=["https://walrus.icu/a"]),
    "a tenant": letter("Lucky Spins <noreply@a1.firebaseapp.com>", links=["https://bit.ly/a"]),
    "an inheritance": letter("Mrs Ada Obi <kc4471@gmail.com>", to=NOBODY, reply_to="ada@outlook.com"),
}


@pytest.fixture(scope="module")
def empty_site():
    with scratch_site(Settings()) as scratch:
        yield scratch


def weight(message, found):
    return sum(PRIORS.get(name, 0) for name in set(evidence_with(message, found).signal_names))


@pytest.mark.parametrize("message", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_mail_weighs_nothing(message):
    assert weight(message, PASSED) <= 0


@pytest.mark.parametrize(("message", "found"), UNUSUAL.values(), ids=UNUSUAL)
def test_unusual_honest_mail_stays_ham_with_room_to_spare(message, found):
    assert signals.alone(weight(message, found)) <= CAUGHT - ROOM


@pytest.mark.parametrize(("message", "found"), FORGED.values(), ids=FORGED)
def test_a_forgery_is_caught_whatever_its_words(empty_site, message, found):
    assert empty_site.judge(evidence_with(message, found)).category is not Category.HAM
    assert signals.joined(-30, weight(message, found)) >= CAUGHT


@pytest.mark.parametrize("message", SPAM.values(), ids=SPAM)
def test_spam_is_caught_although_its_domain_passes(empty_site, message):
    assert empty_site.judge(evidence_with(message, PASSED)).category is not Category.HAM


def test_a_failed_check_weighs_nothing():
    assert [name for name in PRIORS if name.endswith(("temperror", "timeout", "unread"))] == []


PIECES = st.lists(
    st.sampled_from(
        [*'<>"@.,:-/%[]\\ \u0430\u200b\ufdfa\xa8山', "xn--", "PayPal", "harbour.example", "0x1", "via ", "©"]
    ),
    max_size=12,
).map("".join)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(PIECES, PIECES, PIECES)
def test_no_text_breaks_a_check_and_each_signal_has_a_weight(name, domain, other):
    links = [(f"http://{domain}", other), (f"http://{other}", f"www.{domain}")]
    message = letter(f"{name} <a@{domain}>", other, f"{other} {TEXT}", links, reply_to=name)
    for signal in evidence_with(message).signals:
        assert signal.name in PRIORS
        assert signal.detail.endswith(".")


def test_having_nothing_set_up_does_not_flag_words_that_say_nothing():
    assert signals.joined(0, weight(letter(), (*BARE, "client.bad-helo"))) < CAUGHT
