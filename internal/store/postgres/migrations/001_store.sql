-- +goose Up
-- Times are microseconds since 1970. JSON is kept as text, since jsonb refuses the NUL
-- that a message may quote.
CREATE TABLE ledger (id TEXT NOT NULL);

CREATE TABLE documents (
    name    TEXT PRIMARY KEY,
    content BYTEA NOT NULL
);

CREATE TABLE runs (
    id       BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    version  BIGINT NOT NULL,
    replay   BOOLEAN NOT NULL,
    time     BIGINT NOT NULL,
    -- Each keyword stands between line ends.
    keywords TEXT NOT NULL,
    state    TEXT NOT NULL,
    -- Served, and not ended.
    active   BOOLEAN NOT NULL,
    post     TEXT UNIQUE,
    firing   TEXT UNIQUE,
    run      TEXT NOT NULL,
    progress TEXT NOT NULL,
    summary  TEXT NOT NULL
);
CREATE INDEX active_runs ON runs (id) WHERE active;
CREATE INDEX runs_by_scope ON runs (workflow, context, replay, id);

CREATE TABLE versions (
    workflow TEXT NOT NULL,
    number   BIGINT NOT NULL,
    time     BIGINT NOT NULL,
    version  TEXT NOT NULL,
    PRIMARY KEY (workflow, number)
);

CREATE TABLE files (
    checksum TEXT PRIMARY KEY,
    time     BIGINT NOT NULL,
    content  BYTEA
);

CREATE TABLE entries (
    id          BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    txn         BIGINT NOT NULL,
    attempt     BIGINT NOT NULL,
    number      BIGINT NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('staged', 'open', 'replayed', 'discarded')),
    bound_to    TEXT NOT NULL DEFAULT '',
    closed      BIGINT NOT NULL DEFAULT 0,
    replayed_by BIGINT NOT NULL DEFAULT 0,
    revision    BIGINT NOT NULL DEFAULT 0,
    parts       BIGINT NOT NULL,
    workflow    TEXT NOT NULL,
    context     TEXT NOT NULL,
    run         BIGINT NOT NULL,
    time        BIGINT NOT NULL,
    kind        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    tries       BIGINT NOT NULL,
    -- Users choose codes and the names of files, so these are any bytes.
    code        BYTEA,
    folder      BYTEA,
    file        BYTEA,
    start       BIGINT NOT NULL,
    entry       TEXT NOT NULL,
    UNIQUE (txn, attempt, number)
);
CREATE INDEX entries_by_key ON entries (bound_to, id) WHERE state = 'open';
CREATE INDEX entries_by_binding ON entries (bound_to, id) WHERE bound_to != '';
CREATE INDEX entries_by_kind ON entries (kind, workflow, context, run, code, bound_to) WHERE state = 'open';
-- A search that matches little reads this index, and not the entries.
CREATE INDEX entries_by_state ON entries (state, id, time, agent, workflow, context, run, kind);
CREATE INDEX entries_by_code ON entries (code, state, id);
CREATE INDEX entries_by_file ON entries (file, state, id);
CREATE INDEX entries_by_replay ON entries (replayed_by, start) WHERE state = 'replayed';

CREATE TABLE pieces (
    txn      BIGINT NOT NULL,
    attempt  BIGINT NOT NULL,
    number   BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    part     BIGINT NOT NULL,
    data     BYTEA,
    PRIMARY KEY (txn, attempt, number, revision, part)
);

-- The entries that a search by field values has chosen.
CREATE TABLE tags (
    tag   TEXT NOT NULL,
    entry BIGINT NOT NULL,
    PRIMARY KEY (tag, entry)
);
CREATE INDEX tags_by_entry ON tags (entry);

CREATE TABLE changes (
    id     BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    entry  BIGINT NOT NULL,
    change TEXT NOT NULL
);
CREATE INDEX changes_by_entry ON changes (entry);

-- What has become of a batch's errors, which outlasts their entries.
CREATE TABLE fates (
    txn       BIGINT PRIMARY KEY,
    replayed  BIGINT NOT NULL,
    discarded BIGINT NOT NULL
);

CREATE TABLE staged_events (
    place   BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    id      TEXT NOT NULL UNIQUE,
    txn     BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    event   TEXT NOT NULL
);
CREATE INDEX staged_events_by_batch ON staged_events (txn);

CREATE TABLE events (
    place    BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    id       TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    run      BIGINT NOT NULL,
    time     BIGINT NOT NULL,
    type     BYTEA,
    level    BIGINT NOT NULL,
    event    TEXT NOT NULL
);

CREATE TABLE audits (
    txn      BIGINT PRIMARY KEY,
    attempt  BIGINT NOT NULL,
    -- The batch that it corrects, or 0.
    corrects BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    run      BIGINT NOT NULL,
    time     BIGINT NOT NULL,
    audit    TEXT NOT NULL
);
CREATE INDEX audits_by_run ON audits (run);
CREATE INDEX audits_by_corrected ON audits (corrects, txn) WHERE corrects != 0;

-- The pages of package trail. A search reads the keys of each, and the notes of few.
CREATE TABLE trails (
    txn     BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    page    BIGINT NOT NULL,
    keys    BYTEA,
    notes   BYTEA NOT NULL,
    PRIMARY KEY (txn, attempt, page)
);
-- Fingerprints do not compress.
ALTER TABLE trails ALTER keys SET STORAGE EXTERNAL, ALTER notes SET STORAGE EXTERNAL;
