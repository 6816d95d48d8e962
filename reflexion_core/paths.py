"""Where things live on disk, and replacing a file safely. Nothing here creates a folder."""

import os
import secrets
from functools import lru_cache
from pathlib import Path

import platformdirs

_APP_NAME = "reflexion-workbench"


def home() -> Path:
    """The folder for the database, settings and saved keys."""
    return _chosen("REFLEXION_HOME") or platformdirs.user_data_path(_APP_NAME, appauthor=False)


def cache() -> Path:
    """The folder for downloaded and converted models."""
    return _chosen("REFLEXION_CACHE") or platformdirs.user_cache_path(_APP_NAME, appauthor=False)


def app_root() -> Path:
    """The folder that holds app.py, pages/ and data/, in a checkout or an installed wheel."""
    package = Path(__file__).resolve().parent
    return package / "_app" if (package / "_app" / "app.py").is_file() else package.parent


def write_whole(path: Path, data: bytes, *, private: bool = False) -> None:
    """Write all of a file or, on a full disk or in a crash, leave it as it was."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # Such as /dev/stdout, which must not be replaced.
        return
    path = path.resolve()
    mode = 0o600 if private else 0o666
    if path.exists() and not private:
        path.open("ab").close()  # Replacing would get past a read-only file's protection.
        mode = path.stat().st_mode & 0o777
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _chosen(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return _resolved(Path(value).expanduser().absolute()) if value else None


@lru_cache(maxsize=8)  # It asks the disk about every part, and is wanted at every step.
def _resolved(path: Path) -> Path:
    return path.resolve()
