import base64
import random
import textwrap

import pytest

from spamd.mail.armour import without_armour
from spamd.mail.message import read_message


def noise(size, seed=0):
    return "\n".join(textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(size)).decode(), 64))


def armoured(inside, kind="PGP MESSAGE"):
    return f"-----BEGIN {kind}-----\n{inside}\n-----END {kind}-----\n"


def words(body, content_type="text/plain"):
    return read_message(f"Content-Type: {content_type}\n\n{body}".encode()).excerpt.text.split()


@pytest.mark.parametrize("kind", ["PGP MESSAGE", "PGP SIGNATURE", "PGP PUBLIC KEY BLOCK", "PKCS7"])
@pytest.mark.parametrize("size", [480, 500, 526])
def test_ciphertext_makes_no_words(kind, size):
    block = armoured(f"Version: GnuPG v2.4\n\n{noise(size)}\n=x7Qa", kind)
    assert words(f"before\n{block}after") == ["before", "after"]
    assert words(block.replace("\n", "<br>"), "text/html") == []
    assert set(without_armour(textwrap.indent(block, "> ")).split()) == {">"}


def test_hardly_anything_is_left_of_long_ciphertext_and_it_crowds_nothing_out():
    left = words(armoured(noise(48_000)) + "claim your prize")
    assert left[-3:] == ["claim", "your", "prize"]
    assert len(left) < 10


def test_signed_text_stays():
    signed = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nSee you at noon.\n"
    assert words(signed + armoured(noise(100), "PGP SIGNATURE")) == ["See", "you", "at", "noon."]


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/pkcs7-mime; smime-type=enveloped-data\nContent-Transfer-Encoding: base64", noise(900)),
        (
            "multipart/encrypted; boundary=b",
            "--b\nContent-Type: application/pgp-encrypted\n\nVersion: 1\n"
            f"--b\nContent-Type: application/octet-stream\n\n{armoured(noise(900))}--b--\n",
        ),
    ],
    ids=["S/MIME", "PGP/MIME"],
)
def test_encrypted_mime_makes_no_words(media_type, body):
    assert words(body, media_type) == []


@pytest.mark.parametrize(
    "lure",
    [
        armoured("claim your prize"),
        armoured("claim\nyour\nprize"),
        armoured(f"{noise(96)}\nclaim your prize\n{noise(96)}"),
        armoured(f"{noise(96)}\nprize"),
        armoured(f"Comment: claim your prize\n\n{noise(96)}"),
        armoured(f"Version: claim your prize\n\n{noise(96)}"),
        armoured(f"claim+your+prize+{noise(36)}"),
        armoured("ClaimYourprizeToday" * 4),
        armoured(noise(96), "CLAIM YOUR prize"),
    ],
    ids=range(9),
)
def test_armour_does_not_hide_what_can_be_read(lure):
    assert "prize" in " ".join(words(lure))
