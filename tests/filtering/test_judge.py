import pytest

from spamd.admin import preferences
from spamd.judging.explanation import explain
from spamd.learning import bulk
from spamd.learning.labels import forget_message
from spamd.mail.message import GTUBE, read_message
from spamd.sources.files import Stored
from tests.support import letter, made_up, mail, near_copy

BOB = "bob@example.com"


def text_of(raw):
    return read_message(raw).excerpt.text


def signed(text, sender):
    results = f"mx.example.com; dkim=pass header.d={sender.partition('@')[2]}"
    return mail(text, sender=sender, Authentication_Results=results)


def test_a_trained_model_sorts_mail(desk):
    desk.train()
    assert desk.says(made_up(True, 999)) == ("spam", "model")
    assert desk.says(made_up(False, 999)) == ("ham", "model")


def test_bayes_can_be_selected_alone(make_desk):
    desk = make_desk(model__kind="bayes").train()
    assert desk.says(made_up(True, 999)) == ("spam", "model")
    assert desk.verdict(mail(letter(1), subject="")).probability == pytest.approx(0.5)


def test_an_unsure_score_asks_the_neighbours(desk):
    desk.train()
    assert desk.verdict(mail(letter(1))).reason == "neighbours"


def test_until_there_is_enough_ham_the_model_calls_nothing_spam(desk):
    desk.train(ham=49, spam=100)
    verdict = desk.verdict(made_up(True, 999))
    assert (verdict.category, verdict.reason) == ("ham", "not-ready")
    assert verdict.points < 5
    assert desk.says(mail(GTUBE)) == ("spam", "gtube")


@pytest.mark.parametrize("trained", [False, True])
def test_one_report_decides_that_users_near_copies_from_any_sender(desk, trained):
    if trained:
        desk.train()
    text = text_of(made_up(False, 999))
    desk.mark("spam", mail(text), "bob")
    copy = mail(near_copy(text), sender="new@elsewhere.example")
    assert desk.says(copy, "Bob+news@Example.com") == ("spam", "near-copy")
    assert desk.verdict(copy, "carol").category == "ham"
    assert desk.verdict(made_up(False, 998), "bob").category == "ham"


def test_not_spam_works_the_same_way_round(desk):
    desk.train()
    text = text_of(made_up(True, 999))
    desk.mark("ham", mail(text), "bob")
    assert desk.says(mail(near_copy(text)), "bob") == ("ham", "near-copy")
    assert desk.verdict(mail(near_copy(text)), "carol").category == "spam"


def test_the_newest_label_wins_even_when_it_is_said_a_second_time(desk):
    first, second, third = (mail(near_copy(letter(1), seed)) for seed in range(3))
    for label, raw in (("spam", first), ("ham", second), ("spam", first)):
        desk.mark(label, raw, "bob")
        assert desk.says(third, "bob") == (label, "near-copy")


def test_the_administrators_report_is_for_everyone_but_a_users_own_label_wins(desk):
    desk.mark("ham", mail(letter(1)), "bob")
    desk.mark("spam", mail(letter(1)))
    assert desk.verdict(mail(near_copy(letter(1))), "carol").category == "spam"
    assert desk.verdict(mail(near_copy(letter(1))), "bob").category == "ham"


def test_a_very_short_message_matches_only_itself(desk):
    desk.mark("spam", mail("ok", subject="Re"), "bob")
    assert desk.says(mail("ok", subject="Re"), "bob") == ("spam", "near-copy")
    assert desk.verdict(mail("ok", subject="Re", sender="boss@example.com"), "bob").category == "ham"


def test_spam_that_is_only_an_attachment_is_learned_from_its_headers_and_name(desk):
    def attachment(number):
        part = f"Content-Type: application/zip; name=invoice{number}.exe.zip\nX-Mailer: Blaster 9"
        return f"From: billing{number}@pay.example\n{part}\n\nPK{number}".encode()

    desk.train()
    for number in range(5):
        desk.mark("spam", attachment(number))
    assert desk.verdict(attachment(99)).category != "ham"


def test_a_report_taken_back_stops_deciding(desk):
    desk.mark("spam", mail(letter(1)), "bob")
    assert forget_message(desk.node, mail(letter(1)), "bob")
    assert desk.says(mail(letter(1)), "bob") == ("ham", "not-ready")


def test_reporting_a_forged_notice_does_not_junk_the_real_one(desk):
    desk.mark("spam", mail(letter(1), sender="alerts@bank.example"), "bob")
    assert desk.says(signed(near_copy(letter(1)), "alerts@bank.example"), "bob") == ("ham", "genuine")
    assert desk.verdict(signed(near_copy(letter(1)), "x@throwaway.example"), "bob").category == "spam"


