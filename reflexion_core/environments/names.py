"""Reading a world's name, such as textworld:fetch or alfworld:games/trial_1."""

import re
from dataclasses import dataclass
from pathlib import Path

from reflexion_core.errors import InputError

BUILT_IN = {"textworld": ("snack", "locked-chest", "carrot"), "alfworld": ("clean-mug",)}
ALFWORLD_FILE = "game.tw-pddl"
SUFFIXES = {"textworld": ".z8", "alfworld": ".tw-pddl"}
_EXAMPLES = "textworld:snack, alfworld:clean-mug or python:module:factory"


@dataclass(frozen=True)
class Game:
    kind: str
    name: str
    path: Path | None = None
    """None for a built-in game, and for the user's own environment."""
    changed_ns: int = 0
    """So that a running copy of a file's old content is not used again."""


def parse(world: str) -> Game:
    kind, _, name = world.partition(":")
    if kind == "python" and re.fullmatch(r"[\w.]+:[\w.<>]+", name):
        return Game(kind, name)
    if kind not in BUILT_IN or not name.strip():
        raise InputError(f"'{world}' does not name a world; write it as {_EXAMPLES}.")
    if name in BUILT_IN[kind]:
        return Game(kind, name)
    try:
        return _from_file(kind, name)
    except (OSError, ValueError, RuntimeError):
        raise InputError(
            f"There is no {kind} game '{name}'; give the path of a {SUFFIXES[kind]} file, "
            f"or use {', '.join(BUILT_IN[kind])}."
        ) from None


def _from_file(kind: str, name: str) -> Game:
    path = Path(name).expanduser().resolve()
    if kind == "alfworld" and path.is_dir():
        path /= ALFWORLD_FILE
    changed_ns = path.stat().st_mtime_ns
    if path.suffix != SUFFIXES[kind] or not path.is_file():
        raise InputError(f"{path} is not a {kind} game; name a {SUFFIXES[kind]} file.")
    # Without it the engine plays on, but cannot tell when the game is won.
    if kind == "textworld" and not path.with_suffix(".json").is_file():
        raise InputError(
            f"{path} has no {path.stem}.json beside it; copy that too from where tw-make wrote it."
        )
    return Game(kind, name, path, changed_ns)
