"""The schema. Times are seconds since 1970. An empty mailbox means the whole site."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)
_Serial = BigInteger().with_variant(Integer, "sqlite")


def _required(default: str | None = None, **types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, server_default=default) for name, kind in types.items()]


# One row, which tells a learner what has changed. Whoever changes labels locks it first, so
# labels are numbered in the order of their commits and a reader that follows the numbers skips none.
progress = Table(
    "progress",
    metadata,
    Column("site", BigInteger, primary_key=True, autoincrement=False),  # random: names this database
    Column("last_label", BigInteger, nullable=False),
    Column("removals", BigInteger, nullable=False),  # how often labels were replaced or taken back
    Column("forgettings", BigInteger, nullable=False),  # how often they were taken back
    *_required(retrains=BigInteger, preferences=BigInteger),
    *_required("0", correspondents=BigInteger),  # the last serial number
)

labels = Table(
    "labels",
    metadata,
    Column("id", _Serial, primary_key=True, autoincrement=False),
    *_required(mailbox=Text, identity=Text, spam=Boolean, source=Text, created=Double),
    *_required(sender=Text, subject=Text, content=LargeBinary),
    Column("disputed", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("identity", "mailbox"),
    Index("ix_labels_mailbox", "mailbox", "id"),
    Index("ix_labels_disputed", "disputed", "id", "mailbox", "source", "created", "spam"),  # for any filter
    Index("ix_labels_source", "source", "spam", "created"),
)

# A sample of the mail that was judged ham, waiting to settle unless somebody reports it.
unreported = Table(
    "unreported",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_required(mailbox=Text, identity=Text, created=Double, sender_hash=BigInteger, vector=LargeBinary),
    Index("ix_unreported_identity", "identity"),
    Index("ix_unreported_created", "created"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_required(scan_id=Text, created=Double, mailbox=Text, sender=Text, subject=Text, message_id=Text),
    *_required(queue_id=Text, verdict=Text, probability=Double, reason=Text, action=Text),
    *_required("", identity=Text, arrival=Text, recipient=Text, sender_name=Text, grounds=Text, rival=Text),
    Index("ix_decisions_identity", "identity"),
    Index("ix_decisions_mailbox", "mailbox", "id"),
    Index("ix_decisions_created", "created"),
    sqlite_autoincrement=True,  # the tallies know a decision by its id
)

# The charts' counts, made later and off the mail's path, for a segment of consecutive decisions at a time.
decision_tallies = Table(
    "decision_tallies",
    metadata,
    Column("segment", BigInteger, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("verdict", Text, primary_key=True),
    Column("band", Integer, primary_key=True),  # of the probability
    Column("number", Integer, nullable=False),
)

# The search's index, made like the tallies. It holds hashes, and no text.
decision_words = Table(
    "decision_words",
    metadata,
    Column("segment", BigInteger, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("postings", LargeBinary, nullable=False),
)

# A held message is stored once, however many recipients it is held for.
held_messages = Table(
    "held_messages",
    metadata,
    Column("scan_id", Text, primary_key=True),
    Column("sketch", LargeBinary),  # of its campaign's first message, which later ones are compared with
    Column("raw", LargeBinary, nullable=False),
)

held = Table(
    "held",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("scan_id", ForeignKey("held_messages.scan_id"), nullable=False),
    *_required(created=Double, mailbox=Text, identity=Text),
    Column("envelope", Text, nullable=False),  # JSON, with this one recipient
    *_required(sender=Text, subject=Text, verdict=Text, probability=Double, reason=Text, points=Double),
    Column("told", Boolean, nullable=False),  # a digest has listed it
    Column("claimed_until", Double, nullable=False),  # somebody is delivering it
    *_required("", sender_name=Text, campaign=Text),  # a campaign is named by the scan that began it
    Column("authenticated", Boolean, nullable=False, server_default=false()),
    Column("hidden", Boolean, nullable=False, server_default=false()),  # as spam, or deleted
    *_required("0", refusals=Integer, retry_at=Double),
    *_required("", refusal=Text, digest_refusal=Text),
    Index("ix_held_scan", "scan_id"),
    Index("ix_held_mailbox", "mailbox", "hidden", "probability"),
    Index("ix_held_campaign", "campaign", "hidden", "mailbox", "id"),
    Index("ix_held_hidden", "hidden", "id"),
    Index("ix_held_identity", "identity"),
    Index("ix_held_created", "created"),
    sqlite_autoincrement=True,  # an id in an old list must never come to mean another message
)

# Hashes that near-copies are likely to share, by which a new message finds its campaign.
campaign_keys = Table(
    "campaign_keys",
    metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    *_required(campaign=Text, seen=Double),
    Index("ix_campaign_keys_seen", "seen"),
)

# Each step in a held message's life. The last one says where it is now.
fates = Table(
    "fates",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_required(held_id=BigInteger, scan_id=Text, mailbox=Text, recipient=Text),
    *_required(fate=Text, actor=Text, created=Double, deed=Text, label=BigInteger, earlier=Text),
    Index("ix_fates_scan", "scan_id"),
    Index("ix_fates_deed", "deed"),
    Index("ix_fates_created", "created"),
    sqlite_autoincrement=True,
)

correspondents = Table(
    "correspondents",
    metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    *_required(mailbox=Text, since=Double, expires=Double),
    Column("serial", BigInteger, nullable=False),  # of its last change, in the order of the commits
    Index("ix_correspondents_serial", "serial"),
    Index("ix_correspondents_expires", "expires"),
)

outgoing_spam = Table(
    "outgoing_spam",
    metadata,
    Column("id", _Serial, primary_key=True),
    *_required(created=Double, mailbox=Text, recipients=Integer),
)

list_entries = Table(
    "list_entries",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("pattern", Text, primary_key=True),
    Column("allow", Boolean, nullable=False),
)

thresholds = Table(
    "thresholds",
    metadata,
    Column("mailbox", Text, primary_key=True),
    *_required(quarantine=Double, spam=Double),
)

# Work that one node does for all, at most once in a period.
leases = Table(
    "leases", metadata, Column("name", Text, primary_key=True), Column("expires", Double, nullable=False)
)

secrets = Table(
    "secrets", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False)
)
