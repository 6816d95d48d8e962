"""Connections to the database, kept for reuse while someone asks for that."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlite_utils import Database


class Pool:
    def __init__(self, path: Path, timeout_s: float) -> None:
        self._path, self._timeout_s = path, timeout_s
        self._spare: list[Database] = []
        self._keepers = 0
        self._lock = threading.Lock()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Reuse connections meanwhile, since opening one takes longer than most operations."""
        with self._lock:
            self._keepers += 1
        try:
            yield
        finally:
            with self._lock:
                self._keepers -= 1
                while self._spare and not self._keepers:
                    self._spare.pop().close()

    @contextmanager
    def borrowed(self) -> Iterator[Database]:
        """A connection that met an exception, or is still in a transaction, is not used again."""
        db, is_kept = self._take(), False
        try:
            yield db
            with self._lock:
                if is_kept := self._keepers > 0 and not db.conn.in_transaction:
                    self._spare.append(db)
        finally:
            if not is_kept:
                db.close()

    def _take(self) -> Database:
        with self._lock:
            if self._spare:
                return self._spare.pop()
        connection = sqlite3.connect(self._path, timeout=self._timeout_s, check_same_thread=False)
        try:
            return Database(connection, execute_plugins=False)
        except BaseException:
            connection.close()
            raise
