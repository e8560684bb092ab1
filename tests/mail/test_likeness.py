import pytest

from spamd.mail.likeness import is_one_slip_apart, name_key, skeleton


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("harbour", "HARB0UR"),
        ("modern", "rnodem"),
        ("willow", "vvi1Iow"),
        ("north-wind", "northwind"),
        ("apple", "\u0430\u0440\u0440\u04cf\u0435"),
        ("apple.example", "xn--80ak6aa92e.example"),
        ("netflix", "\u039detfl\u0131x"),
        ("bucher", "xn--bcher-kva"),
        ("bank", "\U0001d41b\U0001d41a\u200b\U0001d427\U0001d424"),
    ],
)
def test_what_looks_alike_has_one_skeleton(one, other):
    assert skeleton(one) == skeleton(other)


@pytest.mark.parametrize(
    ("one", "other"), [("bank", "tank"), ("a.bc", "ab.c"), ("xn--99999999", "xn--9999999")]
)
def test_what_looks_different_does_not(one, other):
    assert skeleton(one) != skeleton(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Maria Keller", "KELLER, Maria"),
        ("Maria Keller", "Dr. Mar\u00eda J. Keller (Finance)"),
        ("Maria Keller", "M\u0430ria KeIler - CEO"),
        ("Sean O'Brien", "Se\u00e1n OBrien"),
        ("Anne-Marie Weiss", "Anne Marie Wei\u00df"),
        ("Иван Петров", "ПЕТРОВ ИВАН"),
        ("山田 太郎", "山田太郎"),
    ],
)
def test_a_person_has_one_key(one, other):
    assert name_key(one) == name_key(other) != ""


def test_two_people_have_two_keys():
    assert name_key("Maria Keller") != name_key("Mario Keller")


@pytest.mark.parametrize(
    "name", ["", "Maria", "Dr. Keller", "Customer Support", "The Team", "maria.keller@a.example", "Room 101"]
)
def test_what_is_no_persons_name_has_no_key(name):
    assert name_key(name) == ""


@pytest.mark.parametrize(
    ("other", "expected"),
    [(slip, True) for slip in ("harbor", "harbours", "arbour", "harbuor", "ahrbour", "harbeur", "harboru")]
    + [(other, False) for other in ("harbour", "arbor", "habrouk", "harbourss", "")],
)
def test_one_slip(other, expected):
    assert is_one_slip_apart("harbour", other) == is_one_slip_apart(other, "harbour") == expected
