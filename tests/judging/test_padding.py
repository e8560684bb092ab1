"""A lure among honest text, on made-up mail."""

import random
from email.message import EmailMessage

import pytest

from spamd.evidence import STORED_CHARS
from spamd.judging.grounds import in_words
from spamd.mail.excerpt import SEARCHED_CHARS
from spamd.records import SITE, Label, Source
from tests.support import COMMON, HAM_WORDS, SPAM_WORDS, evidence_of, letter, mail

SUBJECT, SPAMMER = "Claim your cash prize", "deals@offers.example.net"
CAUGHT = ("quarantine", "passage")


def honest(words, seed=0):
    return " ".join(random.Random(seed).choices(HAM_WORDS + COMMON, k=words))


LURE = " ".join(random.Random(0).choices(SPAM_WORDS + COMMON, k=60))


def spam(*texts):
    return mail(" ".join(texts), SUBJECT, SPAMMER)


@pytest.mark.parametrize(("before", "after"), [(1200, 0), (0, 1200), (600, 600), (12_000, 12_000)])
def test_a_lure_is_found_wherever_the_padding_is(spamd, before, after):
    assert spamd.train().says(spam(honest(before), LURE, honest(after, 1))) == CAUGHT


def test_a_lure_is_found_among_many_parts(spamd):
    message = EmailMessage()
    message["From"], message["Subject"] = SPAMMER, SUBJECT
    for number in range(21):
        message.add_attachment(LURE if number == 10 else honest(100, number), disposition="inline")
    assert spamd.train().says(message.as_bytes()) == CAUGHT


def test_of_an_enormous_text_the_start_and_the_end_are_searched(spamd):
    message = EmailMessage()
    message["From"], message["Subject"] = SPAMMER, SUBJECT
    for text in (honest(120_000), honest(120_000, 1), LURE):
        message.add_attachment(text, disposition="inline")
    assert len(evidence_of(message.as_bytes()).excerpt.whole_text()) <= SEARCHED_CHARS
    assert spamd.train().says(message.as_bytes()) == CAUGHT


def test_honest_mail_that_quotes_a_spam_is_ham(spamd):
    raw = mail(f"{honest(600)}\n> {LURE}\n{honest(600, 1)}", "Project meeting minutes")
    assert spamd.train().verdict(raw).category == "ham"


def test_a_newsletter_about_its_subject_may_carry_an_advertisement(spamd):
    topic, advertisement = letter(0, 5), " ".join(LURE.split()[:12])
    news = " ".join(f"{word} {honest(200, place)}" for place, word in enumerate(topic.split()))
    text = f"{honest(200)} {news} {advertisement}"
    assert spamd.train().verdict(mail(text, topic, "news@paper.example")).category == "ham"
    assert spamd.says(mail(text, letter(1, 5), "news@paper.example")) == CAUGHT


@pytest.mark.parametrize("text", [honest(1200), " " * 7000 + "a", "\u200b" * 7000 + "a", "* " * 20_000])
def test_a_long_text_with_no_lure_has_no_passage_to_blame(spamd, text):
    assert spamd.train().verdict(spam(text)).reason != "passage"


def test_the_textbook_model_takes_no_second_look(make_filter):
    assert make_filter(model__kind="bayes").train().says(spam(honest(1200), LURE)) == ("ham", "model")


def test_a_model_that_is_not_ready_takes_no_second_look(spamd):
    assert spamd.train(ham=40).says(spam(honest(1200), LURE)) == ("ham", "not-ready")


def test_a_users_label_outranks_the_passage(spamd):
    raw = spam(honest(1200), LURE)
    spamd.train().mark("ham", raw, "bob")
    assert spamd.says(raw, "bob") == ("ham", "near-copy")


def test_the_explanation_shows_the_passage_that_decided(spamd):
    why = spamd.train().explain(spam(honest(1200), LURE, honest(1200, 1)), SITE)
    assert "one passage" in " ".join(in_words(why.verdict))
    assert LURE[20:-20] in why.text
    assert len(why.text) < 2 * len(LURE)
    assert all(word.spamminess > 0.5 for word in why.telling_words(8))


def test_a_reported_spam_teaches_its_lure_and_not_its_padding(spamd):
    new_word = letter(1, 1)
    raw = spam(honest(1200), LURE, new_word, LURE, honest(1200, 1))
    spamd.train().mark("spam", raw)
    counts = {word.spelling: word.spam for word in spamd.explain(mail(f"{new_word} agenda"), SITE).words}
    assert (counts[new_word], counts["agenda"]) == (1, 0)
    assert spamd.says(raw) == ("spam", "near-copy")


def test_a_reported_text_that_is_about_its_subject_is_learned_whole(spamd):
    spamd.train().mark("spam", mail(honest(1200), "Project meeting agenda"))
    [word] = [word for word in spamd.explain(mail("garden"), SITE).words if word.spelling == "garden"]
    assert word.spam == 1


def test_a_label_keeps_the_start_and_the_end_of_a_long_text():
    label = Label.of(evidence_of(spam("First", honest(50_000), "last")), SITE, True, Source.MARK, 0.0)
    kept = label.evidence().excerpt.whole_text()
    assert len(kept) <= STORED_CHARS
    assert kept.startswith("First")
    assert kept.endswith("last")


def test_reporting_padded_spam_spares_the_mail_that_it_took_its_padding_from(spamd):
    spamd.train().mark("spam", spam(honest(1200), LURE), "bob")
    assert spamd.verdict(mail(honest(1200)), "bob").category == "ham"
    assert spamd.says(spam("Dear friend,", honest(1200), LURE), "bob") == ("spam", "near-copy")


def test_rescued_mail_does_not_admit_a_lure_that_it_pads(spamd):
    spamd.train().mark("ham", mail(honest(1200)), "bob")
    assert spamd.says(spam(honest(1200), LURE), "bob") == CAUGHT
