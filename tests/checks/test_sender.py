import pytest

from tests.checks.offline import LISTED, TEXT, facts, letter


@pytest.mark.parametrize(
    ("sender", "expected"),
    [
        ("Ann Reed <ann@reed.example>", ""),
        ('"Reed, Ann" <ar@firm.example>', ""),
        ("Ann Reed <ann@bücher.example>", ""),
        ("Иван Петров <ivan@mail.ru>", ""),
        ("Bank <bank@bank>", "no-domain"),
        ("Bank", "no-domain"),
        ("Offers ,_<offers@other.example>", "malformed"),
        ("Offers <offers@other.example >", "malformed"),
        ("noreply@app-12.firebaseapp.com", "hosted"),
        ("ann@reed.onmicrosoft.com", "hosted"),
        ("ann@reed.co.uk", ""),
        ("ann@reed.icu", "odd-ending"),
        ("ann@x7k2p9q.example", "random-domain"),
        ("ann@a.b.c.d.reed.example", "random-domain"),
        ("ann@nightschool-strength.example", ""),
        ("ann@walrus.reedbeds.com", "odd-host"),
        ("ann@news.reedbeds.com", ""),
        ("ann@physics.college.edu", ""),
        ("kqzvbtrx@other.example", "random-address"),
        ("QeTRMzkdT@other.example", "random-address"),
        ("offer83125@other.example", "random-address"),
        ("281734519@qq.com", ""),
        ("Krzysztof Szczepanski <kszczepanski@other.example>", ""),
        ("Ann R\u0435ed <ann@reed.example>", "disguised"),
        ("Ann Re\u200bed <ann@reed.example>", "disguised"),
        ("\U0001d400\U0001d427\U0001d427 <ann@reed.example>", "disguised"),
        ("Win $500 now <win@other.example>", "slogan"),
        ('"help@bank.example" <a@other.example>', "other-address"),
        ('"ann@reed.example" <ann@mail.reed.example>', ""),
        ('"ann@reed.example via Sailing" <sailing@lists.example>', ""),
        ("Billing Department <ann@gmail.com>", "office"),
        ("ann@formspree.example", ""),
        ("Ann Reed <sunshine@gmail.com>", "pseudonym"),
    ],
)
def test_from(sender, expected):
    assert facts("sender", letter(sender)) == expected.split()


@pytest.mark.parametrize(("text", "expected"), [(TEXT, ["unrelated"]), (f"{TEXT} Green Fields", [])])
def test_a_firm_names_itself(text, expected):
    message = letter("Home Cover <hello@greenfields.example>", text=text, links=["https://a.example/"])
    assert facts("sender", message) == expected


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"reply_to": "help@mail.reed.example"}, []),
        ({"reply_to": "help@reed.desk.example"}, []),
        ({"reply_to": "other@gmail.com"}, ["reply-free-mail"]),
        ({"reply_to": "other@gmail.com", "list_id": "<a.example>"}, ["reply-free-mail"]),
        ({"reply_to": "reedfamily@gmail.com"}, ["reply-elsewhere"]),
        ({"reply_to": "a@other.example"}, ["reply-elsewhere"]),
        ({"reply_to": "sailing@lists.example", "cc": "sailing@lists.example"}, []),
        ({"reply_to": "other@gmail.com", "cc": "other@gmail.com"}, ["reply-free-mail"]),
    ],
)
def test_reply_to(headers, expected):
    assert facts("sender", letter(**headers)) == expected


def test_a_list_may_take_the_replies():
    assert facts("sender", letter(reply_to="sailing@lists.example"), LISTED) == []
