"""Messages with others attached, as mail programs write them."""

from base64 import encodebytes
from quopri import encodestring

from tests.support import letter

SIGNATURE = letter("signature", 60)


def part(content_type, content, *headers):
    return "\r\n".join([f"Content-Type: {content_type}", *headers, "", ""]).encode() + content


def in_base64(content_type, content, *headers):
    return part(content_type, encodebytes(content), "Content-Transfer-Encoding: base64", *headers)


def multipart(subtype, *parts, boundary="=_outer (1)"):
    line = f"\r\n--{boundary}".encode()
    body = b"".join(line + b"\r\n" + one for one in parts) + line + b"--\r\n"
    return part(f'multipart/{subtype};\r\n boundary="{boundary}"', body)


def attached(raw):
    return part("message/rfc822", raw, "Content-Disposition: attachment")


def wrapper(*parts, sender="bob@example.com", headers=(), subtype="mixed"):
    head = "".join(f"{line}\r\n" for line in (*headers, f"From: {sender}", "Subject: Fwd: look"))
    return head.encode() + multipart(subtype, part("text/plain", f"Look.\r\n{SIGNATURE}".encode()), *parts)


WAYS = {
    "attachment": attached,
    "inline": lambda raw: part("Message/RFC822", raw, "Content-Disposition: inline"),
    "no disposition": lambda raw: part("message/global", raw),
    "base64": lambda raw: in_base64("message/rfc822", raw),
    "quoted-printable": lambda raw: part(
        "message/rfc822", encodestring(raw), "Content-Transfer-Encoding: quoted-printable"
    ),
    "file": lambda raw: in_base64('application/octet-stream; name="=?utf-8?q?Gr=C3=BC=C3=9Fe.EML?="', raw),
    "saved from an mbox": lambda raw: in_base64(
        "text/plain", b"From a@b Sat Jan  2 2027\n" + raw, "Content-Disposition: inline; filename=a.eml"
    ),
    "digest": lambda raw: multipart("digest", b"\r\n" + raw, boundary="digest"),
    "signed": lambda raw: multipart(
        "signed",
        multipart("mixed", attached(raw), boundary="b"),
        part("application/pgp-signature", b"x"),
        boundary="bb",
    ),
    "named like Outlook's": lambda raw: part('message/rfc822; name="a.msg"', raw),
}
OUTLOOKS = in_base64('application/octet-stream; name="Offer.msg"', b"\xd0\xcf\x11\xe0")