def test_reporting_a_look_alikes_notice_does_not_junk_a_known_senders(desk):
    desk.mark("ham", signed(letter(2), "alerts@bank.example"), "carol")
    desk.mark("spam", signed(letter(1), "alerts@bank-secure.example"), "bob")
    assert desk.verdict(signed(near_copy(letter(1)), "alerts@bank.example"), "bob").category == "ham"
    assert desk.verdict(signed(near_copy(letter(1)), "alerts@bank-secure.example"), "bob").category == "spam"


def test_trusting_the_real_notice_does_not_admit_its_clone(desk):
    desk.train()
    text = text_of(made_up(True, 999))
    desk.mark("ham", signed(text, "alerts@bank.example"), "bob")
    assert desk.says(signed(near_copy(text), "alerts@bank.example"), "bob") == ("ham", "near-copy")
    assert desk.verdict(mail(near_copy(text), sender="alerts@bank.example"), "bob").category == "spam"
    assert desk.verdict(signed(near_copy(text), "alerts@evil.example"), "bob").category == "spam"


def test_an_allow_list_needs_an_authenticated_sender(desk):
    desk.train()
    preferences.set_listed(desk.node, BOB, ["@Shop.example"], True)
    text = text_of(made_up(True, 999))
    assert desk.says(signed(text, "news@mail.shop.example"), "bob") == ("ham", "allow-list")
    assert desk.verdict(mail(text, sender="news@shop.example"), "bob").category == "spam"
    assert desk.verdict(signed(text, "news@shop.example"), "carol").category == "spam"


def test_lists_go_by_the_user_before_the_site_and_the_address_before_the_domain(desk):
    preferences.set_listed(desk.node, "", ["shop.example"], False)
    preferences.set_listed(desk.node, "", ["help@shop.example"], True)
    preferences.set_listed(desk.node, BOB, ["shop.example"], True)
    desk.mark("ham", signed(letter(1), "news@shop.example"), "carol")
    assert desk.says(signed(letter(1), "news@shop.example"), "carol") == ("spam", "block-list")
    assert desk.says(signed(letter(1), "help@shop.example"), "carol") == ("ham", "allow-list")
    assert desk.says(signed(letter(1), "news@shop.example"), "bob") == ("ham", "allow-list")
    why = explain(desk.node, signed(letter(1), "news@shop.example"), "carol@example.com")
    assert why.rule == "shop.example is on the site's block list."


def test_thresholds_go_by_the_user_then_the_site_and_points_follow_them(desk):
    desk.train()
    unsure = mail(letter(1))
    preferences.set_thresholds(desk.node, "", (0.01, 0.999))
    preferences.set_thresholds(desk.node, BOB, (0.999, 0.9999))
    assert desk.verdict(unsure, "carol").category == "quarantine"
    assert desk.verdict(unsure, "bob").category == "ham"
    assert desk.verdict(unsure, "bob").points < 5 <= desk.verdict(unsure, "carol").points


def test_another_users_report_shows_only_as_a_label_and_a_similarity(desk):
    desk.mark("spam", mail(letter(1), subject="Private"), "carol")
    assert [near.subject for near in explain(desk.node, mail(letter(1)), BOB).neighbours] == [None]
    assert explain(desk.node, mail(letter(1)), "carol@example.com").neighbours[0].subject == "Private"


def test_reporting_spam_never_admits_its_senders_signed_copy(desk):
    desk.train()
    text = text_of(made_up(True, 999))
    desk.mark("spam", mail(text, sender="x@spammer.example"), "bob")
    assert desk.verdict(signed(near_copy(text), "x@spammer.example"), "bob").category == "spam"


def test_a_trained_notice_does_not_admit_its_clone_from_another_address(desk):
    desk.mark("spam", mail(letter(1), sender="alerts@bank-secure.example"))
    real = desk.node.settings.state_dir / "real.eml"
    real.write_bytes(mail(letter(1), sender="alerts@bank.example"))
    bulk.train(desk.node, [(False, Stored(str(real)))], BOB, lambda _: None)
    assert desk.verdict(real.read_bytes(), "bob").category == "ham"
    assert desk.verdict(mail(letter(1), sender="alerts@bank-login.example"), "bob").category == "spam"


def test_a_short_near_copy_is_never_missed(desk):
    for seed in range(100):
        desk.mark("spam", mail(letter(seed, 8), subject=""), "bob")
    copies = (mail(f"{letter(seed, 8).rpartition(' ')[0]} new words", subject="") for seed in range(100))
    assert {desk.says(copy, "bob") for copy in copies} == {("spam", "near-copy")}
