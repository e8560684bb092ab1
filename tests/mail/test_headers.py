from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.mail.headers import edit_headers, to_crlf

ADD = [("X-Spamd-Verdict", "ham")]


def test_forged_headers_go_in_any_spelling_and_every_other_byte_stays():
    raw = b"x-SPAM-flag : NO\r\nSubject: a\r\n b \r\nX-Spam-Status: No,\r\n\t0\r\n\r\nX-Spam-Flag: body\r\n"
    assert edit_headers(raw, ("x-spam-",), ADD) == (
        b"X-Spamd-Verdict: ham\r\nSubject: a\r\n b \r\n\r\nX-Spam-Flag: body\r\n"
    )


def test_new_headers_follow_the_messages_line_ends_and_its_mbox_line():
    assert edit_headers(b"From a\nTo: b\n\nhi", (), ADD) == b"From a\nX-Spamd-Verdict: ham\nTo: b\n\nhi"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b"a", b"."])).map(b"".join))
def test_only_bare_line_ends_change(raw):
    fixed = to_crlf(raw)
    assert fixed.count(b"\r") == fixed.count(b"\n") == fixed.count(b"\r\n")
    assert fixed.splitlines() == raw.splitlines()
