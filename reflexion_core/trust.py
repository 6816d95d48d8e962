"""Addresses, functions and folders that came in an import wait for the user's word."""

import json
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from reflexion_core import paths
from reflexion_core.config import Config
from reflexion_core.errors import StoreError, UnconfirmedError
from reflexion_core.records import Task


def reached_by(task: Task, config: Config) -> set[str]:
    """A world that is a file or a factory runs its author's code."""
    world = task.world or ""
    is_own = world.startswith("python:") or any(mark in world for mark in "/\\.")
    return config.reaches | ({world} if is_own else set())


def doubt(names: Iterable[str]) -> None:
    """Note what an import names. What the user has confirmed before stays confirmed."""
    _update(dict.fromkeys(names, False), keep=True)


def confirm(names: Iterable[str]) -> None:
    waiting = _read()
    _update({name: True for name in names if waiting.get(name) is False}, keep=False)


def require(task: Task, config: Config) -> None:
    if known := _read():
        waiting = sorted(name for name in reached_by(task, config) if known.get(name) is False)
        if waiting:
            raise UnconfirmedError(waiting)


def _file() -> Path:
    return paths.home() / "imported-names.json"


def _read() -> dict[str, bool]:
    try:
        return dict(json.loads(_file().read_text(encoding="utf-8")))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"Cannot read {_file()} ({error}); restore or delete it.") from None


def _update(changes: dict[str, bool], *, keep: bool) -> None:
    if not changes:
        return
    try:
        with FileLock(_file().with_suffix(".lock")):
            known = changes | _read() if keep else _read() | changes
            draft = _file().with_suffix(".part")
            draft.write_text(json.dumps(known, indent=1), encoding="utf-8")
            draft.replace(_file())
    except OSError as error:
        raise StoreError(
            f"Cannot write {_file()} ({error.strerror}); check its folder's free space and "
            "permissions."
        ) from None
