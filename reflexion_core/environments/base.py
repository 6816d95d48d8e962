"""What a text world is."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Loader = Callable[[str], Callable[..., Any]]
"""Turns module:function into the function."""


class Environment(Protocol):
    """A world that gives the same observations for the same actions.

    It may also have a `lost` attribute and a `close()` method.
    """

    @property
    def won(self) -> bool: ...

    def reset(self) -> str:
        """Start afresh, and return the opening text with the goal."""

    def act(self, action: str) -> str:
        """Take one action, and return the observation."""


@dataclass(frozen=True)
class Sight:
    text: str
    ending: Literal["won", "lost"] | None = None


class Player(Protocol):
    """A running world, as the cache of live ones drives it."""

    def reset(self, cancel: threading.Event) -> Sight: ...

    def act(self, action: str, cancel: threading.Event) -> Sight: ...

    def close(self) -> None: ...
