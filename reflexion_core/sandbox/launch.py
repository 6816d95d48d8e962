"""Starting a new interpreter for the sandbox, and handing it our modules."""

import contextlib
import functools
import marshal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from reflexion_core.sandbox import access

_BOOT = "import marshal, sys; exec(marshal.loads(marshal.load(sys.stdin.buffer)))"
# As -I, but for ignoring the environment: that is ours, and it fixes the hash seed.
_FLAGS = ("-s", "-P", "-B", "-X", "utf8")


class _Writable(Protocol):
    def write(self, data: memoryview, /) -> int: ...


def python(
    folder: Path,
    *,
    prefix: Sequence[str] = (),
    arguments: Sequence[str] = (),
    keep: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """An interpreter that waits for a `setup` on its standard input."""
    return subprocess.Popen(
        [*prefix, sys.executable, *_FLAGS, "-c", _BOOT, *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=keep,
        cwd=folder,
        env=access.environment(folder),
        start_new_session=True,  # Windows ignores this.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


@functools.cache
def setup(guards: tuple[str, ...], program: tuple[str, ...], packages: tuple[str, ...]) -> bytes:
    """What is the same for every run of a program: `child.boot`, and what that is to load."""
    parts = {"guards": _modules(guards), "program": _modules(program), "packages": packages}
    return packed(_compiled("child.boot")) + packed(parts)


def packed(value: Any) -> bytes:
    # Twice, so that the child reads it in one piece and not an object at a time.
    return marshal.dumps(marshal.dumps(value))


def write(pipe: _Writable, data: bytes) -> None:
    rest = memoryview(data)
    # A child that has already died says why in its output.
    with contextlib.suppress(OSError):
        while rest:
            rest = rest[pipe.write(rest) :]


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def _modules(names: tuple[str, ...]) -> list[tuple[str, object]]:
    return [(f"{__package__}.{name}", _compiled(name)) for name in names]


@functools.cache
def _compiled(name: str) -> object:
    """The child cannot read the checkout, so our modules travel to it as bytecode."""
    path = Path(__file__).parent.joinpath(*name.split(".")).with_suffix(".py")
    return compile(path.read_text(encoding="utf-8"), f"<sandbox {name}>", "exec", optimize=0)
