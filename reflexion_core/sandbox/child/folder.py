"""Measures and removes a child's folder, whatever the code has made of it."""

import contextlib
import itertools
import os
from pathlib import Path

_MAX_FILES = 10_000


def too_full(folder: Path, limit_mb: int) -> bool:
    """Whether the folder holds too many bytes or files, or hides how many."""
    size = files = 0
    waiting = [str(folder)]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    files += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if files > _MAX_FILES or size > limit_mb << 20:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # The code is still running, and has just removed it.
        except OSError:
            return True
    return False


def remove_folder(folder: Path) -> None:
    """Remove all that can be removed, without following links.

    shutil.rmtree gives up on unreadable or very deep folders. Moving each subfolder to the top
    before emptying it keeps paths short and needs no recursion.
    """
    with contextlib.suppress(OSError):
        folder.rmdir()  # Most are empty.
        return
    spare_names = (folder / f".removing-{os.getpid()}-{number}" for number in itertools.count())
    emptied, waiting = [], [folder]
    while waiting:
        emptied.append(current := waiting.pop())
        with contextlib.suppress(OSError):
            for path in list(current.iterdir()):
                with contextlib.suppress(OSError):
                    if _is_real_folder(path):
                        path.chmod(0o700)
                        waiting.append(path.rename(next(spare_names)))
                    else:
                        path.unlink()
    for path in reversed(emptied):
        with contextlib.suppress(OSError):
            path.rmdir()


def _is_real_folder(path: Path) -> bool:
    junction = getattr(path.lstat(), "st_reparse_tag", 0)
    return not junction and not path.is_symlink() and path.is_dir()
