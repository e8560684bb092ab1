import pytest

from spamd.admin import preferences
from spamd.judging.grounds import in_words
from spamd.learning import bulk
from spamd.learning.labels import forget_message
from spamd.mail.excerpt import GTUBE
from spamd.mail.message import read_message
from spamd.sources.stored import Stored
from tests.support import letter, made_up, mail, near_copy

BOB = "bob@example.com"


def text_of(raw):
    return read_message(raw).excerpt.text


def signed(text, sender):
    results = f"mx.example.com; dkim=pass header.d={sender.partition('@')[2]}"
    return mail(text, sender=sender, Authentication_Results=results)


def test_a_trained_model_sorts_mail(spamd):
    spamd.train()
    assert spamd.says(made_up(True, 999)) == ("spam", "model")
    assert spamd.says(made_up(False, 999)) == ("ham", "model")


def test_bayes_can_be_selected_alone(make_filter):
    spamd = make_filter(model__kind="bayes").train()
    assert spamd.says(made_up(True, 999)) == ("spam", "model")
    assert spamd.verdict(mail(letter(1), subject="")).probability == pytest.approx(0.5)


def test_an_unsure_score_asks_the_neighbours(spamd):
    spamd.train()
    assert spamd.verdict(mail(letter(1))).reason == "neighbours"


def test_until_there_is_enough_ham_the_model_calls_nothing_spam(spamd):
    spamd.train(ham=49, spam=100)
    verdict = spamd.verdict(made_up(True, 999))
    assert (verdict.category, verdict.reason) == ("ham", "not-ready")
    assert verdict.points < 5
    assert spamd.says(mail(GTUBE)) == ("spam", "gtube")


@pytest.mark.parametrize("trained", [False, True])
def test_one_report_decides_that_users_near_copies_from_any_sender(spamd, trained):
    if trained:
        spamd.train()
    text = text_of(made_up(False, 999))
    spamd.mark("spam", mail(text), "bob")
    copy = mail(near_copy(text), sender="new@elsewhere.example")
    assert spamd.says(copy, "Bob+news@Example.com") == ("spam", "near-copy")
    assert spamd.verdict(copy, "carol").category == "ham"
    assert spamd.verdict(made_up(False, 998), "bob").category == "ham"


def test_not_spam_works_the_same_way_round(spamd):
    spamd.train()
    text = text_of(made_up(True, 999))
    spamd.mark("ham", mail(text), "bob")
    assert spamd.says(mail(near_copy(text)), "bob") == ("ham", "near-copy")
    assert spamd.verdict(mail(near_copy(text)), "carol").category == "spam"


def test_the_newest_label_wins_even_when_it_is_said_a_second_time(spamd):
    first, second, third = (mail(near_copy(letter(1), seed)) for seed in range(3))
    for label, raw in (("spam", first), ("ham", second), ("spam", first)):
        spamd.mark(label, raw, "bob")
        assert spamd.says(third, "bob") == (label, "near-copy")


def test_the_administrators_report_is_for_everyone_but_a_users_own_label_wins(spamd):
    spamd.mark("ham", mail(letter(1)), "bob")
    spamd.mark("spam", mail(letter(1)))
    assert spamd.verdict(mail(near_copy(letter(1))), "carol").category == "spam"
    assert spamd.verdict(mail(near_copy(letter(1))), "bob").category == "ham"


def test_a_very_short_message_matches_only_itself(spamd):
    spamd.mark("spam", mail("ok", subject="Re"), "bob")
    assert spamd.says(mail("ok", subject="Re"), "bob") == ("spam", "near-copy")
    assert spamd.verdict(mail("ok", subject="Re", sender="boss@example.com"), "bob").category == "ham"


def test_spam_that_is_only_an_attachment_is_learned_from_its_headers_and_name(spamd):
    def attachment(number):
        part = f"Content-Type: application/zip; name=invoice{number}.exe.zip\nX-Mailer: Blaster 9"
        return f"From: billing{number}@pay.example\n{part}\n\nPK{number}".encode()

    spamd.train()
    for number in range(5):
        spamd.mark("spam", attachment(number))
    assert spamd.verdict(attachment(99)).category != "ham"


def test_a_report_taken_back_stops_deciding(spamd):
    spamd.mark("spam", mail(letter(1)), "bob")
    assert forget_message(spamd.node, mail(letter(1)), "bob")
    assert spamd.says(mail(letter(1)), "bob") == ("ham", "not-ready")


