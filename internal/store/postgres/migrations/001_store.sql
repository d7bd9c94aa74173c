-- +goose Up
-- JSON is kept as text, since jsonb refuses the NUL that a message may quote.
CREATE TABLE ledger (id TEXT NOT NULL);

CREATE TABLE runs (
    id       BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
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
    number   BIGINT NOT NULL,
    version  TEXT NOT NULL,
    PRIMARY KEY (workflow, number)
);

CREATE TABLE files (
    checksum TEXT PRIMARY KEY,
    content  BYTEA
);

CREATE TABLE entries (
    id          BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    txn         BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    number      BIGINT NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('staged', 'open', 'closed')),
    bound_to    TEXT NOT NULL DEFAULT '',
    replayed_by BIGINT,
    scope       TEXT NOT NULL,
    run         BIGINT NOT NULL,
    kind        TEXT NOT NULL,
    -- Users choose codes, so this is any bytes.
    code        BYTEA,
    parts       BIGINT NOT NULL,
    entry       TEXT NOT NULL,
    UNIQUE (txn, attempt, number)
);
CREATE INDEX open_entries ON entries (id) WHERE state = 'open';
CREATE INDEX entries_by_key ON entries (bound_to, id) WHERE state = 'open';
CREATE INDEX entries_by_kind ON entries (scope, kind, bound_to, id) WHERE state = 'open';

CREATE TABLE pieces (
    txn     BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    number  BIGINT NOT NULL,
    part    BIGINT NOT NULL,
    data    BYTEA,
    PRIMARY KEY (txn, attempt, number, part)
);

CREATE TABLE events (
    place   BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    id      TEXT NOT NULL UNIQUE,
    txn     BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    shown   BOOLEAN NOT NULL,
    event   TEXT NOT NULL
);
CREATE INDEX staged_events ON events (txn) WHERE NOT shown;

CREATE TABLE audits (
    txn   BIGINT PRIMARY KEY,
    run   BIGINT NOT NULL,
    audit TEXT NOT NULL
);
CREATE INDEX audits_by_run ON audits (run);
