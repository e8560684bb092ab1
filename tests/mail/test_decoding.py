import base64
import binascii
import encodings.aliases
import hashlib
import random

import pytest
import webencodings

from spamd.mail.decoding import decode_words, to_text, to_utf8
from spamd.mail.message import read_message

GERMAN = "Schöne Grüße, die Bücher für März sind da"
RUSSIAN = "Добрый день, отправляю вам отчёт за неделю"
JAPANESE = "来週の会議の資料を添付します。"
CHINESE = "明天下午三点开会讨论项目预算"
KOREAN = "내일 회의 자료를 보내 드립니다"
HEBREW = "נתראה מחר בבוקר ליד התחנה"


def text_of(content_type, body):
    return read_message(f"Content-Type: {content_type}\n\n".encode() + body).excerpt.text


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("x-gbk", "gbk", CHINESE),
        ("gb_2312-80", "gbk", CHINESE),
        ("gb2312", "gb18030", "朱镕基 😀"),
        ("hz-gb-2312", "hz", CHINESE),
        ("x-sjis", "cp932", JAPANESE),
        ("Windows-31J", "cp932", JAPANESE),
        ("cp932", "cp932", "①"),
        ("shift_jis", "cp932", "①会議"),
        ("iso-2022-jp", "iso2022_jp_ext", JAPANESE + "ｶﾀｶﾅ"),
        ("iso-2022-kr", "iso2022_kr", KOREAN),
        ("windows-949", "cp949", KOREAN),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("x-cp1251", "cp1251", RUSSIAN),
        ("iso-8859-8-i", "iso8859_8", HEBREW),
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("cp850", "cp850", GERMAN),
        ("unicode-1-1-utf-7", "utf_7", RUSSIAN),
        ("utf-16", "utf_16", RUSSIAN),
        ("utf-16be", "utf_16_be", RUSSIAN),
        ("iso-8859-1", "utf_8_sig", RUSSIAN),
        ("", "utf_16", RUSSIAN),
    ],
)
def test_a_character_set_is_known_by_every_name_that_readers_know(label, codec, text):
    assert to_text(text.encode(codec), label) == text


@pytest.mark.parametrize("label", ["", "; charset=us-ascii", "; charset=default", "; charset=iso-2022-jp"])
@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", GERMAN),
        ("cp1251", RUSSIAN),
        ("koi8_r", RUSSIAN),
        ("cp932", JAPANESE),
        ("iso2022_jp", JAPANESE),
        ("gbk", CHINESE),
        ("cp949", KOREAN),
        ("utf_8", HEBREW),
    ],
)
def test_text_with_no_label_that_could_be_right_is_detected(label, codec, text):
    assert text_of(f"text/plain{label}", b"\n" * 3000 + text.encode(codec)) == text


@pytest.mark.parametrize(
    "meta", ['<meta charset="koi8-r">', "<META http-equiv=Content-Type content='text/html; charset=KOI8-R'>"]
)
def test_html_may_name_its_own_character_set_but_the_header_outranks_it(meta):
    assert text_of("text/html", f"{meta}я".encode("koi8_r")) == "я"
    assert text_of("text/html; charset=windows-1251", f"{meta}я".encode("cp1251")) == "я"
    assert text_of("text/html", f"{meta}я".encode()) == "я"


@pytest.mark.parametrize(
    "label", ["cp037", "utf-32", "rot13", "hex", "replacement", "iso-2022-cn", "é\udcff"]
)
def test_an_odd_label_does_not_hide_plain_text(label):
    assert to_text(b"claim your prize", label) == "claim your prize"


def test_no_character_set_can_make_reading_fail():
    chance = random.Random(0)
    pieces = [b"\x1b", b"\x1b$", b"\x1b(", b"\x1b.", b"\x1bN", b"\x0e", b"+", b"~{", b"2AA", b"\xd8", b"\0"]
    pieces += [bytes([letter]) for letter in b"ABCDFIJOPQa-\x8e\x81\xff"]
    for charset in sorted({"", *webencodings.LABELS.values(), *encodings.aliases.aliases.values()}):
        for _ in range(200):
            assert to_text(b"x" + b"".join(chance.choices(pieces, k=8)), charset).encode()


@pytest.mark.parametrize("codec", ["utf-8", "gb2312", "iso-2022-jp", "utf-16le"])
def test_a_character_may_be_split_over_two_encoded_words(codec):
    data = "大会".encode(codec)
    for cut in range(1, len(data)):
        first, second = base64.b64encode(data[:cut]).decode(), "=" + data[cut:].hex("=")
        assert decode_words(f"a =?{codec}?B?{first}?=\n =?{codec.upper()}?q?{second}?= b") == "a 大会 b"


@pytest.mark.parametrize(
    ("codec", "text", "rest"),
    [
        ("koi8_r", "Я", "Content-Type: text/plain; charset=koi8-r\n\n"),
        (
            "cp1251",
            "Я",
            "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: a/b; charset=cp1251",
        ),
        ("cp1251", RUSSIAN, "Content-Type: text/plain; charset=utf-8\n\n"),
        ("utf_8", RUSSIAN, "X-Other: \udcff\nContent-Type: text/plain; charset=koi8-r\n\n"),
        ("cp1252", GERMAN, "\n"),
        ("iso2022_jp", JAPANESE, "\n"),
    ],
)
def test_raw_headers_are_read_in_the_character_set_of_the_text(codec, text, rest):
    head = f"Subject: {text}\nFrom: {text} <ann@example.org>\n".encode(codec)
    message = read_message(head + rest.encode(errors="surrogateescape"))
    assert (message.excerpt.subject, message.sender_name, message.sender) == (text, text, "ann@example.org")


def test_the_identity_does_not_depend_on_how_raw_headers_are_read():
    named = "\1\1Gr\ufffd\ufffde\1\1hi"
    assert (
        read_message(b"Subject: Gr\xfc\xdfe\n\nhi").identity
        == hashlib.sha256(named.encode()).hexdigest()[:32]
    )


def test_a_uuencoded_body_is_read():
    body = b"begin 644 note\n" + binascii.b2a_uu(b"claim your prize") + b"`\nend\n"
    assert text_of("text/plain\nContent-Transfer-Encoding: x-uuencode", body) == "claim your prize"


@pytest.mark.parametrize("charset", ["utf-8", "latin1", "utf-7", ""])
@pytest.mark.parametrize(
    "data", [b"caf\xc3\xa9", b"caf\xe9", b"\xef\xbb\xbfa", b"\xff\xfea\0", b"\xed\xa0\x80"]
)
def test_text_is_the_same_in_either_form(data, charset):
    assert to_utf8(data, charset).decode() == to_text(data, charset)
