-- +goose Up
-- The pages of package usage.
CREATE TABLE usage_pages (
    txn     BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    page    BIGINT NOT NULL,
    shape   TEXT NOT NULL,
    summary TEXT NOT NULL,
    data    BYTEA,
    PRIMARY KEY (txn, attempt, page)
);

CREATE TABLE usage_files (
    id       TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    state    TEXT NOT NULL CHECK (state IN ('reserved', 'live', 'dropped')),
    time     BIGINT NOT NULL,
    shape    TEXT NOT NULL,
    file     TEXT NOT NULL
);
