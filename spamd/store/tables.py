"""The schema. Times are seconds since 1970. An empty mailbox means the whole site."""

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
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)
_Serial = BigInteger().with_variant(Integer, "sqlite")

# One row, which tells a learner what has changed. Whoever changes labels locks it first, so
# labels are numbered in the order of their commits and a reader that follows the numbers skips none.
progress = Table(
    "progress",
    metadata,
    Column("site", BigInteger, primary_key=True, autoincrement=False),  # random: names this database
    Column("last_label", BigInteger, nullable=False),
    Column("removals", BigInteger, nullable=False),  # how often labels were replaced or taken back
    Column("forgettings", BigInteger, nullable=False),  # how often they were taken back
    Column("retrains", BigInteger, nullable=False),
    Column("preferences", BigInteger, nullable=False),
)

labels = Table(
    "labels",
    metadata,
    Column("id", _Serial, primary_key=True, autoincrement=False),
    Column("mailbox", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("spam", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("sender", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    UniqueConstraint("identity", "mailbox"),
    Index("ix_labels_mailbox", "mailbox", "id"),
    Index("ix_labels_source", "source", "spam", "created"),
)

# A sample of the mail that was judged ham, waiting to settle unless somebody reports it.
unreported = Table(
    "unreported",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("mailbox", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("sender_hash", BigInteger, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    Index("ix_unreported_identity", "identity"),
    Index("ix_unreported_created", "created"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("scan_id", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("mailbox", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("queue_id", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("probability", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("identity", Text, nullable=False, server_default=""),
    Column("envelope_sender", Text, nullable=False, server_default=""),
    Column("client", Text, nullable=False, server_default=""),
    Column("helo", Text, nullable=False, server_default=""),
    Column("login", Text, nullable=False, server_default=""),
    Column("signals", Text, nullable=False, server_default=""),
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

# A held message is stored once, however many recipients it is held for.
held_messages = Table(
    "held_messages",
    metadata,
    Column("scan_id", Text, primary_key=True),
    Column("sketch", LargeBinary),  # of its wording, to find campaigns; none if it is too short
    Column("raw", LargeBinary, nullable=False),
)

held = Table(
    "held",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("scan_id", ForeignKey("held_messages.scan_id"), nullable=False),
    Column("created", Double, nullable=False),
    Column("mailbox", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("envelope", Text, nullable=False),  # JSON, with this one recipient
    Column("sender", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("probability", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("points", Double, nullable=False),
    Column("told", Boolean, nullable=False),  # a digest has listed it
    Column("claimed_until", Double, nullable=False),  # somebody is delivering it
    Index("ix_held_scan", "scan_id"),
    Index("ix_held_mailbox", "mailbox", "probability"),
    Index("ix_held_identity", "identity"),
    Index("ix_held_created", "created"),
    sqlite_autoincrement=True,  # an id in an old list must never come to mean another message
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
    Column("quarantine", Double, nullable=False),
    Column("spam", Double, nullable=False),
)

# Work that one node does for all, at most once in a period.
leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("expires", Double, nullable=False),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
