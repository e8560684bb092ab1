"""What a report does, and what it leaves alone, under the default settings."""

import json
import re
import textwrap
from email import message_from_bytes
from email.policy import SMTP

import pytest

from spamd.cache import profiles
from spamd.learning import labels
from spamd.records import Label, Source
from spamd.store import labels as stored
from tests.judging.notices import BANNER, FOOTER, LURE, SHARED, THREAD, code, invitation, post, proven
from tests.judging.test_judge import text_of
from tests.mail.attachments import files
from tests.support import evidence_of, letter, made_up, mail, near_copy


@pytest.fixture
def spamd(make_filter):
    return make_filter()


def issue(number, sender="news@shop.example", subject="", **headers):
    headers = headers or {"List_Unsubscribe": "<mailto:leave@shop.example>"}
    return proven(
        mail(text_of(made_up(False, 500 + number)), subject or f"Issue {number}", sender, **headers)
    )


@pytest.mark.parametrize("kind", SHARED)
@pytest.mark.parametrize("reporter", ["bob", ""])
def test_what_spam_shares_with_honest_mail_makes_no_copy(spamd, kind, reporter):
    spam, next_spam, honest = SHARED[kind]()
    spamd.mark("spam", spam, reporter)
    assert spamd.says(next_spam, "bob") == ("spam", "near-copy")
    assert spamd.verdict(honest, "bob").category == "ham"


def test_a_footer_that_the_sites_ham_has_makes_no_copy_either_way(spamd):
    def noted(text, sender="ann@example.org"):
        return mail(f"{text}\n\n{FOOTER}", "Note", sender)

    ham = [evidence_of(noted(text_of(made_up(False, seed)))) for seed in range(20)]
    labels.add(spamd.node, [Label.of(one, "", False, Source.TRAIN, 0) for one in ham])
    spamd.mark("spam", noted("Buy me five gift cards quickly"), "bob")
    spamd.mark("ham", noted("Sandwiches are in the kitchen"), "bob")
    assert spamd.says(noted("Buy me five gift cards", "x@free.example"), "bob") == ("spam", "near-copy")
    assert spamd.verdict(noted("The lorry comes at nine"), "bob").reason == "not-ready"


def test_a_lure_that_poses_as_a_quotation_is_still_caught(spamd):
    quoted = "\n".join(f"> {line}" for line in re.findall(".{1,60}", letter(1)))
    spamd.mark("spam", mail(f"Hi\n\n{quoted}"), "bob")
    assert spamd.says(mail(f"Hello\n\n{quoted}", sender="x@other.example"), "bob") == ("spam", "near-copy")


@pytest.mark.parametrize(
    ("form", "sender"),
    [
        ("{greeting}\n\n> {lure}", "x@other.example"),
        ("{greeting}\n\n{lure}. Learn more. Contact us. All rights reserved.", "x@other.example"),
        ("{greeting}\n\n{lure}", "mailer-daemon@other.example"),
    ],
)
def test_a_disguise_does_not_hide_the_lure(spamd, form, sender):
    spamd.mark(
        "spam", mail(form.format(greeting="Please read this today.", lure=letter(1)), sender=sender), "bob"
    )
    copy = mail(form.format(greeting="Sending it once more.", lure=letter(1)), sender=sender)
    assert spamd.says(copy, "bob") == ("spam", "near-copy")


@pytest.mark.parametrize(
    "form", [f"{{}}\n\n{THREAD}", f"{BANNER}\n\n{{}}", f"{{}}\n-- \n{FOOTER}"], ids=range(3)
)
def test_a_bare_link_does_not_make_the_rest_its_own(spamd, form):
    spamd.mark("spam", mail(form.format("https://x.example/1"), "Re: Survey"), "bob")
    assert spamd.verdict(mail(form.format("I can let him in."), "Re: Survey"), "bob").category == "ham"


