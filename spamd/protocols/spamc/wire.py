"""SpamAssassin's SPAMC protocol and Exim's RSPAMC dialect of it, with no sockets.

One request per connection. The order and spelling of the reply lines are what `spamc` and Exim insist on.
A request that cannot be served raises `Refused`.
"""

import re
import zlib
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from spamd.judging.stamp import rule_name
from spamd.judging.verdict import HAM_ENDS_AT, Action
from spamd.mail.envelope import Envelope, Recipient, Via
from spamd.mail.headers import header_end
from spamd.mail.text import printable
from spamd.pipeline.scan import Scan
from spamd.protocols import WireError, as_text
from spamd.protocols.spamc import exim
from spamd.protocols.spool import Spool

LONGEST_HEAD = 256 * 1024  # Exim sends a line for each recipient
INFLATE_STEP = 256 * 1024

PONG = b"SPAMD/1.5 0 PONG\r\n"
RSPAMC_UNFILTERED = (
    b"RSPAMD/1.3 0 EX_OK\r\nMetric: default; False; 0.00 / %.2f / 0.0\r\nAction: no action\r\n" % HAM_ENDS_AT
)

_SUCCESS = "SPAMD/1.1 0 EX_OK\r\n"
_FIRST_LINE = re.compile(
    rb"(CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP) (R?SPAMC)/(\d\.\d)\r?\n"
)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_EXIM_PREAMBLE = re.compile(rb"From [^\n]*+\n(?:X-Envelope-From: ([^\n]*+)\n)?X-Envelope-To: ([^\n]*+)\n")
_RSPAMC_ACTIONS = {Action.DELIVER: "no action", Action.TAG: "add header", Action.REJECT: "reject"}


class Status(IntEnum):
    """From sysexits.h."""

    EX_USAGE = 64
    EX_DATAERR = 65
    EX_SOFTWARE = 70
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class Refused(WireError):
    def __init__(self, status: Status, problem: str) -> None:
        super().__init__(problem)
        self.status = status

    def encode(self) -> bytes:
        """The status line alone: `spamc` ignores the code, and takes a blank line after it for success."""
        return f"SPAMD/1.0 {self.status.value} {self.status.name} {printable(str(self))}\r\n".encode()


class Request(NamedTuple):
    verb: str
    rspamc: bool
    version: str
    headers: dict[str, str]  # by name, in lower case
    recipients: list[str]  # RSPAMC's
    content: Spool

    @property
    def user(self) -> str:
        """Whose mail it is, or in RSPAMC the login of an authenticated sender."""
        return self.headers.get("user", "")

    def envelope(self, raw: bytes) -> Envelope:
        if self.rspamc:
            client, queue_id, helo = (
                printable(self.headers.get(key, "")) for key in ("ip", "queue-id", "helo")
            )
            recipients = tuple(Recipient(address.strip("<>")) for address in self.recipients)
            sender = self.headers.get("from", "").strip("<>")
            # Exim also names the account of a program on its own machine, such as fetchmail.
            login = "" if not client and exim.is_from_a_program(raw) else self.user
            return Envelope(sender, recipients, "", client, queue_id, helo, login, Via.EXIM)
        # Only Exim speaks 1.2. From any other client these headers would be the sender's own.
        if self.version == "1.2" and self.verb == "REPORT" and (preamble := _EXIM_PREAMBLE.match(raw)):
            recipients = tuple(Recipient(address.strip()) for address in as_text(preamble[2]).split(", "))
            return Envelope(as_text(preamble[1] or b"").strip("<>\r"), recipients, via=Via.EXIM)
        return Envelope("", (Recipient(self.user),) if self.user else ())

    def wish(self) -> str:
        """What a TELL asks for: "spam", "ham", "forget", or "" if it concerns only remote services."""
        learn, forget = ("local" in self.headers.get(name, "").lower() for name in ("set", "remove"))
        label = self.headers.get("message-class", "").lower()
        is_unclear = learn and (forget or label not in ("spam", "ham"))
        if is_unclear or not self.headers.keys() & {"set", "remove"}:
            raise Refused(Status.EX_USAGE, "TELL needs Set with a Message-class of spam or ham, or Remove")
        return label if learn else "forget" if forget else ""


