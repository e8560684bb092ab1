import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.model.neighbours import cosine, overlap
from spamd.model.tokens import FEATURES, Vector, locate_words, vectorise


def word_cosine(first, second):
    one, other = vectorise(text=first), vectorise(text=second)
    counts = (vector.counts[: len(vector.words)].astype(float) for vector in (one, other))
    return cosine(one.words, other.words, *counts)


def test_a_text_and_that_text_repeated_have_similarity_one():
    text = "make money, make it over the internet"
    assert word_cosine(text, f"{text} {text} {text}") == pytest.approx(1)


def test_the_cosine_is_taken_between_word_counts():
    assert word_cosine("money money meeting", "money project") == pytest.approx(2 / np.sqrt(5 * 2))
    assert word_cosine("money", "meeting") == word_cosine("money", "") == 0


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
    assert not np.array_equal(vectorise(fields="from ann @ home").ids, vectorise(fields="to ann @ home").ids)


def test_located_words_have_the_ids_that_the_vector_has():
    text = "Hello, wörld: 你好"
    located = locate_words(text)
    assert [spelling for _, spelling, _ in located] == ["Hello", ",", "wörld", ":", "你", "好"]
    assert all(text.startswith(spelling, offset) for offset, spelling, _ in located)
    assert sorted(word for *_, word in located) == vectorise(text=text).words.tolist()


def test_a_vector_from_another_tokenizer_is_not_used():
    packed = vectorise(text="hello there").pack()
    assert np.array_equal(Vector.unpack(packed).ids, vectorise(text="hello there").ids)
    assert Vector.unpack(b"\xff" + packed[1:]) is None


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(), st.text(), st.text(), st.text())
def test_any_text_gives_sorted_ids_within_the_table(subject, text, fields, markup):
    ids = vectorise(subject, text, fields, markup).ids.astype(int)
    assert (np.diff(ids) > 0).all()
    assert (ids < FEATURES).all()
