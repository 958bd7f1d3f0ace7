"""The PostgreSQL ledger's tables, and the way from each older format to today's.

Users' text is kept as UTF-8 in `bytea`, so that it may hold NUL, and so that the database's
encoding and collation have no say.
"""

from stepcheck.ledger.model import DamagedError, LedgerError, refuse_newer_format
from stepcheck.ledger.postgres.connections import Server

_TABLES = """
CREATE TABLE stepcheck.format (version integer NOT NULL, identity text NOT NULL);
INSERT INTO stepcheck.format VALUES (0, replace(gen_random_uuid()::text, '-', ''));
CREATE TABLE stepcheck.projects (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name bytea NOT NULL);
CREATE UNIQUE INDEX ON stepcheck.projects (sha256(name));

CREATE TABLE stepcheck.streams (
    project bigint, id bytea, number bigint GENERATED ALWAYS AS IDENTITY, kind bytea NOT NULL,
    length bigint NOT NULL, hash bytea NOT NULL,
    created_ms bigint NOT NULL, updated_ms bigint NOT NULL,
    status bytea NOT NULL, title bytea NOT NULL, summary bytea NOT NULL,
    PRIMARY KEY (project, id));
CREATE INDEX ON stepcheck.streams (project, number);
CREATE INDEX ON stepcheck.streams (project, kind, number);
CREATE INDEX ON stepcheck.streams (project, status, number);
CREATE INDEX ON stepcheck.streams (project, kind, status, number);
CREATE TABLE stepcheck.events (
    project bigint, stream bytea, seq bigint, hash bytea NOT NULL, body bytea NOT NULL,
    token bytea NOT NULL, PRIMARY KEY (project, stream, seq));
CREATE TABLE stepcheck.evidence (
    project bigint, hash bytea, content bytea NOT NULL, PRIMARY KEY (project, hash));
CREATE TABLE stepcheck.questions (
    project bigint, id bytea, number bigint GENERATED ALWAYS AS IDENTITY, stream bytea NOT NULL,
    asked_ms bigint NOT NULL, is_open boolean NOT NULL, text bytea NOT NULL, details bytea NOT NULL,
    PRIMARY KEY (project, id));
CREATE INDEX ON stepcheck.questions (project, number);
CREATE INDEX ON stepcheck.questions (project, asked_ms, number) WHERE is_open;
CREATE TABLE stepcheck.counters (
    project bigint, prefix bytea, last bigint NOT NULL, PRIMARY KEY (project, prefix));
CREATE TABLE stepcheck.locks (
    project bigint, stream bytea, key bigint NOT NULL, holder bytea NOT NULL,
    PRIMARY KEY (project, stream));

CREATE TABLE stepcheck.offers (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, project bigint NOT NULL,
    run text NOT NULL, call text NOT NULL, work bytea NOT NULL, UNIQUE (project, run, call));
CREATE INDEX ON stepcheck.offers (project, run, number);
CREATE TABLE stepcheck.claims (
    project bigint, run text, call text, work bytea, worker text, token text UNIQUE,
    is_stopped boolean NOT NULL DEFAULT false, PRIMARY KEY (project, run, call));
CREATE TABLE stepcheck.results (
    project bigint, run text, call text, outcome bytea NOT NULL, PRIMARY KEY (project, run, call));
CREATE TABLE stepcheck.workers (worker text PRIMARY KEY, seen timestamptz NOT NULL);
"""

_TRIGGERS = """
CREATE FUNCTION stepcheck.refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the ledger is append-only'; END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON stepcheck.events
    EXECUTE FUNCTION stepcheck.refuse();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON stepcheck.evidence
    EXECUTE FUNCTION stepcheck.refuse();
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON stepcheck.streams
    EXECUTE FUNCTION stepcheck.refuse();
"""

