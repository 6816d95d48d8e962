"""Printing. Text from users and models is never markup, nor a command to the terminal."""

import re
import sys
from types import TracebackType
from typing import Any, Self

Outcome = tuple[dict[str, Any], int]
"""A command's JSON document and exit status."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    print(_inert(text), flush=True)


def complain(text: str) -> None:
    print(_inert(text), file=sys.stderr, flush=True)


class Progress:
    """A bar on standard error, drawn only on a terminal."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeRemainingColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._task = self._bar.add_task("", total=1, visible=False)

    def show(self, message: str, fraction: float | None) -> None:
        self._bar.update(
            self._task, description=_inert(message), completed=fraction or 0, visible=bool(message)
        )

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        if not self._bar.disable:
            self._bar.stop()


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))
