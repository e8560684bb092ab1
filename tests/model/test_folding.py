import string
import unicodedata

import pytest

from spamd.mail.message import read_message
from spamd.model.folding import fold
from spamd.model.neighbours import NEAR_COPY_FEATURES, overlap
from spamd.model.tokens import vectorise


def wording(text):
    return vectorise(text=text).wording


@pytest.mark.parametrize(
    "disguise",
    [
        "ғʀᴇᴇ ᴍᴏɴᴇʏ",
        "ꜰʀᴇᴇ ᴍᴏɴᴇʏ",
        "ⓕⓡⓔⓔ Ⓜⓞⓝⓔⓨ",
        "🅵🆁🅴🅴 🅜🅞🅝🅔🅨",
        "ᶠʳᵉᵉ ᵐᵒⁿᵉʸ",
        "⒡⒭⒠⒠ 🇲🇴🇳🇪🇾",
        "ƒrɛɛ møɲɇƴ",
        "ꓝꓣꓰꓰ ꓟꓳꓠꓰꓬ",
        "FᎡᎬᎬ ᎷONᎬᎩ",
        "fгee ΜΟΝEΥ",
        "free mօոeү",
    ],
)
def test_styled_and_borrowed_letters_are_plain_ones(disguise):
    assert wording(disguise).tolist() == wording("free money").tolist()


def test_every_small_capital_is_its_letter():
    for letter in set(string.ascii_lowercase) - {"x"}:  # Unicode has none for x
        assert fold(unicodedata.lookup(f"LATIN LETTER SMALL CAPITAL {letter}")) == letter


@pytest.mark.parametrize(
    "alphabet",
    [
        "абвгдежзиклмнопрстуфхцчшщъыьэюяєі",
        "αβγδεζηθικλμνξοπρστυφχψω",
        "אבגדהוזחטיךכלםמןנסעףפץצקרשת",
        "աբգդեզէըթժիլխծկհձղճմյնշոչպջռսվտրցւփքօֆ",
        "一二十口ロエ工力カへヘ",
    ],
)
def test_the_letters_of_an_honest_alphabet_stay_apart_in_either_case(alphabet):
    assert len(set(map(fold, alphabet))) == len(alphabet)
    assert wording(alphabet.upper()).tolist() == wording(alphabet).tolist()


@pytest.mark.parametrize(
    ("codec", "first", "second"),
    [
        (
            "iso8859_8",
            "שלום, קבלו הלוואה! בלי ערבים, מהר. רוצים? כן!",
            "היי, נגיע מחר! עם עוגה, טוב. בסדר? ביי!",
        ),
        ("cp932", "今すぐ登録して現金を受け取りましょう。", "来週の会議の資料を添付します。"),
    ],
    ids=["Hebrew", "Japanese"],
)
def test_text_that_cannot_be_read_makes_no_wording(codec, first, second):
    for text in first, second:
        raw = b"Content-Type: text/plain; charset=utf-8\n\n" + text.encode(codec)
        assert len(wording(read_message(raw).excerpt.text)) < NEAR_COPY_FEATURES
    assert overlap(wording(first), wording(second)) < 0.6


def test_words_between_unreadable_characters_still_count():
    assert wording("claim\ufffdyour\ufffd\ufffdprize").tolist() == wording("claim your prize").tolist()
