import pytest

from tests.checks.offline import facts, letter

OWN = "https://www.reed.example/"


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([OWN, "https://other.example/"], ""),
        (["mailto:ann@reed.example", "#top", "tel:123"], ""),
        (["https://u1.ct.sendgrid.net/ls/click"], ""),
        (["https://other.example/"], "elsewhere"),
        (["https://other.example/", "https://www.netflix.com/"], "elsewhere"),
        (["https://bank.example@other.example/"], "disguised"),
        (["https://other.example/@bank.example"], "elsewhere"),
        (["http://%6fther.example/"], "disguised"),
        (["http://1572395042/"], "disguised"),
        (["HTTP:\\\\93.184.216.34\\a"], "address"),
        ([("http://93.184.216.34/", "<img src=a.png>")], "address"),
        (["http://192.168.1.1/"], ""),
        (["https://paypa1.example/"], "look-alike"),
        (["https://paypal.com.other.example/"], "look-alike"),
        (["https://harb0ur.example/"], "look-alike"),
        (["https://storage.googleapis.com/a/b.html"], "hosted"),
        (["https://a.pages.dev/"], "hosted"),
        (["https://other.icu/"], "odd-ending"),
        (["https://bit.ly/a"], "shortened"),
        (["https://www.google.com/url?q=a"], "shortened"),
        ([*[OWN] * 8, "https://bit.ly/a"], ""),
        ([*[OWN] * 8, "https://paypa1.example/"], "look-alike"),
        ([OWN, ("https://other.example/", "https://www.paypal.com/signin")], "lies"),
        ([OWN, ("https://other.example/", "www.harbour.example")], "lies"),
        ([OWN, ("https://other.example/", "paypal.com")], "lies"),
        ([OWN, ("https://other.example/", "report.pdf")], ""),
        ([OWN, ("https://other.example/", "www.third.example")], "differs"),
        # Ways of counting clicks.
        ([("https://click.reed.example/1", "www.third.example")], ""),
        ([("https://click.reed.example/1", "www.amazon.com")], "differs"),
        ([("https://a.us1.list-manage.com/track", "www.amazon.com")], ""),
        ([OWN, ("https://counter.example/1", "www.reed.example")], ""),
    ],
)
def test_links(links, expected):
    assert facts("link", letter(links=links)) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("See http://93.184.216.34/a.", ["address"]), ("See https://other.example/", []), ("http://%s/", [])],
)
def test_plain_text(text, expected):
    assert facts("link", letter(text=text)) == expected
