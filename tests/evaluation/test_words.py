import math

import pytest
from sklearn.metrics import mutual_info_score

from spamd import SpamdError
from spamd.evaluation.samples import read_sample
from spamd.evaluation.words import telling_words
from tests.support import mail, nowhere


def samples(spam, ham):
    texts = [(text, True) for text in spam] + [(text, False) for text in ham]
    return [read_sample(mail(text, subject=""), is_spam, "", nowhere()) for text, is_spam in texts]


def test_a_word_is_counted_once_a_message_under_its_commonest_spelling():
    mixed = samples(
        ["Viagra viagra the", "viagra the", "víagra the", "the"], ["the", "the viagra", "the", "the"]
    )
    first, second = telling_words(mixed, 5)
    assert first[:3] == ("viagra", 1, 3)
    assert first.spamminess == pytest.approx(0.75, abs=0.03)
    nats = mutual_info_score([1, 1, 1, 1, 0, 0, 0, 0], [1, 1, 1, 0, 0, 1, 0, 0])
    assert first.bits == pytest.approx(nats / math.log(2))
    assert second == ("the", 4, 4, 0.5, pytest.approx(0))


def test_mrmr_drops_a_word_that_only_repeats_another():
    mixed = samples(["hong kong"] * 5 + ["casino"] * 3 + ["hello"] * 2, ["hello"] * 2 + ["."] + [" "] * 7)
    assert {one.word for one in telling_words(mixed, 2)} == {"hong", "kong"}
    assert telling_words(mixed, 2, mrmr=True)[1].word == "casino"


@pytest.mark.parametrize(("spam", "ham", "why"), [(["cash"], [], "no ham"), ([""], [""], "no words")])
def test_mail_that_can_tell_nothing_says_so(spam, ham, why):
    with pytest.raises(SpamdError, match=why):
        telling_words(samples(spam, ham), 5)
