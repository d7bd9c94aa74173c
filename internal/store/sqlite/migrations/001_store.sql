-- +goose Up
CREATE TABLE ledger (id TEXT NOT NULL);

CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    scope    TEXT NOT NULL,
    -- Served, and not ended.
    active   BOOLEAN NOT NULL,
    watching BOOLEAN NOT NULL,
    run      TEXT NOT NULL,
    progress TEXT NOT NULL,
    summary  TEXT NOT NULL
);
CREATE INDEX active_runs ON runs (id) WHERE active;
CREATE INDEX runs_by_scope ON runs (scope);
CREATE UNIQUE INDEX one_watcher ON runs (scope) WHERE watching;

CREATE TABLE versions (
    workflow TEXT NOT NULL,
    number   INTEGER NOT NULL,
    version  TEXT NOT NULL,
    PRIMARY KEY (workflow, number)
);

CREATE TABLE files (
    checksum TEXT PRIMARY KEY,
    content  BLOB
);

CREATE TABLE entries (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    txn         INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('staged', 'open', 'closed')),
    bound_to    TEXT NOT NULL DEFAULT '',
    replayed_by INTEGER,
    scope       TEXT NOT NULL,
    run         INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    -- Users choose codes, so this is any bytes.
    code        BLOB,
    parts       INTEGER NOT NULL,
    entry       TEXT NOT NULL,
    UNIQUE (txn, attempt, number)
);
CREATE INDEX open_entries ON entries (id) WHERE state = 'open';
CREATE INDEX entries_by_key ON entries (bound_to, id) WHERE state = 'open';
CREATE INDEX entries_by_kind ON entries (scope, kind, bound_to, id) WHERE state = 'open';

CREATE TABLE pieces (
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    number  INTEGER NOT NULL,
    part    INTEGER NOT NULL,
    data    BLOB,
    PRIMARY KEY (txn, attempt, number, part)
);

CREATE TABLE events (
    place   INTEGER PRIMARY KEY AUTOINCREMENT,
    id      TEXT NOT NULL UNIQUE,
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    shown   BOOLEAN NOT NULL,
    event   TEXT NOT NULL
);
CREATE INDEX staged_events ON events (txn) WHERE NOT shown;

CREATE TABLE audits (
    txn   INTEGER PRIMARY KEY,
    run   INTEGER NOT NULL,
    audit TEXT NOT NULL
);
CREATE INDEX audits_by_run ON audits (run);
