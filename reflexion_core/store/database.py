"""Opening the SQLite file safely: migrations, transactions and plain errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlite_utils import Database

from reflexion_core.errors import StoreError
from reflexion_core.store.schema import migrations

_BUSY_TIMEOUT_S = 30


class DatabaseFile:
    """Connections belong to one thread, so each operation opens its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")), self.read() as db:
                self._refuse_newer(db)
                if migrations.pending(db):
                    db.enable_wal()
                    migrations.apply(db)

    @contextmanager
    def read(self) -> Iterator[Database]:
        with self.explained():
            connection = sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_S)
            try:
                yield Database(connection, execute_plugins=False)
            finally:
                connection.close()

    @contextmanager
    def write(self) -> Iterator[Database]:
        """One transaction. Closing the connection rolls back whatever was not committed."""
        with self.read() as db:
            db.execute("PRAGMA foreign_keys = ON")
            # A deferred BEGIN fails at once, timeout or not, when another writer gets in first.
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.commit()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"Cannot use {self.path} ({cause}); check its folder's free space and "
                "permissions, or set REFLEXION_HOME to another folder."
            ) from error
        except sqlite3.DatabaseError as error:
            # Subclasses, such as a broken constraint, are bugs and keep their traceback.
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise StoreError(
                f"{self.path} is damaged ({error}) and was left as it is; "
                "restore a backup, or move it away to start afresh."
            ) from error

    def _refuse_newer(self, db: Database) -> None:
        with Database(memory=True) as empty:
            known = {migration.name for migration in migrations.pending(empty)}
        if any(migration.name not in known for migration in migrations.applied(db)):
            raise StoreError(
                f"{self.path} was written by a newer Reflexion Workbench and was left untouched; "
                "upgrade, or set REFLEXION_HOME to another folder."
            )
