-- What PostgreSQL needs beside the formats. It runs after each upgrade, so it must be safe to repeat.

CREATE OR REPLACE FUNCTION instr(text, text) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT strpos($1, $2)';

-- Sealed blocks are compressed already, and fresh ones soon will be.
ALTER TABLE fresh_blocks ALTER observations SET STORAGE EXTERNAL, ALTER pieces SET STORAGE EXTERNAL;
ALTER TABLE sealed_blocks ALTER data SET STORAGE EXTERNAL;
ALTER TABLE sheets ALTER data SET STORAGE MAIN;
ALTER TABLE sheets SET (toast_tuple_target = 8160);

-- SQLite scans instead, which is quick enough for what one machine holds.
CREATE INDEX IF NOT EXISTS anchors_by_run ON anchors (run);
CREATE INDEX IF NOT EXISTS run_index_by_receipt ON run_index (received);
CREATE INDEX IF NOT EXISTS runs_by_project ON runs (project);
CREATE INDEX IF NOT EXISTS run_index_behind ON run_index (run) WHERE epoch < 0;
