"""Blocking clients that play the mail server, and keep every byte under the test's control."""

import socket
import struct

MAIL = b"From: ann@example.org\r\nSubject: Lunch\r\n\r\nAt noon?\r\n"
POSTFIX_OFFER = (6, 0x1FF, 0x1FFFFF)
TRY_LATER = (b"y", b"421 4.3.2 The filter cannot serve this session, try again later\0")


def large_mail(size):
    return MAIL + (b"x" * 78 + b"\r\n") * (size // 80)


class Peer:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX if address.path else socket.AF_INET)
        self.socket.settimeout(20)
        self.file = self.socket.makefile("rb")
        self.socket.connect(address.path or (address.host, address.port))
        self.send = self.socket.sendall

    def rest(self):
        """Everything up to the end of the connection."""
        try:
            return self.file.read()
        except ConnectionResetError:
            return b""

    def close(self):
        self.file.close()
        self.socket.close()

    __del__ = close


class SmtpPeer(Peer):
    def __init__(self, address, hello="EHLO"):
        super().__init__(address)
        self.greeting = self.reply()
        self.offers = self.say(f"{hello} client.test") if hello else ""

    def reply(self):
        lines = [self.file.readline()]
        while lines[-1][3:4] == b"-":
            lines.append(self.file.readline())
        return b"".join(lines).decode().removesuffix("\r\n")

    def say(self, command):
        self.send(command.encode(errors="surrogateescape") + b"\r\n")
        return self.reply()

    def begin(self, *recipients):
        assert self.say("MAIL FROM:<ann@example.org>").startswith("250")
        for recipient in recipients:
            assert self.say(f"RCPT TO:<{recipient}>").startswith("250")
        assert self.say("DATA").startswith("354")

    def mail(self, *recipients, data=MAIL):
        """Returns the first reply after the final dot."""
        self.begin(*recipients)
        self.send(data + b".\r\n")
        return self.reply()


def packet(command, data=b""):
    return struct.pack("!I", len(data) + 1) + command + data


def milter_options(offer=POSTFIX_OFFER):
    return packet(b"O", struct.pack("!III", *offer))


def milter_message(*recipients, raw=MAIL, login=b""):
    """The packets that Postfix sends for one message."""
    head, _, body = raw.partition(b"\r\n\r\n")
    headers = head.replace(b"\r\n ", b"\n ").split(b"\r\n")
    return b"".join(
        [
            packet(b"D", b"M{mail_addr}\0ann@example.org\0" + (login and b"{auth_authen}\0%s\0" % login)),
            packet(b"M", b"<ann@example.org>\0BODY=8BITMIME\0"),
            *(packet(b"R", b"<%s>\0NOTIFY=NEVER\0" % recipient.encode()) for recipient in recipients),
            *(
                packet(b"D", b"Li\0Q1\0") + packet(b"L", line.replace(b":", b"\0", 1) + b"\0")
                for line in headers
            ),
            *(packet(b"B", body[start : start + 65535]) for start in range(0, len(body), 65535)),
            packet(b"D", b"Ei\0Q1\0"),
            packet(b"E"),
        ]
    )


class MilterPeer(Peer):
    def __init__(self, address, offer=POSTFIX_OFFER):
        super().__init__(address)
        self.send(milter_options(offer))
        self.options = struct.unpack("!III", self.packet()[1])

    def packet(self):
        data = self.file.read(int.from_bytes(self.file.read(4)))
        return data[:1], data[1:]

    def answer(self):
        """The edits and the final verdict."""
        packets = [self.packet()]
        while packets[-1][0] in (b"i", b"m", b"-"):
            packets.append(self.packet())
        return packets

    def mail(self, *recipients, **details):
        self.send(milter_message(*recipients, **details))
        return self.answer()


def spamc_request(verb, *headers, raw=MAIL, version="SPAMC/1.5"):
    lines = [f"{verb} {version}", *headers, f"Content-length: {len(raw)}", "", ""]
    return "\r\n".join(lines).encode() + raw


def exchange(address, request, *, half_close=True):
    peer = Peer(address)
    peer.send(request)
    if half_close:
        peer.socket.shutdown(socket.SHUT_WR)
    return peer.rest()
