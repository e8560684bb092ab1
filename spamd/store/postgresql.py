"""What PostgreSQL needs that SQLite does not.

Nothing here outlives a transaction, since behind a pooler such as PgBouncer the next one runs in another
session, and this session serves another client.
"""

import re

from sqlalchemy import URL, Connection, text

from spamd.system import OLDEST_POSTGRESQL, TooOld

# Tables belong to whoever makes them, and that may be root's command instead of the daemon.
_ACT_AS_OWNER = """SELECT set_config('role', pg_get_userbyid(owner), true) FROM (
        SELECT coalesce((SELECT relowner FROM pg_class WHERE oid = to_regclass('alembic_version')), datdba)
        FROM pg_database WHERE datname = current_database()
    ) AS site (owner)
    WHERE pg_has_role(owner, 'USAGE') AND has_schema_privilege(owner, current_schema(), 'CREATE')
    AND current_schema() != current_user"""


def options(patience: float) -> dict[str, object]:
    return {
        "client_encoding": "utf8",
        "prepare_threshold": None,
        "connect_timeout": 3,
        # A server that has vanished must not keep a query waiting for the system's two hours.
        "tcp_user_timeout": round(patience * 1000),
        "keepalives_idle": 5,
        "keepalives_interval": 2,
    }


def begin(connection: Connection, patience: float) -> None:
    """The second limit is for a node that froze in a transaction, and would keep all others from writing."""
    connection.exec_driver_sql(
        f"SET LOCAL lock_timeout = '{patience}s'; SET LOCAL idle_in_transaction_session_timeout = '120s'"
    )


def require_version(connection: Connection) -> None:
    if (version := connection.dialect.server_version_info) and version < OLDEST_POSTGRESQL:
        raise TooOld("PostgreSQL", version, OLDEST_POSTGRESQL)


def begin_migration(connection: Connection) -> None:
    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('spamd migrations'))"))
    connection.execute(text(_ACT_AS_OWNER))


def advice(url: URL, cause: str) -> str:
    """What to add to an error that peer authentication gives to everyone but the daemon's user."""
    if url.username or not (missing := re.search(r'role "([\w.-]+)" does not exist', cause)):
        return ""
    role = "" if missing[1] == "spamd-filter" else "-g spamd-filter "
    return f"; make it with `runuser -u postgres -- createuser {role}{missing[1]}`"
