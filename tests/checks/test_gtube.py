import pytest

from spamd.mail.excerpt import GTUBE
from tests.checks.signals import signals_of


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Subject: Test\n\n{GTUBE}", ["gtube.found"]),
        (f"Subject: Test\n\n{'words ' * 5000}{GTUBE}", ["gtube.found"]),
        ("Subject: gtube.found\n\ngtube.found", []),
    ],
    ids=["alone", "past the excerpt", "its name only"],
)
def test_gtube(message, expected):
    assert signals_of(message) == expected
