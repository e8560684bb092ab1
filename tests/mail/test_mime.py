import base64
import email
import email.policy
import random
from itertools import count

import pytest

from spamd.mail import mime
from spamd.mail.headers import PREAMBLE, to_lf
from spamd.mail.message import read_message
from tests.support import corpus

PRIZE = "Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"claim your prize").decode()
_NUMBERS = count()


def as_bytes(source):
    return source.encode(errors="surrogateescape")


def parts_of(raw):
    return mime.walk(raw, *mime.read_attached(raw))


def text_of(source):
    return " ".join(read_message(as_bytes(source)).excerpt.text.split())


def leaf(media_type, body):
    return f"Content-Type: {media_type}\n\n{body}"


def multipart(kind, *children):
    boundary = f"b{next(_NUMBERS)}"
    body = "".join(f"--{boundary}\n{child}\n" for child in children)
    return leaf(f"multipart/{kind}; boundary={boundary}", f"{body}--{boundary}--")


@pytest.mark.parametrize(
    ("parameters", "boundary"),
    [
        ('boundary="one\n two"', "one two"),
        ('boundary="one\\"two\\x"', 'one"twox'),
        ("(a; boundary=no (nested)) boundary=one", "one"),
        ("boundary=(a)one(b)", "one"),
        ('boundary="(one)"', "(one)"),
        ('x="; boundary=no"; boundary=one; boundary=two', "one"),
        ("boundary*1=two; boundary*0=one", "onetwo"),
        ("boundary*=us-ascii'en'one%20two", "one two"),
        ('boundary="\udcfcber"', "\udcfcber"),
    ],
    ids=ascii,
)
def test_a_boundary_is_found_however_it_is_written(parameters, boundary):
    source = leaf(f"multipart/mixed; {parameters}", f"--{boundary}\n{PRIZE}\n--{boundary}--\n")
    assert text_of(source) == "claim your prize"


@pytest.mark.parametrize(
    "source",
    [
        multipart("digest", f"\nSubject: one\n{PRIZE}"),
        multipart("mixed", leaf("message/rfc822", f"From ann@example.org Sat Jan  2 10:00:00 2027\n{PRIZE}")),
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        + base64.b64encode(f"From ann@example.org Sat\n{PRIZE}".encode()).decode(),
        multipart("mixed", "From now on claim your prize"),
        "Content-Transfer-Encoding: 7bit (not base64)\n\nclaim your prize",
        leaf("text (a) / html", "cl<b></b>aim your prize"),
    ],
    ids=range(6),
)
def test_the_text_inside_is_decoded(source):
    assert text_of(source).endswith("claim your prize")


@pytest.mark.parametrize(
    "parameters",
    [
        "name*1*=%F1%F7%E5%F2.exe; name*0*=windows-1251'ru'",
        "name=x; name*=utf-8''%D1%81%D1%87%D0%B5%D1%82.exe",
        'charset=windows-1251; name="\udcf1\udcf7\udce5\udcf2.exe"',
    ],
    ids=ascii,
)
def test_a_file_name_is_read_in_its_character_set(parameters):
    assert parts_of(as_bytes(leaf(f"a/b; {parameters}", "")))[0].filename == "счет.exe"


PLAIN, HTML = leaf("text/plain", "plain"), leaf("text/html", "html")
OTHER, PICTURE = leaf("text/html", "other"), leaf("image/png", "picture")


