import pytest

from tests.checks.offline import TEXT, USER, evidence_with, facts, letter

CASES = {
    "ordinary": (letter(), ""),
    "to nobody": (letter(to="undisclosed-recipients:;"), "undisclosed"),
    "to the sender": (letter(to="Friends <ann@reed.example>"), "undisclosed"),
    "address in the subject": (letter(subject=f"{USER}, you have won"), "addressed"),
    "address in the greeting": (letter(text=f"Dear {USER},\n{TEXT}"), "addressed"),
    "another's address": (letter(subject="Write to carol@other.example"), ""),
    "no reply": (letter(subject="RE: your order"), "fake-reply"),
    "a reply": (letter(subject="Re: Plans", in_reply_to="<1@harbour.example>"), ""),
    "an absence notice": (letter(subject="Re: Plans", auto_submitted="auto-replied"), ""),
    "a reply that quotes": (letter(subject="Re: Plans", text="Yes.\n\n> Sunday?"), ""),
    "mixed alphabets": (letter(subject="Your w\u0430llet"), "disguised"),
    "invisible letters": (letter(subject="Your wal\u200blet"), "disguised"),
    "mixed text": (letter(text=TEXT.replace("e", "\u0435")), "disguised"),
    "Russian": (letter(subject="Ваш заказ iPhone отправлен", text="Здравствуйте, заказ уже в пути."), ""),
    "a unit": (letter(subject="10 k\u03a9 and 5 \u03bcF"), ""),
    "an emoji": (letter(subject="Hi \U0001f468\u200d\U0001f469\u200d\U0001f467 all"), ""),
    "styled": (letter(subject="\U0001d416\U0001d422\U0001d427 now"), "styled"),
    "capitals": (letter(subject="PLEASE ANSWER ME"), "shouting"),
    "initials": (letter(subject="FYI"), ""),
    "urgent": (letter(x_priority="1 (Highest)"), "urgent"),
    "a link alone": (letter(text="", links=["https://reed.example/"]), "little-text"),
    "a short note": (letter(text="Thanks!"), ""),
    "HTML alone": (f"From: ann@reed.example\nContent-Type: text/html\n\n<p>{TEXT}", "html-only"),
}


@pytest.mark.parametrize(("message", "expected"), CASES.values(), ids=CASES)
def test_shapes(message, expected):
    assert facts("shape", message) == expected.split()


def test_a_text_with_no_sender_gives_no_signal():
    assert evidence_with("Subject: RE: WIN A NETFLIX YEAR\n\nhttp://93.184.216.34/").signals == []
