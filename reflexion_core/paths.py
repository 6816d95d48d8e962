"""Where things live on disk. Nothing here creates a folder."""

import os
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


def _chosen(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().resolve() if value else None
