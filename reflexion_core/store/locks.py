"""Named locks that hold across threads and processes, and end with the process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reflexion_core.errors import BusyError
from reflexion_core.store.database import DatabaseFile

# Long enough to outlast someone who only looks whether the lock is free.
_WAIT_S = 0.5


class Locks:
    def __init__(self, folder: Path, file: DatabaseFile) -> None:
        self._folder, self._file = folder, file

    @contextmanager
    def if_free(self, name: str, wait_s: float = 0) -> Iterator[bool]:
        """Hold the lock if it can be had, and say whether it could."""
        path = self._folder / f"{name}.lock"
        with ExitStack() as held:
            with self._file.explained():
                try:
                    held.enter_context(FileLock(path).acquire(wait_s))
                    held.callback(_remove, path)
                    free = True
                except Timeout:
                    free = False
            yield free

    @contextmanager
    def hold(self, name: str, otherwise: BusyError) -> Iterator[None]:
        with self.if_free(name, _WAIT_S) as free:
            if not free:
                raise otherwise
            yield


def _remove(path: Path) -> None:
    """Safe only while it is held: filelock starts over when the file that it won is gone.

    Windows refuses, and there filelock removes the file itself.
    """
    with suppress(OSError):
        path.unlink()
