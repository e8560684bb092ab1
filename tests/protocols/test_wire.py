"""Each parser gives the same answer however its input is cut up, and only its own error for garbage."""

import random
import tempfile
import zlib
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.mail.headers import to_crlf
from spamd.mail.text import printable
from spamd.protocols import WireError
from spamd.protocols.milter.wire import Message, MilterSession
from spamd.protocols.smtp import wire as smtp_wire
from spamd.protocols.smtp.wire import DataScanner, Reply, ReplyReader
from spamd.protocols.spamc.wire import RequestReader
from spamd.protocols.spool import Spool
from tests.protocols.peers import milter_message, milter_options, packet, spamc_request

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
new_spool = partial(Spool, 2**20, Path(tempfile.gettempdir()))
cuts = st.lists(st.integers(0, 300), max_size=6)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.binary(max_size=3), max_size=25).map(b"".join)


awkward = made_of(b"\r\n", b"\n", b"\r", b".", b"\r\n.\r\n", b"text")


def cut_ups(data, places):
    """Whole, a byte at a time, and cut at the given places."""
    edges = sorted({0, len(data), *(min(place, len(data)) for place in places)})
    yield [data]
    yield [data[start : start + 1] for start in range(len(data))]
    yield [data[start:end] for start, end in pairwise(edges)]


@seeded
@given(awkward, awkward, cuts)
def test_data_survives_the_wire_and_ends_at_its_own_dot(raw, after, places):
    lines = to_crlf(raw)
    expected = lines if not lines or lines.endswith(b"\n") else lines + b"\r\n"
    for blocks in cut_ups(smtp_wire.encode_data(raw) + after, places):
        scanner, data = DataScanner(), b""
        for block in blocks:
            end = scanner.find_end(block)
            data += block[:end]
            if end is not None:
                break
        assert data == smtp_wire.encode_data(raw)
        assert smtp_wire.decode_data(data) == expected


@seeded
@given(st.lists(st.tuples(st.integers(200, 599), st.lists(st.text(), min_size=1, max_size=3))), cuts)
def test_replies_survive_the_wire(cases, places):
    replies = [Reply(code, "\n".join(map(printable, lines))) for code, lines in cases]
    for blocks in cut_ups(b"".join(reply.encode() for reply in replies), places):
        reader = ReplyReader()
        assert [reply for block in blocks for reply in reader.feed(block)] == replies


@seeded
@given(made_of(b"250", b"-", b" ", b"\r\n", b"\n", b"\r"))
def test_whatever_a_server_says_stays_one_reply(data):
    with suppress(WireError):
        for reply in ReplyReader().feed(data):
            assert ReplyReader().feed(reply.encode()) == [reply]
            assert reply.encode().count(b"\r") == reply.encode().count(b"\n")


@seeded
@given(made_of(b"<", b">", b'"', b"\\", b" ", b"a@b", b"SIZE=1", b"\r"))
def test_whatever_path_is_accepted_is_relayed_as_one_line(data):
    with suppress(WireError):
        address, parameters = smtp_wire.parse_path("to:" + data.decode(errors="surrogateescape"), "TO:")
        assert address.encode(errors="surrogateescape") in data
        assert smtp_wire.is_one_line(smtp_wire.path_command("RCPT TO", address, parameters, {"SIZE"}))


def test_long_xforward_attributes_take_several_commands():
    attributes = {"NAME": "n" * 255, "HELO": "h" * 255, "ADDR": "192.0.2.1"}
    commands = smtp_wire.xforward_commands(attributes, "NAME HELO ADDR")
    assert commands == [f"XFORWARD NAME={'n' * 255}", f"XFORWARD HELO={'h' * 255} ADDR=192.0.2.1"]


def milter_events(blocks):
    session = MilterSession(new_spool, 10)
    try:
        events = [event for block in blocks for event in session.feed(block)]
    except WireError:
        return None
    return [(each.envelope, each.content.take()) for each in events if isinstance(each, Message)]


header_lines = st.from_regex(rb"[A-Za-z-]{1,9}:[ -~]{0,9}(\r\n [!-~]{1,5})?\r\n", fullmatch=True)


@seeded
@given(st.lists(header_lines, min_size=1, max_size=4), awkward, cuts)
def test_the_milter_rebuilds_each_message_exactly(headers, body, places):
    raw = b"".join(headers) + b"\r\n" + body
    for blocks in cut_ups(milter_options() + milter_message("bob@x", raw=raw) * 2, places):
        assert [content for _, content in milter_events(blocks)] == [raw, raw]


packets = st.builds(packet, st.sampled_from([bytes([each]) for each in b"CHMRTLNBUDEEAKO"]), made_of(b"\0"))


@seeded
@given(st.lists(packets | st.just(packet(b"L", b"A\0b\r\0")), max_size=8), st.binary(max_size=8), cuts)
def test_the_milter_reads_any_packets_the_same_however_they_are_cut(sequence, tail, places):
    whole, *others = map(milter_events, cut_ups(milter_options() + b"".join(sequence) + tail, places))
    assert others == [whole, whole]


def spamc_result(blocks):
    reader = RequestReader(new_spool)
    try:
        request = next(filter(None, map(reader.feed, blocks)), None) or reader.end()
    except WireError:
        return None
    return request.verb, request.user, request.content.take()


@seeded
@given(awkward, st.booleans(), awkward, cuts)
def test_a_spamc_request_is_read_up_to_its_length(raw, compressed, after, places):
    headers = ["User: bob", "Compress: zlib"] if compressed else ["User: bob"]
    request = spamc_request("PROCESS", *headers, raw=zlib.compress(raw) if compressed else raw)
    for blocks in cut_ups(request + after, places):
        assert spamc_result(blocks) == ("PROCESS", "bob", raw)


@seeded
@given(made_of(b"Content-length: ", b"2", b"Compress: zlib", b"User:", b"\r\n", b"\n", b"\r\n\r\n"), cuts)
def test_spamc_reads_any_request_the_same_however_it_is_cut(data, places):
    whole, *others = map(spamc_result, cut_ups(b"CHECK SPAMC/1.5\r\n" + data, places))
    assert others == [whole, whole]


def plain_path(text):
    """What follows FROM:, a character at a time."""
    text = text.lstrip()
    if not text.startswith("<"):
        return (*text.split(None, 1), "")[:2] if text else None
    at = 1
    while at < len(text):
        if text[at] == '"':
            end = at + 1
            while end < len(text) and text[end] != '"':
                end += 2 if text[end] == "\\" else 1
            at = end if end < len(text) else at
        elif text[at] == ">" and text[at + 1 : at + 2] in ("", " "):
            return text[1:at], text[at + 1 :].lstrip()
        at += 1
    return None


def test_paths_are_parsed_as_a_plain_parser_does():
    chance = random.Random(0)
    for _ in range(20_000):
        text = "".join(chance.choices('<<>>"\\ a@', k=chance.randrange(10)))
        try:
            parsed = smtp_wire.parse_path(f"FROM:{text}", "FROM:")
        except WireError:
            parsed = None
        assert parsed == plain_path(text), text
