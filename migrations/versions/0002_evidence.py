"""Labels hold evidence, decisions keep signals, and each family of a stored vector has its own version."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sqlalchemy as sa
import zstandard
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
BATCH = 1000

# As format 0001 had them.
BITS = {
    "word": 19,
    "pair": 21,
    "gram": 19,
    "field": 19,
    "subject": 17,
    "opening": 17,
    "closing": 17,
    "markup": 17,
}
HYPHENATED = """reply-to message-id in-reply-to x-mailer user-agent x-mimeole x-priority x-msmail-priority
    thread-index content-language list-id list-unsubscribe mailing-list errors-to feedback-id
    auto-submitted"""
HEADERS = {name.replace("-", ""): name for name in HYPHENATED.split()}
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def upgrade() -> None:
    op.drop_table("decision_slices")
    for name in ("identity", "arrival"):
        op.add_column("decisions", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.create_index("ix_decisions_identity", "decisions", ["identity"])

    labels = op.create_table(
        "labels",
        sa.Column("id", SERIAL, autoincrement=False, nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("mailbox", "identity")),
        sa.Column("spam", sa.Boolean(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("sender", "subject")),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_labels"),
        sa.UniqueConstraint("identity", "mailbox", name="uq_labels_identity"),
    )
    op.create_index("ix_labels_mailbox", "labels", ["mailbox", "id"])
    op.create_index("ix_labels_source", "labels", ["source", "spam", "created"])
    for rows in batches("feedback"):
        op.get_bind().execute(labels.insert(), [converted(dict(row)) for row in rows])
    op.drop_table("feedback")

    for rows in batches("unreported"):
        changes = [{"id": row["id"], "vector": by_family(row["vector"])} for row in rows]
        op.get_bind().execute(sa.text("UPDATE unreported SET vector = :vector WHERE id = :id"), changes)


def batches(table: str) -> Iterator[Sequence[sa.RowMapping]]:
    query, last = sa.text(f"SELECT * FROM {table} WHERE id > :last ORDER BY id LIMIT {BATCH}"), 0
    while rows := op.get_bind().execute(query, {"last": last}).mappings().all():
        yield rows
        last = rows[-1]["id"]


def converted(row: dict[str, Any]) -> dict[str, Any]:
    """A damaged label stays as it is: the learner leaves it out, as before."""
    authenticated = row.pop("authenticated")
    with suppress(zstandard.ZstdError, ValueError):
        is_settled = row["source"] == "settled"
        row["content"] = by_family(row["content"]) if is_settled else evidence(row, authenticated)
    return row


def evidence(row: dict[str, Any], authenticated: bool) -> bytes:
    subject, text, fields, markup = zstandard.decompress(row["content"]).decode().split("\0")
    excerpt = {"subject": subject, "text": text, "headers": {}, "parts": [], "links": [], "markup": markup}
    for name, _, value in (line.partition(" ") for line in fields.split("\n") if line):
        if name in ("part", "link"):
            excerpt[f"{name}s"].append(value)
        elif name == "hidden":
            excerpt[name] = value
        else:
            excerpt["headers"].setdefault(HEADERS.get(name, name), value)
    signals = [["gtube.found", ""]] * (GTUBE in text) + [["auth.pass", ""]] * bool(authenticated)
    record = {"version": 1, "identity": row["identity"], "envelope": {}, "sender": row["sender"]}
    packed = json.dumps(record | {"excerpt": excerpt, "signals": signals}, ensure_ascii=False)
    return zstandard.compress(packed.encode(), 1)


def by_family(packed: bytes) -> bytes:
    ids, first, numbers = np.frombuffer(packed, "<u4", len(packed) // 4)[1:], 0, []
    for name, bits in BITS.items():
        own = ids[(first <= ids) & (ids < first + 2**bits)] - first
        numbers += [zlib.crc32(f"{name} 1 {bits}".encode()), len(own), *own.tolist()]
        first += 2**bits
    return np.array(numbers, "<u4").tobytes()
