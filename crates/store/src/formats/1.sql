-- Format 1. docs/storage.md describes the blocks.

CREATE TABLE runs (
    number  INTEGER PRIMARY KEY AUTOINCREMENT,
    id      BLOB NOT NULL,
    project TEXT NOT NULL,
    UNIQUE (id, project)
) STRICT;

-- One row for each run and commit, uncompressed. The unique index is the log's head: two appends cannot both extend
-- it from the same place.
CREATE TABLE fresh_blocks (
    run               INTEGER NOT NULL,
    first_observation INTEGER NOT NULL,
    observation_count INTEGER NOT NULL,
    first_piece       INTEGER NOT NULL,
    piece_count       INTEGER NOT NULL,
    rules             INTEGER NOT NULL,
    observations      BLOB NOT NULL,
    pieces            BLOB NOT NULL,
    UNIQUE (run, first_observation)
) STRICT;

-- Fresh blocks joined and compressed. Stream 0 holds observations and stream 1 pieces.
CREATE TABLE sealed_blocks (
    run    INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    first  INTEGER NOT NULL,
    count  INTEGER NOT NULL,
    rules  INTEGER NOT NULL,
    size   INTEGER NOT NULL,
    data   BLOB NOT NULL,
    UNIQUE (run, stream, first)
) STRICT;

-- Derived. It is kept narrow, so that a filter without an index is still quick.
CREATE TABLE run_index (
    run          INTEGER PRIMARY KEY,
    epoch        INTEGER NOT NULL,
    observations INTEGER NOT NULL,
    project      TEXT NOT NULL,
    status       TEXT NOT NULL,
    approvals    INTEGER NOT NULL,
    started      INTEGER NOT NULL,
    duration     INTEGER NOT NULL,
    spans        INTEGER NOT NULL,
    errors       INTEGER NOT NULL,
    tokens       INTEGER NOT NULL,
    cost         INTEGER NOT NULL,
    service      TEXT,
    agent        TEXT,
    session      TEXT,
    folder       TEXT,
    branch       TEXT,
    models       TEXT NOT NULL,
    words        TEXT NOT NULL
) STRICT;
CREATE INDEX run_index_by_start ON run_index (started);
CREATE INDEX run_index_by_session ON run_index (session) WHERE session IS NOT NULL;
CREATE INDEX run_index_waiting ON run_index (approvals) WHERE approvals > 0;

-- Derived.
CREATE TABLE run_summaries (
    run     INTEGER PRIMARY KEY,
    summary TEXT NOT NULL
) STRICT;

-- Work that was a run of its own, or could have been, until it was shown to be part of another.
CREATE TABLE routes (
    id      BLOB NOT NULL,
    project TEXT NOT NULL,
    run     BLOB NOT NULL,
    PRIMARY KEY (id, project)
) STRICT, WITHOUT ROWID;

-- Derived: hashes of the ids that a coding agent's records carry.
CREATE TABLE anchors (
    hash INTEGER NOT NULL,
    run  INTEGER NOT NULL,
    PRIMARY KEY (hash, run)
) STRICT, WITHOUT ROWID;