@pytest.mark.parametrize(
    ("alternatives", "shown"),
    [
        ([PLAIN, HTML], "html"),
        ([HTML, PLAIN], "html [plain]"),
        ([OTHER, HTML], "html"),
        ([PLAIN, multipart("related", HTML, PICTURE)], "html picture"),
        ([multipart("mixed", PLAIN, PLAIN), multipart("mixed", HTML, PICTURE, OTHER)], "html picture other"),
        ([PLAIN, multipart("alternative", OTHER, HTML)], "html"),
        ([PLAIN, multipart("related", PICTURE)], "plain picture"),
        ([PLAIN, leaf("text/html", " \n")], "plain"),
        ([HTML, leaf("text/html\nContent-Transfer-Encoding: base64", "ICAg")], "html"),
        ([PLAIN, HTML, leaf("text/x-unknown", "padding")], "html"),
        ([HTML, leaf("text/enriched", "rich")], "html rich"),
        ([HTML, leaf("message/rfc822", OTHER)], "html other"),
        ([HTML, leaf("multipart/related; boundary=never", "rest")], "html rest"),
        ([leaf("text/x-unknown", "alone")], "alone"),
        ([PLAIN, HTML, leaf("text/calendar", "invitation")], "html [invitation]"),
        ([leaf("application/pdf", "file"), PLAIN], "[file] plain"),
        ([HTML, leaf("text/html\nContent-Disposition: attachment", "file")], "html [file]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_of_alternatives_the_one_that_is_shown_counts(alternatives, shown):
    source = multipart("mixed", leaf("text/plain", "before"), multipart("alternative", *alternatives), PLAIN)
    bodies = [
        ("[%s]" if part.is_attachment else "%s") % part.content(99).decode()
        for part in parts_of(source.encode())
        if part.is_shown and not part.media_type.startswith("multipart/") and part.content(99).strip()
    ]
    assert " ".join(bodies) == f"before {shown} plain"


def test_a_harmless_plain_alternative_or_epilogue_adds_nothing():
    padding = "The minutes of the meeting are at https://example.org/minutes. " * 100
    source = multipart("alternative", leaf("text/plain", padding), leaf("text/html", "<p>claim your prize"))
    assert text_of(f"{source}\n{padding}") == "claim your prize"


def test_the_plain_alternative_of_html_with_no_words_is_judged_apart():
    source = multipart(
        "alternative", leaf("text/plain", "claim your prize"), leaf("text/html", "<img src=a>")
    )
    excerpt = read_message(source.encode()).excerpt
    assert (excerpt.text, excerpt.attached) == ("", ["claim your prize"])


def test_alternatives_may_nest_deeply():
    head = "".join(
        f"Content-Type: multipart/alternative; boundary={n}\n\n--{n}\n{PLAIN}\n--{n}\n" for n in range(5000)
    )
    assert text_of(head + HTML) == "html"


def our_leaves(raw):
    parts = [part for part in parts_of(raw) if not part.media_type.startswith("multipart/")]
    return [(part.media_type, data) for part in parts if (data := part.content(len(raw)).strip())]


def pythons_leaves(message):
    parts = [part for part in message.walk() if not part.is_multipart()]
    return [
        (part.get_content_type(), data) for part in parts if (data := part.get_payload(decode=True).strip())
    ]


def random_part(chance, depth=0):
    kind = (
        chance.choice(["leaf", "leaf", "message", "mixed", "alternative", "digest"]) if depth < 4 else "leaf"
    )
    if kind == "leaf":
        text = "".join(chance.choices(["word", " ", "\n", "--", "é", "\n--b", "=41"], k=6))
        encoding = chance.choice(["8bit", "BASE64", "quoted-printable"])
        body = base64.encodebytes(text.encode()).decode() if encoding == "BASE64" else text
        media_type = chance.choice(["text/plain", "Text/HTML; charset=utf-8", "image/png"])
        return leaf(f"{media_type}\nContent-Transfer-Encoding: {encoding}", body)
    if kind == "message":
        return leaf("message/rfc822", chance.choice(["", "From a@b Sat\n"]) + random_part(chance, depth + 1))
    one, two = f"b{depth}", chance.choice(["x", "=_y", "(z)", "a;b"])
    spelled = chance.choice(
        [
            f'boundary="{one} {two}"',
            f'\n\tBOUNDARY="{one}\n {two}"',
            f'(a comment) boundary="{one} \\{two}"',
            f'boundary*1=" {two}"; boundary*0={one}',
        ]
    )
    line = f"--{one} {two}"
    children = [random_part(chance, depth + 1) for _ in range(chance.randint(1, 3))]
    starts = ["", "\n"] if kind == "digest" else [""]
    body = "".join(
        f"{line}{chance.choice(['', ' '])}\n{chance.choice(starts)}{child}\n" for child in children
    )
    ending = chance.choice([f"{line}--", f"{line}--\n", ""])
    return leaf(f"multipart/{kind}; {spelled}", chance.choice(["", "preamble\n"]) + body + ending)


def test_random_messages_have_the_parts_that_pythons_email_finds():
    chance = random.Random(0)
    for _ in range(300):
        raw = random_part(chance).encode()
        assert our_leaves(raw) == pythons_leaves(
            email.message_from_bytes(raw, policy=email.policy.default)
        ), raw


@pytest.mark.corpora
@pytest.mark.parametrize("name", ["spamassassin", "phishing", "erofs", "junk", "wanted"])
def test_real_mail_has_the_texts_that_pythons_email_finds(name):
    paths = sorted((corpus(name) / "data").iterdir())
    differing = []
    for path in paths:
        raw = path.read_bytes()
        raw = to_lf(raw[PREAMBLE.match(raw).end() :])
        ours = [b"".join(data.split()) for _, data in our_leaves(raw)]
        theirs = [
            data for kind, data in pythons_leaves(email.message_from_bytes(raw)) if kind.startswith("text/")
        ]
        if not all(b"".join(data.split()) in ours for data in theirs):
            differing.append(path.name)
    assert len(differing) <= len(paths) // 100, differing  # damaged mail, where we read on and it gives up
