CREATE TABLE head (
    ledger_id BLOB NOT NULL,
    size INTEGER NOT NULL,
    root BLOB NOT NULL
) STRICT;

-- A TRACE event is one row and two entries: `body` is its source record, from which both are spliced.
-- An entry about a claim is one row: `body` is the entry.
CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    leaves BLOB NOT NULL,
    created_at TEXT NOT NULL,
    profile INTEGER,
    source INTEGER,
    evidence INTEGER,
    session INTEGER,
    claim INTEGER,
    body TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX entries_by_source ON entries (source);
CREATE UNIQUE INDEX entries_by_evidence ON entries (evidence);
CREATE INDEX entries_by_session ON entries (session);
CREATE INDEX entries_by_claim ON entries (claim) WHERE claim IS NOT NULL;

-- The row at `position` revises, corrects or retries the event whose source id is `target`.
CREATE TABLE links (
    target INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (target, position)
) STRICT, WITHOUT ROWID;

-- The hashes of complete subtrees of 256 leaves or more.
CREATE TABLE nodes (
    level INTEGER NOT NULL,
    number INTEGER NOT NULL,
    hash BLOB NOT NULL,
    PRIMARY KEY (level, number)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER entries_no_update BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER entries_no_delete BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER links_no_update BEFORE UPDATE ON links BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER links_no_delete BEFORE DELETE ON links BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER nodes_no_update BEFORE UPDATE ON nodes BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER nodes_no_delete BEFORE DELETE ON nodes BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
