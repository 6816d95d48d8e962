"""The database's shape. A released migration never changes; add another."""

from sqlite_utils import Database, Migrations

migrations = Migrations("reflexion")


@migrations()
def m001_runs_and_steps(db: Database) -> None:
    db.executescript("""
        CREATE TABLE steps (
            id TEXT PRIMARY KEY,
            parent_id TEXT REFERENCES steps (id),
            body TEXT NOT NULL
        ) STRICT;
        CREATE INDEX steps_by_parent ON steps (parent_id);

        CREATE TABLE batches (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            created_at TEXT NOT NULL
        ) STRICT;

        -- The columns up to created_at are all that a list needs, so the long ones come last.
        CREATE TABLE runs (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            status TEXT NOT NULL,
            title TEXT NOT NULL,
            task_id TEXT,
            evaluator TEXT,
            model TEXT NOT NULL,
            trials INTEGER NOT NULL,
            tokens INTEGER NOT NULL,
            cost_usd REAL,
            note TEXT NOT NULL,
            batch_id TEXT REFERENCES batches (id),
            parent_id TEXT,
            family_id TEXT NOT NULL,
            fork_label TEXT NOT NULL,
            recorded INTEGER NOT NULL,
            created_at TEXT NOT NULL,
            name TEXT NOT NULL,
            stop_reason TEXT,
            error TEXT,
            head_id TEXT REFERENCES steps (id),
            fork_step_id TEXT,
            prompt TEXT NOT NULL,
            task TEXT NOT NULL,
            config TEXT NOT NULL
        ) STRICT;
        CREATE INDEX runs_by_status ON runs (status);
        CREATE INDEX runs_by_batch ON runs (batch_id);
        CREATE INDEX runs_by_family ON runs (family_id);
        CREATE INDEX runs_by_head ON runs (head_id);

        -- Trigrams find any part of a word, in any script.
        CREATE VIRTUAL TABLE runs_text USING fts5 (text, tokenize = 'trigram');

        CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
    """)
