"""Pins the feature ids and the verdicts, so that neither changes by accident.

After a change that is meant, `python -m tests.golden.test_golden` writes the new values. If a family's ids
change for the same excerpt, raise its version too.
"""

import json
import tempfile
import zlib
from itertools import pairwise
from pathlib import Path

import pytest

from spamd.mail.excerpt import GTUBE
from tests.support import Site, evidence_of, letter, made_up, mail, near_copy

PINNED = Path(__file__).with_name("pinned.json")
SHOP = """From: =?utf-8?q?M=C3=BCller?= <news@shop.example>
To: bob@example.com
Subject: =?utf-8?b?R3LDvMOfZQ==?= from the shop
Date: Sat, 2 Jan 2027 10:00:00 +0000
List-Unsubscribe: <https://shop.example/leave>
X-Mailer: Blaster 9
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=utf-8

<div style="display:none">A preview line</div><p>Fr<b>ее</b> c&#97;sh, 恭喜您!
<a href="https://shop.example/offer?id=7">Claim it</a> or see http://other.example/x</p>
--b
Content-Type: application/zip; name="prize.exe.zip"

PK
--b--
""".encode()
TO_READ = {"empty": b"", "short": made_up(True, 0), "long": mail(letter(0, 2000)), "shop": SHOP}


def signed(text, sender):
    return mail(text, sender=sender, Authentication_Results=f"mx; dkim=pass header.d={sender.split('@')[1]}")


TO_JUDGE = {
    "ham": made_up(False, 999),
    "spam": made_up(True, 999),
    "unknown": mail(letter(9)),
    "shop": SHOP,
    "gtube": mail(GTUBE),
    "blocked": mail(letter(8), sender="news@pest.example"),
    "allowed": signed("winner prize cash bonus casino", "ann@friend.example"),
    "copy-of-spam": mail(near_copy(letter(1)), sender="new@elsewhere.example"),
    "copy-of-ham": signed(near_copy(letter(2)), "shop@example.net"),
    "clone-of-ham": mail(near_copy(letter(2)), sender="shop@example.net"),
    "signed-copy-of-spam": signed(near_copy(letter(1)), "alerts@bank.example"),
}


def feature_ids():
    """For each message, the number and the checksum of each family's ids."""
    vectors = {name: evidence_of(raw).vector() for name, raw in TO_READ.items()}
    return {
        name: " ".join(
            f"{end - start}:{zlib.crc32(vector.ids[start:end].astype('<u4').tobytes()):08x}"
            for start, end in pairwise(vector.family_starts)
        )
        for name, vector in vectors.items()
    }


def verdicts(site):
    site.env["SPAMD_AUTHENTICATION__SERVER_ID"] = "mx"
    site.train()
    site.mark("spam", mail(letter(1), sender="alerts@bank.example"), "bob")
    site.mark("ham", signed(letter(2), "shop@example.net"), "bob")
    site.run("block", "--user", "bob", "pest.example")
    site.run("allow", "friend.example")
    for name, raw in TO_JUDGE.items():
        (site.folder / name).write_bytes(raw)
    return {
        f"{one['path']} for {user}": [one["verdict"], one["reason"], one["probability"]]
        for user in ("bob", "carol")
        for one in map(json.loads, site.run("check", "--json", "--user", user, *TO_JUDGE).splitlines())
    }


def test_the_feature_ids_are_the_pinned_ones():
    assert feature_ids() == json.loads(PINNED.read_text())["feature ids"]


def test_the_verdicts_are_the_pinned_ones(site):
    pinned = json.loads(PINNED.read_text())["verdicts"]
    # Processors round float32 sums differently.
    assert verdicts(site) == {name: pytest.approx(one, abs=1e-4) for name, one in pinned.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        values = {"feature ids": feature_ids(), "verdicts": verdicts(Site(Path(folder)))}
    PINNED.write_text(json.dumps(values, indent=1) + "\n")
