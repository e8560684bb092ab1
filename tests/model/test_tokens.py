import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.model import tokens
from spamd.model.classifier import Classifier
from spamd.model.neighbours import overlap
from spamd.model.tokens import FEATURES, Vector, locate_words, vectorise


def similarity(first, second):
    model = Classifier()
    model.learn(model.read(vectorise(text=first)), spam=True)
    return model.nearest(vectorise(text=second), 1)[0].similarity


def test_a_text_and_that_text_repeated_have_similarity_one():
    text = "make money, make it over the internet"
    assert similarity(text, f"{text} {text} {text}") == pytest.approx(1)


def test_rare_words_weigh_more_in_the_cosine():
    seen, new = np.log(3 / 2), np.log(3)
    assert similarity("money meeting", "money project") == pytest.approx(
        seen / np.sqrt(2 * (seen**2 + new**2))
    )


def test_the_vector_counts_words():
    vector = vectorise(text="money, money and Money")
    assert sorted(vector.counts[: len(vector.words)]) == [1, 1, 3]


@pytest.mark.parametrize(
    "disguise", ["FREE VIAGRA", "frée vïágra", "frее viаgrа", "ｆｒｅｅ ｖｉａｇｒａ", "𝐟𝐫𝐞𝐞 𝓿𝓲𝓪𝓰𝓻𝓪"]
)
def test_look_alike_characters_give_the_same_features(disguise):
    assert np.array_equal(vectorise(text=disguise).ids, vectorise(text="free viagra").ids)


@pytest.mark.parametrize(
    ("text", "alike", "other"),
    [
        (
            "恭喜您获得百万大奖请立即点击领取",
            "您好恭喜您获得百万大奖请点击领取",
            "明天下午三点开会讨论项目预算",
        ),
        (
            "今すぐ登録して現金を受け取りましょう",
            "さあ今すぐ登録して現金を受け取ろう",
            "来週の会議の資料を添付します",
        ),
        ("คุณได้รับรางวัลเงินสดคลิกเลย", "ยินดีด้วยคุณได้รับรางวัลเงินสด", "พรุ่งนี้ประชุมตอนบ่ายสามโมง"),
    ],
)
def test_scripts_without_spaces_give_useful_features(text, alike, other):
    wording = vectorise(text=text).wording
    assert (
        overlap(wording, vectorise(text=alike).wording)
        > 0.6
        > 0.35
        > overlap(wording, vectorise(text=other).wording)
    )


def test_a_word_in_a_header_is_keyed_by_the_header():
    assert not np.array_equal(
        vectorise(fields=["from ann @ home"]).ids, vectorise(fields=["to ann @ home"]).ids
    )


def test_located_words_have_the_ids_that_the_vector_has():
    text = "Hello, wörld: 你好"
    located = locate_words(text)
    assert [spelling for _, spelling, _ in located] == ["Hello", ",", "wörld", ":", "你", "好"]
    assert all(text.startswith(spelling, offset) for offset, spelling, _ in located)
    assert sorted(word for *_, word in located) == vectorise(text=text).words.tolist()


def test_a_stored_vector_loses_only_the_family_that_has_changed(monkeypatch):
    vector = vectorise("Hello", "hello there", ["from ann"], "<p>")
    packed = vector.pack()
    assert np.array_equal(Vector.unpack(packed).ids, vector.ids)
    word, *others = tokens.FAMILIES
    monkeypatch.setattr(tokens, "FAMILIES", (word._replace(version=0), *others))
    assert np.array_equal(Vector.unpack(packed).ids, vector.ids[len(vector.words) :])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(), st.text(), st.text(), st.text())
def test_any_text_gives_sorted_ids_within_the_table(subject, text, fields, markup):
    ids = vectorise(subject, text, [fields], markup).ids.astype(int)
    assert (np.diff(ids) > 0).all()
    assert (ids < FEATURES).all()