def test_a_picture_under_a_banner_is_known_again(spamd):
    def pictured(subject):
        message = message_from_bytes(
            mail(f"{BANNER} This message came from outside the firm.", subject), policy=SMTP
        )
        message.add_related(files.encoded(files.poster(1)), "image", "png", cid="<1>")
        return message.as_bytes()

    spamd.mark("spam", pictured("Hey"), "bob")
    assert spamd.says(pictured("Look"), "bob") == ("spam", "near-copy")


def test_a_rescued_notice_admits_no_clone_that_adds_a_link(spamd):
    real = code("locker.example", 902211)
    spamd.mark("spam", code("l0cker.example", 1), "bob")
    spamd.mark("ham", real, "bob")
    assert spamd.verdict(real + b"Or here: https://l0cker.example/\r\n", "bob").category == "spam"


def test_an_answer_that_only_quotes_a_spam_is_its_copy(spamd):
    spamd.mark("spam", mail(letter(1)), "bob")
    copy = mail(f"Dear Bob,\n\n> {letter(1)}\n\nhttps://x.example/1", "Re: Hello")
    assert spamd.says(copy, "bob") == ("spam", "near-copy")


def test_a_long_spam_with_small_print_has_copies(spamd):
    def offer(subject):
        text = f"{BANNER}\n\n{letter(1, 1200)}"
        message = message_from_bytes(mail(text, subject), policy=SMTP)
        message.add_alternative(text.replace("\n\n", "<p>"), subtype="html")
        return message.as_bytes()

    spamd.mark("spam", offer("Offer"), "bob")
    assert spamd.says(offer("Last offer"), "bob") == ("spam", "near-copy")


def test_a_reworded_invoice_from_the_same_address_is_a_copy_however_it_is_wrapped(spamd):
    def billed(text):
        return proven(mail(f"Dear Bob,\n\n{textwrap.fill(text)}", "Your invoice", "x@pest.example"))

    spamd.mark("spam", billed(f"{letter(1)} pay us today"), "bob")
    assert spamd.says(billed(f"{letter(1)} settle it now"), "bob") == ("spam", "near-copy")


def test_asking_a_colleague_about_a_spam_is_no_copy_of_it(spamd):
    spamd.mark("spam", mail(LURE), "bob")
    assert spamd.verdict(mail(f"Is this real?\n\n> {LURE}", "Fwd: Hello"), "bob").category == "ham"


def test_a_picture_that_is_fetched_from_elsewhere_is_known_again(spamd):
    def page(subject, picture):
        body = f'<html xmlns="http://www.w3.org/1999/xhtml"><img src="https://{picture}"></html>'
        return f"From: {subject}@x.example\nSubject: {subject}\nContent-Type: text/html\n\n{body}".encode()

    spamd.mark("spam", page("Hey", "img.example/offer.png?u=1"), "bob")
    assert spamd.says(page("Look", "img.example/offer.png?u=2"), "bob") == ("spam", "near-copy")
    assert spamd.verdict(page("Cat", "img.example/cat.png"), "bob").category == "ham"


def test_a_label_decides_its_own_message_whatever_comes_later(spamd, site, monkeypatch):
    monkeypatch.setattr(profiles, "LABELS_OF_A_KIND", 3)
    kept = invitation("eva@clinic.example", "Renewal charged", LURE)
    spamd.mark("ham", kept, "bob")
    spamd.mark("spam", invitation("d1@free.example", "Renewal charged", LURE), "bob")
    for seed in range(5):
        spamd.mark("ham", mail(letter(seed)), "bob")
    site.run("block", "--user", "bob", "clinic.example")
    assert spamd.verdict(kept, "bob").category == "ham"


