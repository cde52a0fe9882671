-- Format 2 is format 1 with these changes. `entries`, `head` and `nodes` keep their columns.

DROP TABLE links;
DROP INDEX entries_by_claim;

-- Clones can hold one event in several forms, which all have the same source id.
DROP INDEX entries_by_source;
CREATE INDEX entries_by_source ON entries (source);

-- The row at `position` bears on `topic`: an event, a claim, a scope. `mark` is the start of that row's first leaf.
CREATE TABLE links (
    topic INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    mark INTEGER NOT NULL,
    PRIMARY KEY (topic, position)
) STRICT, WITHOUT ROWID;

-- One row: a checksum for each of the 1,024 buckets of `links`, as they stood when the ledger had `size` entries.
CREATE TABLE link_sums (
    size INTEGER NOT NULL,
    sums BLOB NOT NULL
) STRICT;

-- What this copy of the ledger remembers about itself. Only the branch of the team that it follows bears on a claim's state.
CREATE TABLE memos (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER links_no_update BEFORE UPDATE ON links BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER links_no_delete BEFORE DELETE ON links BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
