"""A DNS query and its response, as bytes (RFC 1035, 4). Only what the checks ask about is read.

A general library's objects for one response cost more than all the checks of a message.
"""

import os
import socket
import struct
from typing import NamedTuple

A, NS, CNAME, SOA, PTR, MX, TXT, AAAA, OPT = 1, 2, 5, 6, 12, 15, 16, 28, 41
KINDS = {"A": A, "NS": NS, "PTR": PTR, "MX": MX, "TXT": TXT, "AAAA": AAAA}
NOERROR, NXDOMAIN = 0, 3
FAULTS = {1: "FORMERR", 2: "SERVFAIL", 4: "NOTIMP", 5: "REFUSED"}

UDP_BYTES = 1232  # fits any link without fragments
MAX_BYTES, MAX_RECORDS = 2**15, 300  # of one answer, whose size a sender chooses
MAX_NAME_BYTES = 255

_INTERNET = 1
_IS_RESPONSE, _OPCODE, _WANTS_RECURSION, _CODE = 0x8000, 0x7800, 0x0100, 0x000F
_HEADER, _QUESTION, _RECORD = struct.Struct("!2s5H"), struct.Struct("!HH"), struct.Struct("!HHIH")
_EDNS = b"\0" + _RECORD.pack(OPT, UDP_BYTES, 0, 0)  # RFC 6891, 6.1.2
_POINTER = 0xC0

Name = bytes  # each label after its length, in lower case and not compressed


class MalformedError(Exception):
    """It is damaged, too long, or the response to something else."""


class Record(NamedTuple):
    owner: Name
    kind: int
    seconds: int  # for an SOA, those of the absence that it stands for (RFC 2308, 5)
    text: str = ""
    target: Name = b""  # of an alias
    preference: int = 0


class Response(NamedTuple):
    code: int
    answers: list[Record]
    authorities: list[Record]


def name_of(text: str) -> Name:
    return b"".join([b"%c%s" % (len(label), label) for label in text.encode().split(b".") if label]) + b"\0"


def make_query(name: Name, kind: int) -> bytes:
    header = _HEADER.pack(os.urandom(2), _WANTS_RECURSION, 1, 0, 0, 1)
    return header + name + _QUESTION.pack(kind, _INTERNET) + _EDNS


def has_id_of(data: bytes, query: bytes) -> bool:
    return data[:2] == query[:2]


def is_truncated(data: bytes) -> bool:
    return len(data) >= _HEADER.size and bool(data[2] & 0x02)


def read_response(data: bytes, query: bytes) -> Response:
    try:
        return _read_response(data, query)
    except (IndexError, ValueError, struct.error):
        raise MalformedError from None


def _read_response(data: bytes, query: bytes) -> Response:
    _, flags, questions, *counts = _HEADER.unpack_from(data)
    _require(has_id_of(data, query) and flags & (_IS_RESPONSE | _OPCODE) == _IS_RESPONSE)
    _require(len(data) <= MAX_BYTES and questions + sum(counts) <= MAX_RECORDS)
    if (code := flags & _CODE) in FAULTS and not questions:
        return Response(code, [], [])
    name, at = _name_at(data, _HEADER.size)
    _require(questions == 1 and name + data[at : at + _QUESTION.size] == query[_HEADER.size : -len(_EDNS)])
    at += _QUESTION.size
    sections = []
    for count in counts:
        records = {}  # one that is given twice counts once (RFC 2181, 5)
        for _ in range(count):
            owner, at = _name_at(data, at)
            kind, network, seconds, size = _RECORD.unpack_from(data, at)
            start = at + _RECORD.size
            _require((at := start + size) <= len(data))
            if kind == OPT:
                code |= seconds >> 24 << 4
            elif network == _INTERNET:
                seconds = seconds if seconds < 2**31 else 0  # RFC 2181, 8
                records[owner, kind, data[start:at]] = _record(owner, kind, seconds, data[:at], start)
        sections.append([*records.values()])
    return Response(code, sections[0], sections[1])


def _record(owner: Name, kind: int, seconds: int, data: bytes, start: int) -> Record:
    """`data` ends where the record does."""
    if kind in (A, AAAA):
        address = socket.inet_ntop(socket.AF_INET if kind == A else socket.AF_INET6, data[start:])
        return Record(owner, kind, seconds, address)
    if kind == TXT:
        return Record(owner, kind, seconds, b"".join(_strings(data[start:])).decode("latin-1"))
    if kind in (NS, CNAME, PTR, MX):
        preference = data[start : start + 2] if kind == MX else b""
        target, end = _name_at(data, start + len(preference))
        _require(end == len(data))
        host = b".".join(_strings(target[:-1])).decode("latin-1")
        return Record(owner, kind, seconds, host, target, int.from_bytes(preference))
    return Record(owner, kind, min(seconds, int.from_bytes(data[-4:])) if kind == SOA else seconds)


def _strings(data: bytes) -> list[bytes]:
    """Each comes after its length."""
    strings, at = [], 0
    while at < len(data):
        start, at = at + 1, at + 1 + data[at]
        strings.append(data[start:at])
    _require(at == len(data))
    return strings


def _name_at(data: bytes, at: int) -> tuple[Name, int]:
    """And the offset after it (4.1.4)."""
    name, start, end = b"", at, 0
    for _ in range(MAX_NAME_BYTES):  # pointers may form a loop
        if not (size := data[at]):
            name += data[start : at + 1]
            _require(len(name) <= MAX_NAME_BYTES)
            return name.lower(), end or at + 1
        if size < 64:
            at += 1 + size
        else:
            _require(size >= _POINTER)
            name, end = name + data[start:at], end or at + 2
            start = at = (size - _POINTER) << 8 | data[at + 1]
    raise MalformedError


def _require(condition: bool) -> None:
    if not condition:
        raise MalformedError
