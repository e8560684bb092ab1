"""Coverage-guided fuzzing of the parsers: python -m bench.fuzz TARGET [SECONDS]

Needs `pip install atheris`. A target fails on any exception but the parser's own error, and on a broken
promise. The input that did it is saved in build/fuzz/.
"""

import re
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["spamd.protocols", "spamd.mail"]):
    from spamd.evidence import Evidence
    from spamd.mail.headers import edit_headers, header_end, to_crlf
    from spamd.mail.html import reading
    from spamd.protocols import WireError
    from spamd.protocols.milter import wire as milter_wire
    from spamd.protocols.smtp import wire as smtp_wire
    from spamd.protocols.spamc import wire as spamc_wire
    from spamd.protocols.spool import Spool

from spamd.judging.stamp import make_stamp
from spamd.judging.verdict import Category, Reason, Verdict
from tests.golden.test_golden import SHOP
from tests.mail.attachments.files import invitation, mail_with, page
from tests.mail.disguises.hidden import HIDDEN
from tests.mail.disguises.shown import SHOWN
from tests.protocols.peers import milter_message, milter_options, spamc_request
from tests.support import evidence_of

STAMP = make_stamp(
    Verdict(Category.HAM, 0.1, Reason.MODEL, 0.0), flagged=False, decision_id="1", alongside=False
)
MAIL = (
    b"From: Ann <ann@example.org>\r\nX-Spam-Flag: NO\r\n folded\r\nSubject: =?utf-8?q?caf=C3=A9?=\r\n"
    b'Content-Type: multipart/mixed; boundary="b"\r\n\r\n--b\r\nContent-Type: text/html; charset=latin1\r\n'
    b'\r\n<p style="display:none">x<a href="https://example.org/">&amp;</a>\r\n.dot\r\n--b\r\n'
    b"Content-Type: message/rfc822; name*=utf-8''a%20b\r\nContent-Transfer-Encoding: base64\r\n"
    b"\r\nU3ViamVjdDogeAoKaGk=\r\n--b--\r\n"
)
EXIM_PREAMBLE = (
    b"From x\nX-Envelope-From: <ann@example.org>\nX-Envelope-To: bob@example.com, eve@example.com\n"
)
HTML_RESULTS = "shown", "hidden", "targets", "addresses", "markup"

new_spool = partial(Spool, 100_000, Path(tempfile.gettempdir()))


def same_however_cut(parse, data: bytes) -> None:
    step = zlib.crc32(data) % 97 + 1
    assert parse([data]) == parse([data[start : start + step] for start in range(0, len(data), step)])


def milter(blocks: list[bytes]) -> object:
    session, found = milter_wire.MilterSession(new_spool, 5), []
    with suppress(WireError):
        for event in (event for block in blocks for event in session.feed(block)):
            if isinstance(event, milter_wire.Message):
                session.header_edits(event, STAMP)
                milter_wire.delete_recipients(event, event.envelope.recipients)
                found.append((event.envelope, event.content.take()))
        return found
    return None


def spamc(blocks: list[bytes]) -> object:
    reader = spamc_wire.RequestReader(new_spool)
    try:
        request = next(filter(None, map(reader.feed, blocks)), None) or reader.end()
    except spamc_wire.Refused as refusal:
        assert refusal.encode().count(b"\n") == 1
        return None
    raw = request.content.take()
    return request.verb, request.user, request.envelope(raw), raw


def smtp_data(blocks: list[bytes]) -> object:
    scanner, received = smtp_wire.DataScanner(), b""
    for block in blocks:
        end = scanner.find_end(block)
        received += block[:end]
        if end is not None:
            raw = smtp_wire.decode_data(received)
            relayed = smtp_wire.encode_data(raw)
            assert smtp_wire.decode_data(relayed) == raw
            # No next hop, however lenient about line ends, may find an earlier end.
            assert not re.search(rb"(?:\A|[\r\n])\.[\r\n]", relayed[: -len(smtp_wire.END_OF_DATA)])
            return raw
    return None


def header_editor(data: bytes) -> None:
    for raw in (data, to_crlf(data)):
        edited = edit_headers(raw, STAMP.remove, STAMP.add)
        assert edited.endswith(raw[header_end(raw) :])
        names = re.findall(rb"(?im)^(x-spam-[!-9;-~]*|x-spamd-verdict)[ \t]*:", edited[: header_end(edited)])
        assert names == [name.encode() for name, _ in STAMP.add]


def message_reader(data: bytes) -> None:
    message = evidence_of(data)
    assert Evidence.unpack(message.pack()).vector().pack() == message.vector().pack()
    assert message.identity
    assert (message.sender + message.subject + message.message_id).isprintable()


def html_reader(data: bytes) -> None:
    """Python's run guides the fuzzer, and the compiled code must give the same."""
    source, results = data.decode(errors="replace").encode(), []
    interpreted, compiled = html_readers()
    if interpreted.interpret(source, is_quirky=len(data) % 2 == 0):
        results.append([interpreted.text(field) for field in HTML_RESULTS])
    compiled.load(source, len(data) % 2 == 0, reading.MAX_STEPS)
    compiled.compile()()
    assert results in ([], [[compiled.text(field) for field in HTML_RESULTS]])


@cache
def html_readers() -> tuple[reading.Reader, reading.Reader]:
    return reading.Reader(), reading.Reader()


TARGETS = {
    "milter": (
        partial(same_however_cut, milter),
        [milter_options() + milter_message("bob@example.com", raw=MAIL, login=b"ann") * 2],
    ),
    "spamc": (
        partial(same_however_cut, spamc),
        [
            spamc_request("PROCESS", "User: bob", raw=EXIM_PREAMBLE + MAIL),
            spamc_request("TELL", "Message-class: spam", "Compress: zlib", raw=zlib.compress(MAIL)),
            spamc_request("CHECK", "Rcpt: <bob@example.com>", "IP: 192.0.2.1", version="RSPAMC/1.3"),
        ],
    ),
    "data": (partial(same_however_cut, smtp_data), [smtp_wire.encode_data(MAIL), b"..\n.\r.\r\n.\r\n"]),
    "headers": (header_editor, [MAIL, EXIM_PREAMBLE + MAIL]),
    "message": (message_reader, [MAIL, SHOP, mail_with(("a.html", page()), ("a.ics", invitation()))]),
    "html": (html_reader, [source.encode() for source in HIDDEN + SHOWN if len(source) < 500]),
}


def main(name: str = "", seconds: str = "600") -> None:
    if name not in TARGETS:
        sys.exit(f"expected one of {', '.join(TARGETS)}")
    target, seeds = TARGETS[name]
    reading.Reader.read = reading.Reader.interpret  # only Python's run gives coverage
    folder = Path("build/fuzz", name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
    # Atheris's own instrumentation leaks on the milter, some 2 KB an input.
    options = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=8192", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(folder), f"-artifact_prefix={folder}-", *options], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
