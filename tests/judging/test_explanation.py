"""An explanation names what really made the score."""

from email.message import EmailMessage
from email.policy import SMTP

import numpy as np
import pytest

from spamd.model.bayes import to_log_odds
from spamd.model.tokens import locate_features, vectorise
from spamd.records import SITE
from tests.support import evidence_of, letter, made_up, mail, near_copy

BOB = "bob@example.com"


def blast(text, number=0):
    """Whatever its words, its headers, link and markup are one mailer's."""
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = f"x{number}@example.org", "Hello"
    message["X-Mailer"] = "Blaster Pro 9 (bulk edition) for Windows"
    link = f'<a href="https://track.pest.example/go/click/{number}">here</a>'
    message.set_content(f'<center><font face="Impact" size="5">{text} {link}</font></center>', "html")
    return message.as_bytes()


def words_of(spam, seed, length=60):
    return evidence_of(made_up(spam, seed, length)).excerpt.text


def shown_score(why, spamd):
    """A young model is less sure than its factors."""
    labels = sum(spamd.node.model.classifier.totals[:2])
    return sum(one.weight for one in why.factors) * (labels + 1) / (labels + 6)


@pytest.mark.parametrize(
    "texts",
    [
        ("Hi there", "Some words, 山田 and \1 more.", ["from a@b.example", "link x.example/\1y"], "<p><b>"),
        ("", "", [], ""),
        ("", "", ["part text/plain"], "x"),
        ("Long", "word " * 3272, ["from a@b.example"], "<p><b>"),
    ],
)
def test_every_feature_is_traced_to_its_words(texts):
    located = locate_features(*texts)
    assert np.sort(located.ids).tolist() == vectorise(*texts).occurrences.tolist()
    assert located.words.shape == (2, len(located.ids))
    assert (located.texts[located.words] <= 2 + len(texts[2])).all()


@pytest.mark.parametrize("kind", ["logistic", "bayes"])
def test_the_factors_add_up_to_the_score(make_filter, kind):
    spamd = make_filter(**({"model__kind": kind} if kind == "bayes" else {})).train()
    spamd.mark("spam", mail(f"{words_of(False, 1, 20)} {words_of(True, 1, 20)}"), BOB)
    for number in range(6):
        why = spamd.explain(blast(f"{words_of(False, number, 3 + number)} {words_of(True, number, 5)}"), BOB)
        if abs(score := to_log_odds(why.verdict.probability)) < 20:  # beyond that a score is flattened
            assert shown_score(why, spamd) == pytest.approx(score, abs=0.3)
        weights = [abs(one.weight) for one in why.factors]
        assert weights == sorted(weights, reverse=True) != []


def test_spam_in_honest_words_is_explained_by_its_headers_links_and_markup(spamd):
    spamd.train()
    for number in range(25):
        spamd.mark("spam", blast(letter(number, 30), number))
        spamd.mark("ham", made_up(False, 1000 + number, 10))
    why = spamd.explain(blast("the meeting", 99), SITE)
    factors = {one.name: one for one in why.factors}
    assert why.verdict.category != "ham" and why.verdict.match is None
    assert [word.spelling for word in why.words if word.weight < 0] == ["the", "meeting"]
    assert all(factors[name].weight > 0 for name in ("header", "link", "markup"))
    assert factors["header"].clues[0].text.startswith("X-Mailer: Blaster")
    assert factors["link"].clues[0].text == "track.pest.example/go/click/99"


def test_an_attachment_that_decided_is_what_is_shown(spamd):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = "ann@example.org", "Minutes"
    message.set_content(words_of(False, 1, 8))
    message.add_attachment(
        f"<p>{words_of(True, 1)}</p>".encode(), "application", "octet-stream", filename="a.html"
    )
    why = spamd.train().explain(message.as_bytes(), SITE)
    factors = {one.name: one.weight for one in why.factors}
    assert words_of(True, 1) in why.text and words_of(False, 1, 8) not in why.text
    assert factors["text"] > 0 > factors["cover"]


def test_a_users_own_reports_show_as_theirs(spamd):
    text = f"{words_of(False, 1, 6)} {words_of(True, 1, 6)} {letter(1, 30)}"
    spamd.train().mark("spam", mail(text), BOB)
    bobs, eves = (spamd.explain(mail(near_copy(text)), user).factors for user in (BOB, "eve@example.com"))
    assert [one.weight > 0 for one in bobs if one.name == "reports"] == [True]
    assert "reports" not in [one.name for one in eves]


def test_words_are_no_factor_until_they_count(spamd):
    spamd.mark("spam", made_up(True, 1))
    why = spamd.explain(mail(words_of(True, 2), sender="PayPal <x@pest.example>"), SITE)
    assert not why.words_count
    assert why.factors[0].name == "brand.name" and all("." in one.name for one in why.factors)