def test_trusting_the_real_notice_does_not_admit_its_clone(spamd):
    spamd.train()
    text = text_of(made_up(True, 999))
    spamd.mark("ham", signed(text, "alerts@bank.example"), "bob")
    assert spamd.says(signed(near_copy(text), "alerts@bank.example"), "bob") == ("ham", "near-copy")
    assert spamd.verdict(mail(near_copy(text), sender="alerts@bank.example"), "bob").category == "spam"
    assert spamd.verdict(signed(near_copy(text), "alerts@evil.example"), "bob").category == "spam"


def test_an_allow_list_needs_an_authenticated_sender(spamd):
    spamd.train()
    preferences.set_listed(spamd.node, BOB, ["@Shop.example"], True)
    text = text_of(made_up(True, 999))
    assert spamd.says(signed(text, "news@mail.shop.example"), "bob") == ("ham", "allow-list")
    assert spamd.verdict(mail(text, sender="news@shop.example"), "bob").category == "spam"
    assert spamd.verdict(signed(text, "news@shop.example"), "carol").category == "spam"


def test_lists_go_by_the_user_before_the_site_and_the_address_before_the_domain(spamd):
    preferences.set_listed(spamd.node, "", ["shop.example"], False)
    preferences.set_listed(spamd.node, "", ["help@shop.example"], True)
    preferences.set_listed(spamd.node, BOB, ["shop.example"], True)
    spamd.mark("ham", signed(near_copy(letter(1)), "news@shop.example"), "carol")
    assert spamd.says(signed(letter(1), "news@shop.example"), "carol") == ("spam", "block-list")
    assert spamd.says(signed(letter(1), "help@shop.example"), "carol") == ("ham", "allow-list")
    assert spamd.says(signed(letter(1), "news@shop.example"), "bob") == ("ham", "allow-list")
    why = spamd.explain(signed(letter(1), "news@shop.example"), "carol@example.com")
    assert in_words(why.verdict) == ["shop.example is on the site's block list."]


def test_thresholds_go_by_the_user_then_the_site_and_points_follow_them(spamd):
    spamd.train()
    unsure = mail(letter(1))
    preferences.set_thresholds(spamd.node, "", (0.01, 0.999))
    preferences.set_thresholds(spamd.node, BOB, (0.999, 0.9999))
    assert spamd.verdict(unsure, "carol").category == "quarantine"
    assert spamd.verdict(unsure, "bob").category == "ham"
    assert spamd.verdict(unsure, "bob").points < 5 <= spamd.verdict(unsure, "carol").points


def test_another_users_report_shows_only_as_a_label_and_a_similarity(spamd):
    spamd.mark("spam", mail(letter(1), subject="Private"), "carol")
    assert [near.subject for near in spamd.explain(mail(letter(1)), BOB).neighbours] == [None]
    assert spamd.explain(mail(letter(1)), "carol@example.com").neighbours[0].subject == "Private"


def test_reporting_spam_never_admits_its_senders_signed_copy(spamd):
    spamd.train()
    text = text_of(made_up(True, 999))
    spamd.mark("spam", mail(text, sender="x@spammer.example"), "bob")
    assert spamd.verdict(signed(near_copy(text), "x@spammer.example"), "bob").category == "spam"


def test_a_trained_notice_does_not_admit_its_clone_from_another_address(spamd):
    spamd.mark("spam", mail(letter(1), sender="alerts@bank-secure.example"))
    real = spamd.node.settings.state_dir / "real.eml"
    real.write_bytes(mail(letter(1), sender="alerts@bank.example"))
    bulk.train(spamd.node, [(False, Stored(str(real)))], BOB, lambda _: None)
    assert spamd.verdict(real.read_bytes(), "bob").category == "ham"
    assert spamd.verdict(mail(letter(1), sender="alerts@bank-login.example"), "bob").category == "spam"


def test_a_short_near_copy_is_never_missed(spamd):
    for seed in range(100):
        spamd.mark("spam", mail(letter(seed, 8), subject=""), "bob")
    copies = (mail(f"{letter(seed, 8).rpartition(' ')[0]} new words", subject="") for seed in range(100))
    assert {spamd.says(copy, "bob") for copy in copies} == {("spam", "near-copy")}
