"""What PostgreSQL needs that SQLite does not.

Nothing here outlives a transaction, since behind a pooler such as PgBouncer the next one runs in another
session, and this session serves another client.
"""

import re
import select
import time
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DisconnectionError

from spamd.system import OLDEST_POSTGRESQL, TooOld

if TYPE_CHECKING:
    import psycopg

# Tables belong to whoever makes them, and that may be root's command instead of the daemon.
_ACT_AS_OWNER = """SELECT set_config('role', pg_get_userbyid(owner), true) FROM (
        SELECT coalesce((SELECT relowner FROM pg_class WHERE oid = to_regclass('alembic_version')), datdba)
        FROM pg_database WHERE datname = current_database()
    ) AS site (owner)
    WHERE pg_has_role(owner, 'USAGE') AND has_schema_privilege(owner, current_schema(), 'CREATE')
    AND current_schema() != current_user"""


def make_engine(url: URL, patience: float) -> Engine:
    """Its connections come with a transaction begun, which also shows that they are alive."""
    import psycopg

    options = {
        "client_encoding": "utf8",
        "prepare_threshold": None,
        "connect_timeout": 3,
        # A server that has vanished must not keep a query waiting for the system's two hours.
        "tcp_user_timeout": round(patience * 1000),
        "keepalives_idle": 5,
        "keepalives_interval": 2,
    }
    engine = create_engine(url, connect_args=options, hide_parameters=True)

    @event.listens_for(engine, "connect", insert=True)  # before SQLAlchemy's own first questions
    def try_out(connection: "psycopg.Connection[Any]", _: object) -> None:
        _begin(connection, patience)
        connection.rollback()

    @event.listens_for(engine, "checkout")
    def begin(connection: "psycopg.Connection[Any]", *_: object) -> None:
        try:
            _begin(connection, patience)
        except psycopg.errors.ConnectionTimeout:
            raise
        except psycopg.Error as error:
            raise DisconnectionError(str(error)) from error  # the pool then tries a new connection

    return engine


def _begin(connection: "psycopg.Connection[Any]", patience: float) -> None:
    """A pooler keeps this waiting for minutes while it has no session, and the driver has no time limit."""
    import psycopg

    wire, deadline, answers = connection.pgconn, time.monotonic() + patience, select.poll()
    # The second limit is for a node that froze in a transaction, and would keep all others from writing.
    limits = f"SET LOCAL lock_timeout = '{patience}s'; SET LOCAL idle_in_transaction_session_timeout = '120s'"
    wire.send_query(f"BEGIN; {limits}".encode())
    answers.register(wire.socket, select.POLLIN)
    while True:
        while wire.is_busy():
            if not answers.poll(max(deadline - time.monotonic(), 0) * 1000):
                connection.close()
                raise psycopg.errors.ConnectionTimeout(f"it gave no session within {patience} s")
            wire.consume_input()
        if not (result := wire.get_result()):
            return
        if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
            connection.close()
            raise psycopg.OperationalError(result.error_message.decode(errors="replace"))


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