class RequestReader:
    """Bytes in; one request out, once it is whole."""

    request: Request | None = None  # from the end of its headers
    _head = b""
    _missing: int | None = None  # with no Content-length, the message runs to the end of input
    _inflater: "zlib._Decompress | None" = None

    def __init__(self, new_spool: Callable[[], Spool]) -> None:
        self._new_spool = new_spool

    @property
    def started(self) -> bool:
        return bool(self._head or self.request)

    def feed(self, data: bytes) -> Request | None:
        if self.request is None:
            data = self._read_head(data)
            if self.request is None:
                return None
        if self._missing is not None:
            data = data[: self._missing]
            self._missing -= len(data)
        content = self.request.content
        if self._inflater:
            self._inflate(self._inflater, data, content)
        else:
            content.add(data)
        if content.too_large:
            raise _too_large()
        return self.end() if self._missing == 0 else None

    def end(self) -> Request:
        """The request, now that no more of it will come."""
        if self.request is None or self._missing or (self._inflater and not self._inflater.eof):
            raise Refused(Status.EX_PROTOCOL, "the request is cut short")
        return self.request

    def _read_head(self, data: bytes) -> bytes:
        """Returns what follows the head."""
        searched = max(len(self._head) - 2, 0)
        data = self._head = self._head + data
        first = _FIRST_LINE.match(data)
        if not first:
            if b"\n" in data or len(data) > 100:
                raise Refused(Status.EX_PROTOCOL, "expected a line such as CHECK SPAMC/1.5")
            return b""
        verb, dialect, version = first[1].decode(), first[2], first[3].decode()
        if verb in ("PING", "SKIP"):
            self.request, self._missing = Request(verb, False, version, {}, [], self._new_spool()), 0
            return b""
        blank = _BLANK_LINE.search(data, searched, LONGEST_HEAD)
        if not blank:
            if len(data) >= LONGEST_HEAD:
                raise Refused(Status.EX_PROTOCOL, "the request's headers are too long")
            return b""
        headers, recipients = _parse_headers(data[first.end() : blank.start()])
        self.request = Request(verb, dialect == b"RSPAMC", version, headers, recipients, self._new_spool())
        self._head = b""
        self._expect_content(self.request)
        return data[blank.end() :]

    def _expect_content(self, request: Request) -> None:
        if request.rspamc and request.verb == "TELL":
            raise Refused(Status.EX_USAGE, "TELL is not part of RSPAMC")
        if (length := request.headers.get("content-length")) is not None:
            if not (length.isdecimal() and len(length) < 20):
                raise Refused(Status.EX_PROTOCOL, "Content-length is not a number")
            self._missing = int(length)
            if self._missing > request.content.limit:
                raise _too_large()
        if compression := request.headers.get("compress"):
            if compression.lower() != "zlib":
                raise Refused(Status.EX_PROTOCOL, "only zlib compression is known")
            self._inflater = zlib.decompressobj()

    @staticmethod
    def _inflate(inflater: "zlib._Decompress", data: bytes, content: Spool) -> None:
        try:
            while not (inflater.eof or content.too_large) and (
                block := inflater.decompress(data, INFLATE_STEP)
            ):
                content.add(block)
                data = inflater.unconsumed_tail
        except zlib.error:
            raise Refused(Status.EX_DATAERR, "the message is not valid zlib data") from None


def _too_large() -> Refused:
    return Refused(Status.EX_DATAERR, "the message is larger than limits.message_bytes")


def _parse_headers(lines: bytes) -> tuple[dict[str, str], list[str]]:
    headers, recipients = {}, []
    for line in as_text(lines).split("\n") if lines else ():
        name, colon, value = line.partition(":")
        if not colon:
            raise Refused(Status.EX_PROTOCOL, "a request header has no colon")
        if (name := name.lower()) == "rcpt":
            recipients.append(value.strip())
        else:
            headers[name] = value.strip()
    return headers, recipients


def verdict_reply(request: Request, scan: Scan) -> bytes:
    if request.rspamc and scan.report:
        return exim.report_reply(scan.report)
    if request.rspamc and request.user and scan.evidence.is_outgoing:
        return RSPAMC_UNFILTERED
    outcome = scan.mildest
    flagged = outcome.action is not Action.DELIVER
    # Exim ignores True and False and compares the numbers, so they must say the same.
    points = outcome.verdict.points if flagged else min(outcome.verdict.points, HAM_ENDS_AT - 0.1)
    if request.rspamc:
        return (
            f"RSPAMD/1.3 0 EX_OK\r\nMetric: default; {flagged}; {points:.2f} / {HAM_ENDS_AT:.2f} / 0.0\r\n"
            f"Action: {_RSPAMC_ACTIONS[outcome.action]}\r\n"
            f"Symbol: {rule_name(outcome.verdict)}({points:.2f})\r\n"
            f"{exim.results_lines(scan)}Message: {_report(scan)}\r\n"
        ).encode()
    spam = f"Spam: {flagged} ; {points:.1f} / {HAM_ENDS_AT:.1f}\r\n\r\n"
    if request.verb == "CHECK":
        return (_SUCCESS + spam).encode()
    old_client = request.version < "1.3"
    if request.verb in ("PROCESS", "HEADERS"):
        body = scan.stamp(outcome).apply(scan.raw)
        if request.verb == "HEADERS":
            body = body[: body.find(b"\n", header_end(body)) + 1 or None]
    elif request.verb == "SYMBOLS":
        body = rule_name(outcome.verdict).encode() + (b"\r\n" if old_client else b"")
    else:
        for_exim = exim.results_lines(scan)
        report = f"{for_exim}Message: {_report(scan)}" if for_exim else _report(scan)
        body = f"{report}\n".encode() if flagged or request.verb == "REPORT" else b""
    # Exim defers the mail unless Spam is the second line.
    with_length = request.verb in ("PROCESS", "HEADERS") or not old_client
    length = f"Content-length: {len(body)}\r\n" if with_length else ""
    return (_SUCCESS + length + spam).encode() + body


def _report(scan: Scan) -> str:
    """The value of X-Spamd-Verdict, from which Exim's recipe makes that header."""
    return dict(scan.stamp(scan.mildest).add).get("X-Spamd-Verdict", "outgoing")


def tell_reply(wish: str, changed: bool) -> bytes:
    did = ("DidRemove: local\r\n" if wish == "forget" else "DidSet: local\r\n") if changed else ""
    return f"{_SUCCESS}{did}\r\n".encode()