@pytest.mark.parametrize("stored_as", [proven, bytes])
def test_rescuing_a_notice_does_not_admit_its_clone(spamd, stored_as):
    spamd.train()
    for number in range(4):
        spamd.mark("spam", mail(near_copy(text_of(code(f"l{number}.example", number)), number), "Your code"))
    clones = code("l0cker.example", 481516), code("locker.example", 7).replace(b"//locker.", b"//l0cker.")
    before = [spamd.verdict(clone, user).probability for clone in clones for user in ("bob", "carol")]
    spamd.mark("ham", stored_as(code("locker.example", 902211)), "bob")
    assert spamd.verdict(stored_as(code("locker.example", 335577)), "bob").category == "ham"
    assert [spamd.verdict(clone, user).probability for clone in clones for user in ("bob", "carol")] == before
    assert min(before) >= 0.9


def test_reporting_a_forged_notice_spares_the_real_one(spamd):
    forged = code("locker.example", 7).replace(b"//locker.", b"//l0cker.")
    spamd.mark("spam", proven(forged, "fail"), "bob")
    assert spamd.verdict(proven(code("locker.example", 335577)), "bob").category == "ham"
    assert spamd.verdict(proven(code("throwaway.example", 335577)), "bob").category == "spam"


@pytest.mark.parametrize("reporter", ["bob", ""])
def test_a_spammer_who_mends_their_spf_stays_caught(spamd, reporter):
    spamd.mark("ham", proven(mail(letter(2), sender="x@pest.example")), "carol")
    spamd.mark("spam", proven(mail(near_copy(letter(1), 1), sender="x@pest.example"), "fail"), reporter)
    copy = proven(mail(near_copy(letter(1), 2), sender="x@pest.example"))
    assert spamd.says(copy, "bob") == ("spam", "near-copy")


def test_two_reports_stop_a_newsletter_for_that_user_and_not_its_receipts(spamd):
    spamd.train()
    for number in range(15):
        spamd.mark("ham", issue(number), "carol")
    spamd.mark("spam", issue(1), "bob")
    assert spamd.verdict(issue(20), "bob").category == "ham"
    spamd.mark("spam", issue(2), "bob")
    assert spamd.says(issue(20), "bob") == spamd.says(issue(21, "sale@shop.example"), "bob")
    assert spamd.says(issue(20), "bob") == ("spam", "stopped-sender")
    for raw, user in (
        (issue(20), "dave"),
        (issue(21, subject="Your order 4411 is on its way"), "bob"),
        (issue(22, subject="Reset your password"), "bob"),
        (issue(23, subject="About your question", X_Mailer="Desk"), "bob"),
    ):
        assert spamd.verdict(raw, user).category == "ham"
    spamd.mark("ham", issue(20), "bob")
    assert spamd.verdict(issue(24), "bob").category == "ham"


@pytest.mark.parametrize(
    ("subject", "is_marked", "expected"),
    [
        ("About your kettle", False, "ham"),
        ("Your parcel was delivered", True, "ham"),
        ("Payment failed", True, "ham"),
        ("Your email address was changed", True, "ham"),
        ("Je bestelling is onderweg", True, "ham"),
        ("15% off your next order", True, "spam"),
    ],
)
def test_a_stopped_shop_still_reaches_its_customer(spamd, subject, is_marked, expected):
    for number in range(2):
        spamd.mark("spam", issue(number), "bob")
    headers = {"List_Unsubscribe": "<mailto:leave@shop.example>"} if is_marked else {}
    raw = proven(mail(f"{letter(1)}\n\nUnsubscribe from offers", subject, "news@shop.example", **headers))
    assert spamd.verdict(raw, "bob").category == expected


def test_a_way_out_in_the_text_stops_one_address_and_not_its_colleagues(spamd):
    def pitch(number, name):
        return proven(mail(f"{letter(number)} You can opt out.", sender=f"{name}@firm.example"))

    for number in range(2):
        spamd.mark("spam", pitch(number, "sales"), "bob")
    assert [spamd.verdict(pitch(5, name), "bob").category for name in ("sales", "ann")] == ["spam", "ham"]