# True if the change is in the ledger. `_token` is new for each append, and is kept with its
# events: one that is sent again knows its own work, even from a rival's identical events.
_APPEND = """
CREATE FUNCTION stepcheck.append(
    _project bigint, _stream bytea, _kind bytea, _token bytea, _at_ms bigint, _first bigint,
    _hashes bytea[], _bodies bytea[], _listing bytea[],
    _asked bytea[], _asked_ms bigint[], _are_open boolean[], _closed bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _count integer := cardinality(_hashes);
BEGIN
    IF _first = 1 THEN
        INSERT INTO stepcheck.streams
            (project, id, kind, length, hash, created_ms, updated_ms, status, title, summary)
        VALUES (_project, _stream, _kind, _count, _hashes[_count], _at_ms, _at_ms,
            _listing[1], _listing[2], _listing[3])
        ON CONFLICT DO NOTHING;
    ELSE
        UPDATE stepcheck.streams
        SET length = length + _count, hash = _hashes[_count], updated_ms = _at_ms,
            status = coalesce(_listing[1], status), title = coalesce(_listing[2], title),
            summary = coalesce(_listing[3], summary)
        WHERE project = _project AND id = _stream AND length = _first - 1;
    END IF;
    IF NOT FOUND THEN
        RETURN EXISTS (SELECT FROM stepcheck.events
            WHERE project = _project AND stream = _stream AND seq = _first AND token = _token);
    END IF;
    INSERT INTO stepcheck.events SELECT _project, _stream, _first + n - 1, hash, body, _token
        FROM unnest(_hashes, _bodies) WITH ORDINALITY AS entry (hash, body, n);
    FOR n IN 1 .. cardinality(_asked_ms) LOOP
        INSERT INTO stepcheck.questions (project, id, stream, text, details, asked_ms, is_open)
        VALUES (_project, _asked[n][1], _asked[n][2], _asked[n][3], _asked[n][4],
            _asked_ms[n], _are_open[n]);
    END LOOP;
    IF cardinality(_closed) > 0 THEN
        UPDATE stepcheck.questions SET is_open = false
        WHERE project = _project AND id = ANY (_closed);
    END IF;
    RETURN true;
END $$;
"""

_NEXT_ID = """
CREATE FUNCTION stepcheck.next_id(_project bigint, _prefix bytea) RETURNS bytea
LANGUAGE plpgsql AS $$
DECLARE _last bigint; _id bytea;
BEGIN
    INSERT INTO stepcheck.counters AS old VALUES (_project, _prefix, 0)
    ON CONFLICT (project, prefix) DO UPDATE SET last = old.last RETURNING last INTO _last;
    LOOP
        _last := _last + 1;
        _id := _prefix || convert_to(_last::text, 'SQL_ASCII');
        EXIT WHEN NOT EXISTS (SELECT FROM stepcheck.streams WHERE project = _project AND id = _id)
            AND NOT EXISTS (SELECT FROM stepcheck.questions WHERE project = _project AND id = _id);
    END LOOP;
    UPDATE stepcheck.counters SET last = _last WHERE project = _project AND prefix = _prefix;
    RETURN _id;
END $$;
"""

_IS_HELD = """
CREATE FUNCTION stepcheck.is_held(_key bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1
        AND ((classid::bigint << 32) | objid::bigint) = _key) $$;
"""

# A ledger's format is the number of these that it has had. Add to the end, and change none.
MIGRATIONS: tuple[str, ...] = (_TABLES + _TRIGGERS + _APPEND + _NEXT_ID + _IS_HELD,)

# One statement, so that a client which stalls holds up nobody. It looks again once it has its
# turn, as another process may have come first.
_MIGRATE = """DO $migration$ DECLARE _version integer := 0; BEGIN
    PERFORM pg_advisory_xact_lock(x'7374636b'::integer, 0);
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'stepcheck') THEN
        CREATE SCHEMA stepcheck;
    ELSIF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'stepcheck') THEN
        SELECT version INTO _version FROM stepcheck.format;
    END IF;
    IF _version = {version} - 1 THEN
        {statements}
        UPDATE stepcheck.format SET version = {version};
    END IF;
END $migration$"""


def prepare(server: Server, *, create: bool) -> str | None:
    """Brings the ledger up to date, and gives its identity. None if there is no ledger."""
    version, identity = _format(server)
    while version < len(MIGRATIONS) and (version or create):
        server.rows(_MIGRATE.format(version=version + 1, statements=MIGRATIONS[version]))
        version, identity = _format(server)
    return identity


def _format(server: Server) -> tuple[int, str | None]:
    tables = server.rows("SELECT tablename::text FROM pg_tables WHERE schemaname = 'stepcheck'")
    if not tables:
        return 0, None
    if ("format",) not in tables:
        message = f"{server.name} has a schema `stepcheck` that is not a ledger"
        raise LedgerError(message, "give --ledger another database; this one was not changed")
    rows = server.rows("SELECT version, identity FROM stepcheck.format")
    if len(rows) != 1 or rows[0][0] < 1:
        raise DamagedError(f"the ledger {server.name}", "its format is not recorded")
    version, identity = rows[0]
    refuse_newer_format(server.name, version, len(MIGRATIONS))
    return version, identity