def test_a_salesmans_follow_ups_do_not_stop_the_sites_own_group_address(spamd):
    def relayed(name, number):
        lists = {"List_Id": "<info.example.com>", "List_Post": "<mailto:info@example.com>"}
        return mail(
            letter(number), "Re: Hi", f"{name} via Info <info@example.com>", In_Reply_To="<1@x>", **lists
        )

    for number in range(2):
        spamd.mark("spam", relayed("Rex", number), "bob@example.com")
    verdicts = [spamd.verdict(relayed(name, 5), "bob@example.com").category for name in ("Rex", "Ann")]
    assert verdicts == ["spam", "ham"]


def test_forged_mailings_stop_only_their_like(spamd):
    for number in range(2):
        spamd.mark("spam", issue(number).replace(b"spf=pass", b"spf=fail"), "bob")
    assert spamd.verdict(issue(9).replace(b"spf=pass", b"spf=fail"), "bob").reason == "stopped-sender"
    assert spamd.verdict(issue(9), "bob").category == "ham"


def test_a_list_is_stopped_by_its_usual_posts_and_not_by_spam_that_reached_it(spamd):
    def posted(number, **headers):
        return post(f"m@member{number}.example", f"Post {number}", letter(number), "choir", **headers)

    for number in range(2):
        spamd.mark("spam", posted(number), "bob")
        spamd.mark("spam", posted(number, In_Reply_To="<1@x>"), "carol")
        spamd.mark("spam", issue(number, f"a@shop{number}.example", List_Id="<deals.example>"), "bob")
    assert [spamd.verdict(posted(9), user).category for user in ("bob", "carol")] == ["ham", "spam"]
    assert spamd.verdict(issue(9, "a@shop9.example", List_Id="<deals.example>"), "bob").category == "spam"


def test_not_spam_trusts_the_proven_address_until_it_is_reported(spamd):
    def offer(seed, result="pass", sender="ann@shop.example"):
        return proven(mail(text_of(made_up(True, seed)), sender=sender), result)

    spamd.train()
    spamd.mark("ham", offer(901), "bob")
    assert spamd.says(offer(902), "bob") == ("ham", "trusted-sender")
    others = (offer(902, "fail"), "bob"), (offer(902, sender="a@shop.example.net"), "bob"), (offer(902), "cy")
    assert {spamd.verdict(raw, user).category for raw, user in others} == {"spam"}
    spamd.mark("spam", offer(903), "bob")
    assert spamd.verdict(offer(902), "bob").category != "ham"


def test_conclusions_can_be_seen_and_undone(either_database, spamd, site):
    for number in range(3):
        spamd.mark("spam", issue(number), "bob")
    spamd.mark("ham", proven(mail(letter(1), sender="eva@clinic.example")), "bob")
    shown = [
        (one["state"], one["sender"], one["reports"]) for one in json.loads(site.run("senders", "--json"))
    ]
    assert shown == [("trusted", "eva@clinic.example", 1), ("stopped", "shop.example", 3)]
    assert "shop.example are stopped" in site.run("explain", "--user", "bob", "-", stdin=issue(9))
    assert "neither" in site.attempt("senders", "--user", "carol", "--undo", "shop.example").stderr
    assert "Took back 3 reports" in site.run("senders", "--user", "bob", "--undo", "Shop.example")
    assert spamd.verdict(issue(9), "bob").category == "ham"


def test_not_spam_outlives_a_flood_and_saying_it_again_always_works(spamd, monkeypatch):
    monkeypatch.setattr(profiles, "LABELS_OF_A_KIND", 6)
    monkeypatch.setattr(stored, "_RECENT", 3)
    spamd.mark("ham", mail(letter(100)), "bob")
    for seed in range(10):
        spamd.mark("spam", mail(letter(seed)), "bob")
    assert spamd.says(mail(near_copy(letter(100))), "bob") == ("ham", "near-copy")
    assert spamd.verdict(mail(near_copy(letter(0))), "bob").category == "ham"
    assert spamd.mark("spam", mail(letter(0)), "bob").is_new
    assert spamd.says(mail(near_copy(letter(0))), "bob") == ("spam", "near-copy")
